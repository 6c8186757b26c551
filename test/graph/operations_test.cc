// Each kind of operation on numbers that can be checked by hand. The operators' own tests cover
// their arithmetic; these cover what graph_operations.h says of operands, axes and shapes.
#include "graph/runs.h"

namespace quoin_test {
namespace {

constexpr double kInf = INFINITY;

class OneRun : public Net {
 public:
  // An input whose sizes are all open.
  Id given(const Array& array, const Coding& coding = {}) {
    feeds_.push_back(array);
    return input(Sizes(array.sizes.size(), kOpen), coding);
  }
  Id two_by_three() { return given({{2, 3}, {1, 2, 3, 4, 5, 6}}); }

  testing::AssertionResult gives(Id id, const Array& expected, double tolerance = 0) const {
    for (const char* skipped : {"", "all"}) {
      const Program program(*this, {id}, skipped);
      testing::AssertionResult result = agree(Session(program)(feeds_), {expected}, tolerance);
      if (!result) return result << ", skipping '" << skipped << "'";
    }
    return testing::AssertionSuccess();
  }

 private:
  Arrays feeds_;
};

Attributes along(int32_t axis) {
  Attributes as = {};
  as.axis = axis;
  return as;
}

LEVEL_TEST(graph, convolution) {
  OneRun net;
  const Id x = net.given({{1, 2, 1, 2}, {1, 2, 3, 4}});
  const Id weights = net.constant({{1, 2, 1, 2}, {1, 10, 100, 1000}});
  EXPECT_TRUE(net.gives(net.convolve(x, weights, QUOIN_LAYOUT_NCHW), {{1, 1, 1, 2}, {4321, 402}}));
  EXPECT_TRUE(net.gives(net.convolve(x, weights, QUOIN_LAYOUT_NHWC), {{1, 2, 1, 1}, {201, 403}}));

  const Id halves = net.constant({{1, 2, 1, 2}, {1, 0.5, -0.25, 8}}, {kF16});
  EXPECT_TRUE(net.gives(net.convolve(x, halves, QUOIN_LAYOUT_NHWC), {{1, 2, 1, 1}, {0.5, 2}}));

  Attributes as = {};
  as.convolution.window = {QUOIN_LAYOUT_NCHW, QUOIN_PADS_GIVEN, {2, 0, 0}, {}, {}, {}};
  as.convolution.weight_layout = QUOIN_WEIGHTS_IOHW;
  as.convolution.transposed = 1;
  const Id line = net.given({{1, 1, 2}, {1, 2}});
  const Id spread = net.op(QUOIN_OP_CONVOLUTION, {line, net.constant({{1, 1, 3}, {1, 2, 3}})}, as);
  EXPECT_TRUE(net.gives(spread, {{1, 1, 5}, {1, 2, 5, 4, 6}}));
}

LEVEL_TEST(graph, product) {
  OneRun net;
  const Id x = net.two_by_three();
  const Id vector = net.constant({{3}, {1, 10, 100}});
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_PRODUCT, {x, vector}), {{2}, {321, 654}}));
  Attributes as = {};
  as.product.transposes_b = 1;
  const Id with_itself = net.op(QUOIN_OP_PRODUCT, {x, x, net.number(1)}, as);
  EXPECT_TRUE(net.gives(with_itself, {{2, 2}, {15, 33, 33, 78}}));
  const Id halves = net.constant({{3, 1}, {1, 0.5, 0.25}}, {kF16});
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_PRODUCT, {x, halves}), {{2, 1}, {2.75, 8}}));
}

LEVEL_TEST(graph, product_of_codes) {
  OneRun net;
  const Id x = net.given({{1, 2}, {12, 14}}, {kU8, {10, 0.5}});                 // 1, 2
  const Id weights = net.constant({{2, 2}, {4, -8, 8, 12}}, {kS8, {0, 0.25}});  // 1, -2; 2, 3
  const Id bias = net.constant({{2}, {8, -8}}, {kS32});                         // 1, -1
  const Ids operands = {x, weights, bias};
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_PRODUCT, operands), {{1, 2}, {6, 3}}));
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_PRODUCT, operands, {}, {kS32}), {{1, 2}, {48, 24}}));
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_PRODUCT, operands, {}, {kS8, {-1, 2}}), {{1, 2}, {2, 1}}));
}

