// Times splitting, compiling and first planning graphs of two sizes, to show how the times grow.
// Usage: quoin_graph_compile [SMALL LARGE [PART_OF_A_NAME]]
#include <quoin/graph.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Values = std::vector<quoin_value>;
using Dims = std::vector<int64_t>;
template <typename T>
using Owner = std::unique_ptr<T, void (*)(T*)>;

constexpr int64_t kChannels = 8;
constexpr int64_t kInputDims[] = {1, kChannels, 8, 8};
constexpr int kRounds = 3;

template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  if (function(arguments..., &error) != QUOIN_OK) throw std::runtime_error(error.message);
}

quoin_operation operation(quoin_op kind) {
  quoin_operation result = QUOIN_OPERATION_INIT;
  result.kind = kind;
  return result;
}

class Builder {
 public:
  Builder() {
    quoin_graph* made = nullptr;
    call(quoin_graph_create, nullptr, &made);
    graph.reset(made);
  }

  quoin_value value(quoin_type type, const Dims& dims, const void* data) const {
    quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
    desc.type = type;
    desc.rank = static_cast<int32_t>(dims.size());
    desc.dims = dims.data();
    desc.data = data;
    quoin_value made = QUOIN_NO_VALUE;
    call(quoin_graph_add_value, graph.get(), &desc, &made);
    return made;
  }
  quoin_value picture(quoin_type type = QUOIN_TYPE_F32) const {
    return value(type, {1, QUOIN_OPEN, QUOIN_OPEN, QUOIN_OPEN}, nullptr);
  }
  quoin_value weights(const Dims& dims, quoin_type type = QUOIN_TYPE_F32) const {
    const std::vector<float> elements(kChannels * kChannels, 0.125F);
    return value(type, dims, elements.data());
  }
  quoin_value list(int64_t item) const { return value(QUOIN_TYPE_S64, {1}, &item); }

  quoin_value add(quoin_operation operation, const Values& operands,
                  quoin_type type = QUOIN_TYPE_F32) {
    const quoin_value output = picture(type);
    operation.inputs = operands.data();
    operation.input_count = operands.size();
    operation.outputs = &output;
    operation.output_count = 1;
    call(quoin_graph_add_operation, graph.get(), &operation);
    ++size;
    return output;
  }

  // To a program, what the host reads is an output and what it writes is an input.
  quoin_value through_host(quoin_value operand) {
    outputs.push_back(operand);
    return inputs.emplace_back(add(operation(QUOIN_OP_HOST), {operand}));
  }

  Owner<quoin_graph> graph = {nullptr, quoin_graph_delete};
  size_t size = 0;
  Values inputs, outputs;
};

quoin_value function(Builder& b, quoin_value input) {
  quoin_operation op = operation(QUOIN_OP_FUNCTION);
  op.as.function.function = QUOIN_FUNCTION_TANH;
  return b.add(op, {input});
}

quoin_value binary(Builder& b, quoin_value input) {
  quoin_operation op = operation(QUOIN_OP_BINARY);
  op.as.binary = QUOIN_BINARY_MULTIPLY;
  return b.add(op, {input, b.weights({1})});
}

quoin_value product(Builder& b, quoin_value input) {
  return b.add(operation(QUOIN_OP_PRODUCT), {input, b.weights({kInputDims[3], kInputDims[3]})});
}

quoin_value int8_product(Builder& b, quoin_value input) {
  quoin_operation op = operation(QUOIN_OP_PRODUCT);
  op.as.product.input_rounding = QUOIN_INPUT_BY_ROW;
  return b.add(op, {input, b.weights({kInputDims[3], kInputDims[3]}, QUOIN_TYPE_S8)});
}

// As exporters spell a function of codes.
quoin_value table(Builder& b, quoin_value input) {
  const quoin_operation convert = operation(QUOIN_OP_CONVERT);
  const auto rounded = [&](quoin_value reals) {
    return b.add(convert, {b.add(convert, {reals}, QUOIN_TYPE_U8)});
  };
  return rounded(function(b, rounded(input)));
}

quoin_value convolution(Builder& b, quoin_value input) {
  quoin_operation op = operation(QUOIN_OP_CONVOLUTION);
  op.as.convolution.window.layout = QUOIN_LAYOUT_NCHW;
  return b.add(op, {input, b.weights({kChannels, 1, 1, kChannels})});
}

quoin_value slice(Builder& b, quoin_value input) {
  return b.add(operation(QUOIN_OP_SLICE), {input, b.list(0), b.list(kChannels), b.list(1)});
}

