// Elements go a chunk at a time through arrays of floats or of 64-bit integers. So each loop is
// written once for all types, and is simple enough for the compiler to make vectors of.
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "graph/ir/interpret.h"

namespace quoin::graph {
namespace {

constexpr int64_t kChunk = 64;
constexpr size_t kMostOperands = 4;

struct Run {
  void* data;
  int64_t stride;
  int64_t count;
};

template <typename Element, typename Number>
void load_as(const Run& run, Number* to) {
  const auto* from = static_cast<const Element*>(run.data);
  for (int64_t i = 0; i < run.count; ++i) to[i] = static_cast<Number>(from[i * run.stride]);
}

template <typename Number>
void load(const Encoding& encoding, const Run& run, Number* to) {
  const quoin_type type = encoding.type;
  if (type == QUOIN_TYPE_S64) load_as<int64_t>(run, to);
  if (type == QUOIN_TYPE_S32) load_as<int32_t>(run, to);
  if (type == QUOIN_TYPE_S8) load_as<int8_t>(run, to);
  if (type == QUOIN_TYPE_U8 || type == QUOIN_TYPE_BOOL) load_as<uint8_t>(run, to);
  if constexpr (std::is_same_v<Number, float>) {
    if (type == QUOIN_TYPE_F32) load_as<float>(run, to);
    for (int64_t i = 0; type == QUOIN_TYPE_F16 && i < run.count; ++i) {
      to[i] = half_to_float(static_cast<const uint16_t*>(run.data)[i * run.stride]);
    }
    const auto [zero_point, scale] = encoding.quantization;
    for (int64_t i = 0; !encoding.is_bare() && i < run.count; ++i) {
      to[i] = (to[i] - static_cast<float>(zero_point)) * scale;
    }
  }
}

// A float that the type cannot hold gives its lowest value, as x86 does. Such numbers do come up,
// in the branch of a select that is not taken.
template <typename Integer, typename Number>
Integer truncated(Number number) {
  if constexpr (std::is_same_v<Number, float>) {
    constexpr Integer kLowest = std::numeric_limits<Integer>::min();
    if (!(std::fabs(number) < -static_cast<float>(kLowest))) return kLowest;
  }
  return static_cast<Integer>(number);
}

template <typename Number>
void store(const Encoding& encoding, const Run& run, const Number* from) {
  const auto each = [&](auto convert) {
    auto* to = static_cast<decltype(convert(*from))*>(run.data);
    for (int64_t i = 0; i < run.count; ++i) to[i * run.stride] = convert(from[i]);
  };
  const quoin_type type = encoding.type;
  if (type == QUOIN_TYPE_BOOL) each([](Number x) { return static_cast<uint8_t>(x != 0); });
  if (type == QUOIN_TYPE_S64) each(truncated<int64_t, Number>);
  if (type == QUOIN_TYPE_S32) each(truncated<int32_t, Number>);
  if (type == QUOIN_TYPE_F32) each([](Number x) { return static_cast<float>(x); });
  if (type == QUOIN_TYPE_F16) each([](Number x) { return float_to_half(static_cast<float>(x)); });
  if (is_8bit(type)) {
    each([&](Number x) {
      return static_cast<uint8_t>(static_cast<int>(quantize(static_cast<float>(x), encoding)));
    });
  }
}

// Integers wrap, so they are added and multiplied without their sign.
template <typename Number>
auto wrapping(Number number) {
  if constexpr (std::is_same_v<Number, float>) {
    return number;
  } else {
    return static_cast<uint64_t>(number);
  }
}

float quotient(float a, float b) { return a / b; }
int64_t quotient(int64_t a, int64_t b) {
  require(b != 0, "an integer is divided by 0");
  return b == -1 ? static_cast<int64_t>(0 - wrapping(a)) : a / b;
}

// The result takes the place of the first operand, `a`.
template <typename Number>
void compute(const Operation& operation, int64_t count, Number* a, const Number* b,
             const Number* c) {
  const auto each = [&](auto function) {
    for (int64_t i = 0; i < count; ++i) a[i] = static_cast<Number>(function(a[i], b[i]));
  };
  const auto is = [&](quoin_binary_operation which) { return operation.is_binary(which); };
  using N = Number;
  if (is(QUOIN_BINARY_ADD)) each([](N x, N y) { return wrapping(x) + wrapping(y); });
  if (is(QUOIN_BINARY_SUBTRACT)) each([](N x, N y) { return wrapping(x) - wrapping(y); });
  if (is(QUOIN_BINARY_MULTIPLY)) each([](N x, N y) { return wrapping(x) * wrapping(y); });
  if (is(QUOIN_BINARY_DIVIDE)) each([](N x, N y) { return quotient(x, y); });
  if (is(QUOIN_BINARY_MINIMUM)) each([](N x, N y) { return std::isnan(y) ? y : std::min(x, y); });
  if (is(QUOIN_BINARY_MAXIMUM)) each([](N x, N y) { return std::isnan(y) ? y : std::max(x, y); });
  if (is(QUOIN_BINARY_EQUAL)) each([](N x, N y) { return x == y; });
  if (is(QUOIN_BINARY_LESS)) each([](N x, N y) { return x < y; });
  if (is(QUOIN_BINARY_LESS_OR_EQUAL)) each([](N x, N y) { return x <= y; });
  if (operation.is_function(QUOIN_FUNCTION_NEGATE)) each([](N x, N) { return -wrapping(x); });
  if (operation.is_function(QUOIN_FUNCTION_IS_NAN)) each([](N x, N) { return std::isnan(x); });
  for (int64_t i = 0; operation.kind == QUOIN_OP_SELECT && i < count; ++i) {
    a[i] = a[i] != 0 ? b[i] : c[i];
  }
  if constexpr (std::is_same_v<Number, float>) {
    if (is(QUOIN_BINARY_POWER)) each([](N x, N y) { return std::pow(x, y); });
    if (operation.is_function(QUOIN_FUNCTION_ABS)) each([](N x, N) { return std::fabs(x); });
    if (operation.is_function(QUOIN_FUNCTION_SQRT)) each([](N x, N) { return std::sqrt(x); });
    if (operation.is_function(QUOIN_FUNCTION_FLOOR)) each([](N x, N) { return std::floor(x); });
    if (operation.is_function(QUOIN_FUNCTION_CEIL)) each([](N x, N) { return std::ceil(x); });
    const Clamp clamp = operation.clamp;
    if (!clamp.is_open()) each([&](N x, N) { return std::clamp(x, clamp.min, clamp.max); });
  } else if (operation.is_function(QUOIN_FUNCTION_ABS)) {
    each([](N x, N) { return x < 0 ? -wrapping(x) : wrapping(x); });
  }
}

// Calls `visit` with a Run of at most `longest` elements for each of `count` tensors of one shape.
template <typename Visit>
void for_each_run(const Tensor* tensors, void* const* data, size_t count, int64_t longest,
                  Visit visit) {
  const Dims& dims = tensors[0].dims;
  const size_t rank = dims.size();
  const int64_t length = rank == 0 ? 1 : dims.from_end(1);
  Dims index = Dims::filled(rank, 0);
  for (int64_t left = tensors[0].count(); left > 0;) {
    const int64_t done = rank == 0 ? 0 : index.from_end(1);
    Run runs[kMostOperands];
    for (size_t k = 0; k < count; ++k) {
      int64_t offset = 0;
      for (size_t axis = 0; axis < rank; ++axis) offset += index[axis] * tensors[k].strides[axis];
      runs[k] = {
          static_cast<char*>(data[k]) + offset * static_cast<int64_t>(size_of(tensors[k].type)),
          rank == 0 ? 0 : tensors[k].strides.from_end(1), std::min(longest, length - done)};
    }
    visit(runs);
    left -= runs[0].count;
    for (size_t axis = rank; axis-- > 0;) {
      index[axis] += axis == rank - 1 ? runs[0].count : 1;
      if (index[axis] < dims[axis]) break;
      index[axis] = 0;
    }
  }
}

template <typename Number>
void compute_in(const Operation& operation, const Tensor* operands, void* const* data) {
  const size_t inputs = operation.inputs.size();
  for_each_run(operands, data, inputs + 1, kChunk, [&](const Run* runs) {
    Number numbers[kMostOperands - 1][kChunk];
    for (size_t i = 0; i < inputs; ++i)
      load(operation.inputs[i]->encoding, runs[i + 1], numbers[i]);
    compute(operation, runs[0].count, numbers[0], numbers[inputs > 1 ? 1 : 0], numbers[2]);
    store(operation.outputs[0]->encoding, runs[0], numbers[0]);
  });
}

}  // namespace

void copy_elements(const Operand& from, const Operand& to) {
  const Tensor tensors[] = {to.tensor, from.tensor};
  void* const data[] = {to.data, from.data};
  const auto size = static_cast<int64_t>(size_of(to.tensor.type));
  for_each_run(tensors, data, 2, INT64_MAX, [&](const Run* runs) {
    for (int64_t i = 0; i < runs[0].count; ++i) {
      std::memcpy(static_cast<char*>(runs[0].data) + i * runs[0].stride * size,
                  static_cast<const char*>(runs[1].data) + i * runs[1].stride * size, size);
    }
  });
}

bool can_compute_elementwise(const Operation& operation) {
  const auto is_plain = [](const Value* value) {
    return value->grid == nullptr && !is_4bit(value->type());
  };
  if (!operation.is_elementwise() || !is_plain(operation.outputs[0]) ||
      !std::all_of(operation.inputs.begin(), operation.inputs.end(), is_plain)) {
    return false;
  }
  const bool is_real = operation.inputs[0]->is_real();
  if (operation.kind == QUOIN_OP_BINARY) {
    return !operation.is_binary(QUOIN_BINARY_PRELU) &&
           (is_real || !operation.is_binary(QUOIN_BINARY_POWER));
  }
  if (operation.kind != QUOIN_OP_FUNCTION) return operation.kind != QUOIN_OP_REINTERPRET;
  const quoin_function which = operation.as.function.function;
  return which == QUOIN_FUNCTION_IDENTITY || which == QUOIN_FUNCTION_ABS ||
         which == QUOIN_FUNCTION_NEGATE || which == QUOIN_FUNCTION_IS_NAN ||
         (is_real && (which == QUOIN_FUNCTION_SQRT || which == QUOIN_FUNCTION_FLOOR ||
                      which == QUOIN_FUNCTION_CEIL));
}

void compute_elementwise(const Operation& operation, const Tensor* operands, void* const* data) {
  if (operation.inputs.back()->is_real()) return compute_in<float>(operation, operands, data);
  compute_in<int64_t>(operation, operands, data);
}

}  // namespace quoin::graph
