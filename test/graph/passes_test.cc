// Each pass on a graph that it rewrites, and on near misses that it must leave alone.
#include <set>
#include <sstream>

#include "graph/runs.h"

namespace quoin_test {
namespace {

constexpr Coding kCodes = {kS8, {3, 0.25}};

// A printed graph without its values: "product clamp(0, 6) then add, softmax".
std::string outline(const std::string& text) {
  std::istringstream lines(text);
  std::string all;
  for (std::string line; std::getline(lines, line);) {
    const size_t name = line.find(" = ") + 3;
    const bool is_last = line.find("channels last") < name;
    all += (all.empty() ? "" : ", ") + line.substr(name, line.find('(') - name) +
           line.substr(line.find(')') + 1) + (is_last ? " channels last" : "");
  }
  return all;
}

bool ends_with(const std::string& text, const std::string& end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

class Sample : public Net {
 public:
  Id given(const Sizes& sizes, const Coding& coding = {}) {
    Array feed = quarters(sizes);
    if (coding.type != kF32) feed.elements = rng().values(coding.type, count_of(sizes));
    feeds_.push_back(feed);
    return input(sizes, coding);
  }
  Id weights(const Sizes& sizes) { return constant(quarters(sizes)); }
  Id codes(const Sizes& sizes, float scale = 0.25) {
    return constant({sizes, rng().values(kS8, count_of(sizes))}, {kS8, {0, scale}});
  }
  Id layer() { return op(QUOIN_OP_PRODUCT, {given({3, 4}), weights({4, 5})}); }

  // "BEFORE -> AFTER", or "" if the pass changes nothing. The results must not change either way.
  std::string rewrite(const std::string& pass, const Ids& outputs) const {
    struct Texts {
      std::string pass, before, after;
    } texts = {pass, "", ""};
    quoin_program_desc desc = program_desc(*this, outputs);
    desc.callback_data = &texts;
    desc.print = [](void* data, const char* name, const char* text) {
      auto& kept = *static_cast<Texts*>(data);
      if (kept.after.empty()) (name == kept.pass ? kept.after : kept.before) = text;
    };
    const Program with(desc, *this);
    const Program without(*this, outputs, pass.c_str());
    EXPECT_TRUE(agree(Session(with)(feeds_), Session(without)(feeds_), 1e-5));
    return texts.before == texts.after ? "" : outline(texts.before) + " -> " + outline(texts.after);
  }

 private:
  Arrays feeds_;
};

TEST(graph_pass, identities) {
  Sample net;
  const Id x = net.given({4}, kCodes);
  EXPECT_EQ(net.rewrite("identities", {net.convert(net.convert(x, kCodes))}),
            "convert, convert -> convert");
  EXPECT_EQ(net.rewrite("identities", {net.convert(net.convert(x, {kS8, {4, 0.25}}))}), "");
}

TEST(graph_pass, tables) {
  Sample net;
  const Id x = net.convert(net.given({4}, kCodes));
  const Id scaled = net.times(net.function(QUOIN_FUNCTION_ABS, x), net.number(0.5));
  EXPECT_EQ(net.rewrite("tables", {net.convert(scaled, kCodes)}),
            "convert, abs, multiply, convert -> table");
  EXPECT_EQ(net.rewrite("tables", {net.convert(scaled, kCodes), scaled}), "");
  EXPECT_EQ(net.rewrite("tables", {net.convert(net.times(x, net.weights({4})), kCodes)}), "");
}

TEST(graph_pass, clamps) {
  Sample net;
  const Id y = net.layer();
  EXPECT_EQ(net.rewrite("clamps", {net.clamp(y, 0, 6)}),
            "product, identity clamp(0, 6) -> product clamp(0, 6)");
  EXPECT_EQ(net.rewrite("clamps", {net.clamp(y, 0, 6), y}), "");
}

TEST(graph_pass, activations) {
  Sample net;
  const Id x = net.given({64});
  const auto gated = [&](Id gate) {
    return net.times(x, net.function(QUOIN_FUNCTION_SIGMOID, gate));
  };
  const auto hard_swish = [&](double offset) {
    const Id gate = net.clamp(net.plus(x, net.number(offset)), 0, 6);
    return net.binary(QUOIN_BINARY_DIVIDE, net.times(x, gate), net.number(6));
  };
  const auto gelu = [&](double factor) {
    const Id curve = net.function(QUOIN_FUNCTION_ERF, net.times(x, net.number(factor)));
    return net.times(net.times(x, net.number(0.5)), net.plus(curve, net.number(1)));
  };
  EXPECT_EQ(net.rewrite("activations", {gated(x)}), "sigmoid, multiply -> silu");
  EXPECT_EQ(net.rewrite("activations", {hard_swish(3)}),
            "add clamp(0, 6), multiply, divide -> hard swish");
  EXPECT_PRED2(ends_with, net.rewrite("activations", {gelu(std::sqrt(0.5))}), "-> gelu");
  EXPECT_EQ(net.rewrite("activations", {gated(net.plus(x, net.number(1e-3)))}), "");
  EXPECT_EQ(net.rewrite("activations", {hard_swish(3.001)}), "");
  EXPECT_EQ(net.rewrite("activations", {gelu(0.707)}), "");
}

TEST(graph_pass, norms) {
  Sample net;
  const Id x = net.given({3, 8});
  EXPECT_EQ(net.rewrite("norms", {net.spelt_norm(x, false)}),
            "multiply, reduce, add, sqrt, divide -> multiply fallback, reduce fallback, "
            "add fallback, sqrt fallback, divide fallback, norm shortcut");
  EXPECT_PRED2(ends_with, net.rewrite("norms", {net.spelt_norm(x, true)}), "norm shortcut");
  EXPECT_EQ(net.rewrite("norms", {net.spelt_norm(x, false, 0)}), "");
  const Id of_columns = net.plus(net.mean(net.times(x, x), {0}), net.number(1e-3));
  const Id scaled = net.times(x, net.function(QUOIN_FUNCTION_RSQRT, of_columns));
  EXPECT_EQ(net.rewrite("norms", {scaled}), "");
}

TEST(graph_pass, norms_whose_scale_comes_first) {
  Sample net;
  const Id x = net.given({3, 8});
  const auto minus = [&](Id a, Id b) { return net.binary(QUOIN_BINARY_SUBTRACT, a, b); };
  const auto spelt = [&](Id scaled, bool has_bias) {
    const Id mean = net.mean(x, {1});
    const Id d = minus(x, mean);
    const Id variance = net.plus(net.mean(net.times(d, d), {1}), net.number(1e-3));
    const Id gain = net.times(net.function(QUOIN_FUNCTION_RSQRT, variance), net.weights({8}));
    const Id y =
        has_bias ? net.plus(net.times(scaled, gain), minus(net.weights({8}), net.times(mean, gain)))
                 : net.times(minus(scaled, mean), gain);
    return net.times(y, net.weights({8}));
  };
  const Id other = net.given({3, 8});
  for (const bool has_bias : {false, true}) {
    EXPECT_PRED2(ends_with, net.rewrite("norms", {spelt(x, has_bias)}), "norm shortcut, multiply");
    EXPECT_EQ(net.rewrite("norms", {spelt(other, has_bias)}), "");
  }
}

TEST(graph_pass, group_norms) {
  Sample net;
  const Id x = net.given({1, 4, 3, 2});
  const auto spelt = [&](double scale) {
    Attributes as = {};
    as.group_norm = {QUOIN_LAYOUT_NCHW, 0, 1e-3F};
    const Ids operands = {net.reshape(x, {0, 2, -1}), net.constant({{2}, {1, scale}}),
                          net.constant({{2}, {0, 0}})};
    return net.reshape(net.op(QUOIN_OP_GROUP_NORM, operands, as), {1, 4, 3, 2});
  };
  EXPECT_EQ(net.rewrite("group_norms", {spelt(1)}),
            "reshape, group norm, reshape -> reshape fallback, group norm fallback, "
            "reshape fallback, group norm shortcut");
  EXPECT_EQ(net.rewrite("group_norms", {spelt(2)}), "");
}

TEST(graph_pass, attention) {
  Sample net;
  const Id scores = net.op(QUOIN_OP_PRODUCT, {net.given({2, 3, 4}), net.given({2, 4, 5})});
  const Id values = net.given({2, 5, 4});
  const auto weigh = [&](Id weights) { return net.op(QUOIN_OP_PRODUCT, {weights, values}); };
  EXPECT_EQ(net.rewrite("attention", {weigh(net.softmax(scores))}),
            "product, softmax, product -> product fallback, softmax fallback, product fallback, "
            "spelt attention shortcut");
  const Id weights = net.softmax(scores);
  EXPECT_EQ(net.rewrite("attention", {weigh(weights), weights}), "");
  EXPECT_EQ(net.rewrite("attention", {weigh(net.clamp(weights, 0.1F, 1))}), "");
  // The shortcut is there, but no plan may take it.
  EXPECT_PRED2(ends_with, net.rewrite("attention", {weigh(net.softmax(scores, 1))}), "shortcut");
}

TEST(graph_pass, dynamic_scales) {
  Sample net;
  const Ids quantized = {net.value({kU8}), net.value(), net.value({kU8})};
  net.emit(QUOIN_OP_QUANTIZE_DYNAMIC, {net.given({3, 4})}, quantized);
  const Ids operands = {quantized[0], net.codes({4, 2}, 1), QUOIN_NO_VALUE, quantized[2]};
  const Id sums = net.convert(net.op(QUOIN_OP_PRODUCT, operands, {}, {kS32}));
  const auto scaled = [&](const Array& scales) {
    return net.times(sums, net.times(quantized[1], net.constant(scales)));
  };
  EXPECT_EQ(net.rewrite("dynamic_scales", {scaled({{2}, {0.5, 0.25}})}),
            "quantize dynamic, product, convert, multiply, multiply -> quantize dynamic, product");
  EXPECT_EQ(net.rewrite("dynamic_scales", {scaled({{3, 1}, {1, 2, 3}})}), "");
}

TEST(graph_pass, biases) {
  Sample net;
  const Id y = net.layer();
  EXPECT_EQ(net.rewrite("biases", {net.plus(y, net.weights({1, 1, 5}))}),
            "product, add -> product");
  EXPECT_EQ(net.rewrite("biases", {net.plus(y, net.weights({3, 1}))}), "");
  EXPECT_EQ(net.rewrite("biases", {net.plus(net.clamp(y, 0, 1), net.weights({5}))}), "");
}

TEST(graph_pass, conversions) {
  Sample net;
  const Id weights = net.convert(net.codes({4, 5}));
  const auto layer = [&](Id x) { return net.op(QUOIN_OP_PRODUCT, {x, weights}); };
  const Id of_codes = layer(net.convert(net.given({3, 4}, kCodes)));
  EXPECT_EQ(net.rewrite("conversions", {net.convert(of_codes, {kS8, {0, 16}})}),
            "convert, product, convert -> product");
  EXPECT_EQ(net.rewrite("conversions", {net.convert(layer(net.given({3, 4})), kCodes)}), "");
}

TEST(graph_pass, concats) {
  Sample net;
  const Ids parts = {net.given({2, 2}, kCodes), net.given({2, 2}, {kS8, {-7, 0.125}}),
                     net.given({2, 2}, kCodes), net.given({0, 5}, kCodes)};
  const auto join = [&](const std::vector<size_t>& which, int32_t axis, const Coding& coding) {
    Attributes as = {};
    as.axis = axis;
    Ids operands;
    for (const size_t i : which) operands.push_back(parts[i]);
    return net.op(QUOIN_OP_CONCAT, operands, as, coding);
  };
  const Id two = join({0, 1}, 1, kCodes);
  EXPECT_EQ(
      net.rewrite("concats", {two, join({0, 1, 2}, 1, kCodes), join({0, 1, 2, 3, 1}, 1, kCodes)}),
      "concat, concat, concat -> concat, concat, concat");
  EXPECT_EQ(net.rewrite("concats", {two, join({0, 2, 1}, 1, kCodes)}), "");
  EXPECT_EQ(net.rewrite("concats", {two, join({0, 1, 2}, 0, kCodes)}), "");
  EXPECT_EQ(net.rewrite("concats", {two, join({0, 1, 2}, 1, {kS8, {0, 0.125}})}), "");
}

TEST(graph_pass, pads) {
  Sample net;
  const Id x = net.given({1, 4, 4, 2});
  const auto padded = [&](const Values& pads, double fill) {
    Attributes as = {};
    as.convolution.window.layout = QUOIN_LAYOUT_NHWC;
    as.convolution.weight_layout = QUOIN_WEIGHTS_OIHW;
    const Id wider = net.op(QUOIN_OP_PAD, {x, net.list(pads), net.number(fill)});
    return net.op(QUOIN_OP_CONVOLUTION, {wider, net.weights({3, 2, 3, 3})}, as);
  };
  EXPECT_EQ(net.rewrite("pads", {padded({0, 1, 0, 0, 0, 2, 1, 0}, 0)}),
            "pad, convolution -> convolution");
  EXPECT_EQ(net.rewrite("pads", {padded({0, 1, 0, 0, 0, 2, 1, 0}, 1)}), "");
  EXPECT_EQ(net.rewrite("pads", {padded({1, 1, 0, 0, 0, 2, 1, 0}, 0)}), "");
  EXPECT_EQ(net.rewrite("pads", {padded({0, -1, 0, 0, 0, 2, 1, 0}, 0)}), "");
}

TEST(graph_pass, many_rows) {
  Sample net;
  const Id halves = net.constant(quarters({4, 5}), {kF16});
  const auto layer = [&](int64_t rows) {
    return net.op(QUOIN_OP_PRODUCT, {net.given({rows, 4}), halves});
  };
  EXPECT_EQ(net.rewrite("many_rows", {layer(64), layer(1)}),
            "product, product -> product of many rows, product");
  EXPECT_EQ(net.rewrite("many_rows", {layer(2)}), "");
}

TEST(graph_pass, siblings) {
  Sample net;
  const Id x = net.given({3, 32});
  Attributes as = {};
  as.product.input_rounding = QUOIN_INPUT_BY_ROW;
  const auto layer = [&](Id y) { return net.op(QUOIN_OP_PRODUCT, {y, net.codes({32, 8})}, as); };
  EXPECT_EQ(net.rewrite("siblings", {layer(x), net.softmax(x), layer(x), layer(x)}),
            "product, softmax, product, product -> product leads 3, product, product, softmax");
  EXPECT_EQ(net.rewrite("siblings", {layer(x), layer(x), layer(net.softmax(x))}), "");
}

TEST(graph_pass, post_operations) {
  Sample net;
  const Id y = net.layer();
  const Id sum = net.plus(net.function(QUOIN_FUNCTION_TANH, y), net.given({3, 5}));
  EXPECT_EQ(net.rewrite("post_operations", {sum}),
            "product, tanh, add -> product then tanh then add");
  EXPECT_EQ(net.rewrite("post_operations", {sum, y}), "");
  EXPECT_EQ(net.rewrite("post_operations", {net.plus(y, net.given({2, 3, 5}))}), "");
}

TEST(graph_pass, layouts) {
  Sample net;
  const Id x = net.given({1, 8, 8, 8});
  const auto block = [&](quoin_layout layout) {
    const Id y = net.convolve(x, net.weights({8, 8, 3, 3}), layout);
    return net.convolve(y, net.weights({8, 8, 3, 3}), layout);
  };
  EXPECT_EQ(net.rewrite("layouts", {block(QUOIN_LAYOUT_NCHW)}),
            "convolution, convolution -> convolution channels last, convolution");
  EXPECT_EQ(net.rewrite("layouts", {block(QUOIN_LAYOUT_NHWC)}), "");
}

TEST(graph_pass, bands) {
  Sample net;
  const Id wide =
      net.convolve(net.given({1, 70, 64, 2}), net.weights({32, 2, 1, 1}), QUOIN_LAYOUT_NHWC);
  const Id y = net.convolve(wide, net.weights({32, 1, 3, 3}), QUOIN_LAYOUT_NHWC, 32, 2);
  EXPECT_EQ(net.rewrite("bands", {y}),
            "convolution, convolution -> convolution leads 2, convolution");
  EXPECT_EQ(net.rewrite("bands", {y, wide}), "");
}

// Small pictures run as a chain only on several threads, and only if few rows are computed twice.
TEST(graph, threads_take_their_rows_through_a_chain) {
  Net net;
  const auto layer = [&](Id x, const Sizes& sizes, uint32_t groups) {
    return net.convolve(x, net.constant(quarters(sizes)), QUOIN_LAYOUT_NHWC, groups);
  };
  const Id x = net.input({1, 24, 13, 32});
  const Id mixed = layer(layer(x, {48, 32, 1, 1}, 1), {48, 1, 3, 3}, 48);
  const Id y = net.plus(layer(mixed, {32, 48, 1, 1}, 1), x);
  const Program program(net, {y});
  const Arrays inputs = {quarters({1, 24, 13, 32})};
  const Arrays expected = Session(Program(net, {y}, "all"))(inputs);
  for (const size_t threads : {1, 2, 3, 12}) {
    Session session(program, threads);
    EXPECT_TRUE(agree(session(inputs), expected, 1e-6)) << threads;
    quoin_step second;
    ASSERT_EQ(quoin_session_describe_step(session.get(), 1, &second, error()), QUOIN_OK);
    EXPECT_EQ(std::string(second.kernels).empty(), threads == 2 || threads == 3) << threads;
  }
}

TEST(graph_pass, each_has_a_test) {
  const testing::TestSuite& suite = *testing::UnitTest::GetInstance()->current_test_suite();
  std::set<std::string> tested;
  for (int i = 0; i < suite.total_test_count(); ++i) tested.insert(suite.GetTestInfo(i)->name());
  for (size_t i = 0; quoin_pass_name(i) != nullptr; ++i)
    EXPECT_EQ(tested.count(quoin_pass_name(i)), 1U) << quoin_pass_name(i);
}

// These two cannot be skipped.

std::string compiled(const Net& net, const Ids& outputs) {
  std::string last;
  quoin_program_desc desc = program_desc(net, outputs);
  desc.callback_data = &last;
  desc.print = [](void* data, const char* /*pass*/, const char* text) {
    *static_cast<std::string*>(data) = text;
  };
  const Program program(desc, net);
  return outline(last);
}

TEST(graph_pass, constants) {
  Sample net;
  const Id x = net.given({3, 4});
  const Id turned = net.op(QUOIN_OP_TRANSPOSE, {net.weights({5, 4})});
  EXPECT_EQ(compiled(net, {net.op(QUOIN_OP_PRODUCT, {x, turned})}), "product");
  const Id large = net.op(QUOIN_OP_EXPAND, {net.number(1), net.list({1000, 3, 4})});
  EXPECT_EQ(compiled(net, {net.plus(x, large)}), "expand, add");
}

TEST(graph_pass, halves) {
  Sample net;
  const Id x = net.given({3, 4}, {kF16});
  const Id sum = net.binary(QUOIN_BINARY_ADD, x, x, {kF16});
  EXPECT_EQ(compiled(net, {net.function(QUOIN_FUNCTION_TANH, sum, {kF16})}),
            "convert, add, tanh, convert");
  EXPECT_EQ(compiled(net, {net.op(QUOIN_OP_TRANSPOSE, {x}, {}, {kF16})}), "transpose");
}

}  // namespace
}  // namespace quoin_test