struct Kind {
  const char* name;
  quoin_value (*add)(Builder& b, quoin_value input);
};
constexpr Kind kKinds[] = {{"function", function}, {"binary", binary},
                           {"product", product},   {"int8_product", int8_product},
                           {"table", table},       {"convolution", convolution},
                           {"slice", slice}};

// All read one value; or they do, and one concat joins their results; or each reads the one before.
enum Form { kReaders, kConcat, kChain };
constexpr const char* kFormNames[] = {"readers", "concat", "chain"};

struct Case {
  Form form;
  Kind kind;
  bool with_host;  // One of the host's operations follows each of Quoin's.

  std::string name() const {
    return std::string(kFormNames[form]) + "/" + kind.name + (with_host ? "/host" : "");
  }
};

// Returns the values that leave the whole graph.
Values build(Builder& b, const Case& c, size_t size) {
  const quoin_value shared = function(b, b.inputs.emplace_back(b.picture()));
  Values ends = {shared};
  while (b.size < size) {
    quoin_value result = c.kind.add(b, c.form == kChain ? ends.back() : shared);
    if (c.with_host) result = b.through_host(result);
    ends.push_back(result);
  }
  if (c.form == kChain) ends = {ends.back()};
  if (c.form == kConcat) {
    quoin_operation concat = operation(QUOIN_OP_CONCAT);
    concat.as.axis = 1;
    ends = {b.add(concat, ends)};
  }
  if (!c.with_host || c.form == kConcat)
    b.outputs.insert(b.outputs.end(), ends.begin(), ends.end());
  return ends;
}

template <typename... Arguments>
double milliseconds_of(Arguments... arguments) {
  const auto start = std::chrono::steady_clock::now();
  call(arguments...);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

using Times = std::array<double, 3>;

Times time_once(const Builder& b, const Values& ends) {
  Times times = {};
  quoin_split_desc split = QUOIN_SPLIT_DESC_INIT;
  split.outputs = ends.data();
  split.output_count = ends.size();
  split.report = [](void* /*data*/, size_t /*operation*/, size_t /*part*/, const char* /*why*/) {};
  times[0] = milliseconds_of(quoin_graph_split, b.graph.get(), &split);

  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = b.inputs.data();
  desc.input_count = b.inputs.size();
  desc.outputs = b.outputs.data();
  desc.output_count = b.outputs.size();
  quoin_program* program = nullptr;
  times[1] = milliseconds_of(quoin_program_create, b.graph.get(), &desc, &program);
  const Owner<quoin_program> own_program(program, quoin_program_delete);

  quoin_session* session = nullptr;
  call(quoin_session_create, program, nullptr, &session);
  const Owner<quoin_session> own_session(session, quoin_session_delete);
  const std::vector<quoin_tensor> shapes(b.inputs.size(), {4, kInputDims, nullptr});
  times[2] = milliseconds_of(quoin_session_reshape, session, shapes.data(), shapes.size(), nullptr);
  return times;
}

Times fastest_times(const Case& c, size_t size) {
  Builder b;
  const Values ends = build(b, c, size);
  Times best = time_once(b, ends);
  for (int round = 1; round < kRounds; ++round) {
    const Times times = time_once(b, ends);
    for (size_t i = 0; i < best.size(); ++i) best[i] = std::min(best[i], times[i]);
  }
  return best;
}

void report(const Case& c, size_t small, size_t large) {
  const Times before = fastest_times(c, small);
  const Times after = fastest_times(c, large);
  std::printf("%-26s", c.name().c_str());
  for (size_t i = 0; i < before.size(); ++i) {
    std::printf(" | %6.2f %7.1f %5.1fx", before[i], after[i], after[i] / before[i]);
  }
  std::printf("\n");
  std::fflush(stdout);
}

size_t parse_size(const std::string& text) {
  const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  if (!is_number || text.size() > 6 || std::stoul(text) < 2) {
    throw std::runtime_error("'" + text + "' is not a size from 2 to 999999");
  }
  return std::stoul(text);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2 || argc > 4) throw std::runtime_error("the arguments are [SMALL LARGE [NAME]]");
  const size_t small = argc > 1 ? parse_size(argv[1]) : 1500;
  const size_t large = argc > 2 ? parse_size(argv[2]) : 15000;
  std::printf("Milliseconds for %zu and %zu operations, and their ratio\n", small, large);
  std::printf("%-26s | %-21s | %-21s | %s\n", "graph", "split", "compile", "first reshape");
  for (const Form form : {kReaders, kConcat, kChain}) {
    for (const Kind& kind : kKinds) {
      for (const bool with_host : {false, true}) {
        const Case c = {form, kind, with_host};
        if (argc < 4 || c.name().find(argv[3]) != std::string::npos) report(c, small, large);
      }
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "quoin_graph_compile: %s\n", error.what());
  return 1;
}