LEVEL_TEST(graph, elementwise) {
  OneRun net;
  const Id x = net.two_by_three();
  const Id column = net.given({{2, 1}, {2, 5}});
  EXPECT_TRUE(net.gives(net.times(x, column), {{2, 3}, {2, 4, 6, 20, 25, 30}}));
  EXPECT_TRUE(net.gives(net.clamp(x, 2, 4), {{2, 3}, {2, 2, 3, 4, 4, 4}}));
  EXPECT_TRUE(net.gives(net.function(QUOIN_FUNCTION_NEGATE, column), {{2, 1}, {-2, -5}}));
  const Id is_less = net.binary(QUOIN_BINARY_LESS, x, column, {QUOIN_TYPE_BOOL});
  EXPECT_TRUE(net.gives(is_less, {{2, 3}, {1, 0, 0, 1, 0, 0}}));
  const Id chosen = net.op(QUOIN_OP_SELECT, {is_less, net.number(0), x});
  EXPECT_TRUE(net.gives(chosen, {{2, 3}, {0, 2, 3, 0, 5, 6}}));
  const Id integers = net.given({{2}, {-7, 7}}, {kS32});
  const Id halved = net.binary(QUOIN_BINARY_DIVIDE, integers, net.list({2}), {kS32});
  EXPECT_TRUE(net.gives(halved, {{2}, {-3, 3}}));
}

LEVEL_TEST(graph, conversions) {
  OneRun net;
  const Id x = net.given({{4}, {-1.5, 0, 2.5, 1000}});
  const Id codes = net.convert(x, {kS8, {1, 1}});
  EXPECT_TRUE(net.gives(codes, {{4}, {-1, 1, 3, 127}}));
  EXPECT_TRUE(net.gives(net.convert(x, {kS32}), {{4}, {-1, 0, 2, 1000}}));
  EXPECT_TRUE(net.gives(net.convert(x, {QUOIN_TYPE_BOOL}), {{4}, {1, 0, 1, 1}}));
  const Id doubled = net.op(QUOIN_OP_REINTERPRET, {codes}, {}, {kS8, {0, 2}});
  EXPECT_TRUE(net.gives(net.convert(doubled), {{4}, {-2, 2, 6, 254}}));
  const Id rounded = net.convert(net.convert(net.given({{1}, {2049}}), {kF16}));
  EXPECT_TRUE(net.gives(rounded, {{1}, {2048}}));
  const Id half = net.function(QUOIN_FUNCTION_ABS, rounded, {kF16});
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_REINTERPRET, {half}, {}, {kF16}), {{1}, {2048}}));

  const Ids dynamic = {net.value({kU8}), net.value(), net.value({kU8})};
  net.emit(QUOIN_OP_QUANTIZE_DYNAMIC, {net.given({{3}, {-10, 0, 500}})}, dynamic);
  EXPECT_TRUE(net.gives(dynamic[0], {{3}, {0, 5, 255}}));
  EXPECT_TRUE(net.gives(dynamic[1], {{}, {2}}));
  EXPECT_TRUE(net.gives(dynamic[2], {{}, {5}}));
}

LEVEL_TEST(graph, argmax_pool_and_unpool) {
  OneRun net;
  Attributes as = {};
  as.pool.window = {QUOIN_LAYOUT_NHWC, QUOIN_PADS_SAME_UPPER, {2, 2, 0}, {}, {}, {}};
  as.pool.kernel[0] = as.pool.kernel[1] = 2;
  const Id maxima = net.value();
  const Id places = net.value({kS32});
  net.emit(QUOIN_OP_ARGMAX_POOL, {net.given({{1, 2, 3, 1}, {1, 7, -4, 7, 2, -3}})},
           {maxima, places}, as);
  EXPECT_TRUE(net.gives(maxima, {{1, 1, 2, 1}, {7, -3}}));
  EXPECT_TRUE(net.gives(places, {{1, 1, 2, 1}, {1, 1}}));
  const Id spread =
      net.op(QUOIN_OP_UNPOOL, {maxima, net.given({{1, 1, 2, 1}, {2, 9}}, {kS32})}, as);
  EXPECT_TRUE(net.gives(spread, {{1, 2, 4, 1}, {0, 7, 0, 0, 0, 0, 0, 0}}));
}

LEVEL_TEST(graph, resize_with_a_rounded_step) {
  OneRun net;
  Attributes as = {};
  as.resize.interpolation = QUOIN_RESIZE_BILINEAR;
  as.resize.coordinates = QUOIN_COORDINATES_ALIGN_CORNERS;
  as.resize.step_bits = 2;  // A third becomes a quarter.
  const Id line =
      net.op(QUOIN_OP_RESIZE, {net.given({{2}, {0, 8}}), QUOIN_NO_VALUE, net.list({4})}, as);
  EXPECT_TRUE(net.gives(line, {{4}, {0, 2, 4, 6}}));
}

LEVEL_TEST(graph, pool_reduce_and_resize) {
  OneRun net;
  const Id picture = net.given({{1, 1, 2, 2}, {1, 2, 3, 4}});
  Attributes pool = {};
  pool.pool.window = {QUOIN_LAYOUT_NCHW, QUOIN_PADS_GIVEN, {2, 2, 0}, {}, {}, {}};
  pool.pool.pooling = QUOIN_POOL_MAX;
  pool.pool.kernel[0] = pool.pool.kernel[1] = 3;
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_POOL, {picture}, pool), {{1, 1, 1, 1}, {4}}));
  EXPECT_TRUE(net.gives(net.mean(picture, {-2}), {{1, 1, 1, 2}, {2, 3}}));
  Attributes resize = {};
  resize.resize.interpolation = QUOIN_RESIZE_BILINEAR;
  resize.resize.coordinates = QUOIN_COORDINATES_ALIGN_CORNERS;
  const Id wider =
      net.op(QUOIN_OP_RESIZE, {picture, QUOIN_NO_VALUE, net.list({3}), net.list({-1})}, resize);
  EXPECT_TRUE(net.gives(wider, {{1, 1, 2, 3}, {1, 1.5, 2, 3, 3.5, 4}}));
}

// Its input lies with another axis innermost than its output does.
LEVEL_TEST(graph, reduce_a_transposed_view) {
  const Array x = quarters({2, 3, 5});
  Array means = {{5, 3, 1}, {}};
  for (size_t i = 0; i < 15; ++i) {
    const size_t from = i % 3 * 5 + i / 3;
    means.elements.push_back((x.elements[from] + x.elements[15 + from]) / 2);
  }
  OneRun net;
  EXPECT_TRUE(net.gives(net.mean(net.op(QUOIN_OP_TRANSPOSE, {net.given(x)}), {2}), means));
}

// Few planes are pooled where they lie, and many with their channels last.
LEVEL_TEST(graph, pool_planes_of_codes) {
  for (const int64_t planes : {3, 19}) {
    Array x = {{2, planes, 2, 3}, {}};
    Array maxima = {{2, planes, 1, 2}, {}};
    for (int64_t i = 0; i < 2 * planes; ++i) {
      const size_t first = x.elements.size();
      for (int j = 0; j < 6; ++j) x.elements.push_back(static_cast<double>(rng().size(0, 255)));
      for (const double* at : {&x.elements[first], &x.elements[first + 1]}) {
        maxima.elements.push_back(std::max({at[0], at[1], at[3], at[4]}));
      }
    }
    Attributes as = {};
    as.pool.window = {QUOIN_LAYOUT_NCHW, QUOIN_PADS_GIVEN, {1, 1, 0}, {}, {}, {}};
    as.pool.pooling = QUOIN_POOL_MAX;
    as.pool.kernel[0] = as.pool.kernel[1] = 2;
    OneRun net;
    EXPECT_TRUE(net.gives(net.op(QUOIN_OP_POOL, {net.given(x, {kU8})}, as, {kU8}), maxima));
  }
}

LEVEL_TEST(graph, moves) {
  OneRun net;
  const Id x = net.two_by_three();
  const Id transposed = net.op(QUOIN_OP_TRANSPOSE, {x});
  EXPECT_TRUE(net.gives(net.reshape(transposed, {-1}), {{6}, {1, 4, 2, 5, 3, 6}}));
  const Ids backwards = {x, net.list({-1}), net.list({INT32_MAX}), net.list({1}), net.list({-2})};
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_SLICE, backwards), {{2, 2}, {3, 1, 6, 4}}));
  const Ids parts = {net.value(), net.value()};
  net.emit(QUOIN_OP_SPLIT, {x}, parts, along(1));
  const Id swapped = net.op(QUOIN_OP_CONCAT, {parts[1], parts[0]}, along(-1));
  EXPECT_TRUE(net.gives(swapped, {{2, 3}, {3, 1, 2, 6, 4, 5}}));
  const Id padded = net.op(QUOIN_OP_PAD, {x, net.list({0, -2, 0, 1}), net.number(9)});
  EXPECT_TRUE(net.gives(padded, {{2, 2}, {3, 9, 6, 9}}));
  const Id expanded = net.op(QUOIN_OP_EXPAND, {parts[1], net.list({1, 1, 2})});
  EXPECT_TRUE(net.gives(expanded, {{1, 2, 2}, {3, 3, 6, 6}}));
  const Id gathered = net.op(QUOIN_OP_GATHER, {x, net.given({{2}, {-1, 0}}, {kS32})}, along(1));
  EXPECT_TRUE(net.gives(gathered, {{2, 2}, {3, 1, 6, 4}}));
  Attributes as = {};
  as.blocks = {QUOIN_LAYOUT_NHWC, 2, 0, 0};
  const Id deep = net.given({{1, 1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}});
  EXPECT_TRUE(
      net.gives(net.op(QUOIN_OP_BLOCKS, {deep}, as), {{1, 2, 4, 1}, {1, 2, 5, 6, 3, 4, 7, 8}}));
}

LEVEL_TEST(graph, shapes_from_shapes_and_inputs) {
  OneRun net;
  const Id x = net.two_by_three();
  const Id shape = net.op(QUOIN_OP_SHAPE, {x}, {}, {kS32});
  const Id reversed = net.op(QUOIN_OP_GATHER, {shape, net.list({1, 0})}, {}, {kS32});
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_RESHAPE, {x, reversed}), {{3, 2}, {1, 2, 3, 4, 5, 6}}));
  const Id steps =
      net.op(QUOIN_OP_RANGE, {net.number(1), net.given({{}, {2.25}}), net.number(0.5)});
  EXPECT_TRUE(net.gives(steps, {{3}, {1, 1.5, 2}}));
}

LEVEL_TEST(graph, softmax_and_norms) {
  OneRun net;
  const Id scores = net.given({{2, 3}, {0, -kInf, -kInf, 0, 5, -kInf}});
  EXPECT_TRUE(net.gives(net.softmax(scores, 0), {{2, 3}, {0.5, 0, NAN, 0.5, 1, NAN}}, 1e-6));
  const Id x = net.given({{1, 2, 2}, {1, 3, 10, 30}});
  const Id pair = net.constant({{2}, {2, 3}});
  Attributes norm = {};
  norm.norm = {QUOIN_NORM_LAYER, -1, 0};
  EXPECT_TRUE(net.gives(net.op(QUOIN_OP_NORM, {x, pair}, norm), {{1, 2, 2}, {-2, 3, -2, 3}}, 1e-6));
  Attributes group = {};
  group.group_norm.layout = QUOIN_LAYOUT_NCHW;
  const Id by_channel = net.op(QUOIN_OP_GROUP_NORM, {x, pair, pair}, group);
  EXPECT_TRUE(net.gives(by_channel, {{1, 2, 2}, {0, 4, 0, 6}}, 1e-6));
}

LEVEL_TEST(graph, rotary_and_attention) {
  OneRun net;
  const Id x = net.given({{1, 1, 2, 2}, {1, 2, 3, 4}});
  const Id cosines = net.constant({{2, 1}, {1, 0}});
  const Id sines = net.constant({{2, 1}, {0, 1}});
  const Id turned = net.op(QUOIN_OP_ROTARY, {x, cosines, sines, net.list({0})});
  EXPECT_TRUE(net.gives(turned, {{1, 1, 2, 2}, {1, 2, -4, 3}}));

  // Keys of 0 weigh all that a query sees alike.
  const Id keys = net.given({{1, 1, 2, 2}, {0, 0, 0, 0}});
  const Id past_key = net.given({{1, 1, 1, 2}, {0, 0}});
  const Id past_value = net.given({{1, 1, 1, 2}, {5, 6}});
  const Ids results = {net.value(), net.value(), net.value()};
  Attributes as = {};
  as.attention.causal = 1;
  net.emit(QUOIN_OP_ATTENTION, {x, keys, x, 0, 0, past_key, past_value}, results, as);
  EXPECT_TRUE(net.gives(results[0], {{1, 1, 2, 2}, {3, 4, 3, 4}}, 1e-6));
  EXPECT_TRUE(net.gives(results[2], {{1, 1, 3, 2}, {5, 6, 1, 2, 3, 4}}));
}

}  // namespace
}  // namespace quoin_test
