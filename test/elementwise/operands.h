// Strided operands of any type, and running the binary and function operators on them.
#ifndef QUOIN_TEST_ELEMENTWISE_OPERANDS_H_
#define QUOIN_TEST_ELEMENTWISE_OPERANDS_H_

#include "elementwise/reference.h"

namespace quoin_test::elementwise {

// A tensor's shape, and its strides as the API takes them and as they turn out.
struct Layout {
  Dims dims;
  Dims given;
  Dims strides;

  Offsets offsets() const { return strided(dims, strides); }
  void write(quoin_shape* shape, size_t* to) const {
    if (shape != nullptr) *shape = to_shape(dims);
    std::copy(given.begin(), given.end(), to);
  }
};

// Often dense. Otherwise it has gaps, or its axes lie in another order.
inline Layout random_layout(const Dims& dims) {
  Layout layout = {dims, Dims(dims.size()), Dims(dims.size())};
  const bool gaps = rng().one_in(2);
  const bool reordered = dims.size() > 1 && rng().one_in(8);
  const size_t turn = reordered ? rng().size(1, dims.size() - 1) : 0;
  for (size_t back = 1, stride = 1; back <= dims.size(); ++back) {
    const size_t axis = (dims.size() - back + turn) % dims.size();
    const size_t gap = gaps && rng().one_in(back == 1 ? 8 : 2) ? rng().size(1, 2) : 0;
    layout.strides[axis] = stride += gap;
    if (gap != 0 || reordered) layout.given[axis] = stride;
    stride *= std::max<size_t>(dims[axis], 1);
  }
  return layout;
}

// Up to about `most` elements, with short and long axes in any place.
inline Dims random_dims(size_t most) {
  Dims dims;
  for (size_t axis = rng().size(0, QUOIN_MAX_RANK), room = most; axis > 0; --axis) {
    const size_t size = rng().log_size(1, rng().one_in(2) ? room : std::min<size_t>(room, 6));
    room /= size;
    dims.insert(dims.begin() + rng().integer(0, static_cast<int32_t>(dims.size())),
                rng().one_in(60) ? 0 : size);
  }
  return dims;
}

// A shape that broadcasts onto `dims`.
inline Dims random_part(Dims dims) {
  if (rng().one_in(3)) return dims;
  for (size_t& size : dims) size = rng().one_in(2) ? 1 : size;
  dims.erase(dims.begin(), dims.begin() + rng().integer(0, static_cast<int32_t>(dims.size()) / 2));
  return dims;
}

inline float dequantized(double value, quoin_type type, quoin_quantization own) {
  return static_cast<float>(type == kF32 ? value : (value - own.zero_point) * own.scale);
}

// A value in units of the output's scale, as the descriptor's output.
template <typename Desc>
double scaled_to_code(const Desc& desc, float scaled) {
  return to_code(std::isnan(scaled) ? -1000 : std::nearbyint(scaled),
                 desc.output_quantization.zero_point, desc.output_type, desc.output_min,
                 desc.output_max);
}

template <typename Desc>
double as_output(const Desc& desc, float real) {
  if (desc.output_type == kF32) return std::clamp(real, desc.output_min, desc.output_max);
  return scaled_to_code(desc, real / desc.output_quantization.scale);
}

// Draws the output's quantization and clamp.
template <typename Desc>
void draw_output(Desc& desc, quoin_type type) {
  desc.output_type = type;
  if (type != kF32) {
    desc.output_quantization = random_quantization(type);
    draw_clamp(desc, type);
  } else if (rng().one_in(3)) {
    desc.output_min = -0.25F;
    desc.output_max = 0.75F;
  }
}

inline quoin_binary_desc random_binary(quoin_binary_operation operation, quoin_type a, quoin_type b,
                                       quoin_type output) {
  quoin_binary_desc desc = QUOIN_BINARY_DESC_INIT;
  desc.operation = operation;
  desc.a_type = a;
  desc.b_type = b;
  if (a != kF32) desc.a_quantization = random_quantization(a);
  if (b != kF32) desc.b_quantization = random_quantization(b);
  draw_output(desc, output);
  return desc;
}

inline quoin_function_desc random_function(quoin_function function, quoin_type input,
                                           quoin_type output) {
  quoin_function_desc desc = QUOIN_FUNCTION_DESC_INIT;
  desc.function = function;
  desc.input_type = input;
  if (input != kF32) desc.input_quantization = random_quantization(input);
  desc.alpha = rng().real(-2, 2);
  desc.beta = rng().real(0, 1);
  draw_output(desc, output);
  return desc;
}

inline quoin_type any_type() { return rng().pick({kF32, kF32, kS8, kU8}); }

// Runs a binary operator on random layouts, sometimes in place. `dims` are the output's.
inline Values run_binary(quoin_operator* op, const quoin_binary_desc& desc, const Dims& a_dims,
                         const Values& a, const Dims& b_dims, const Values& b, const Dims& dims) {
  const Layout layout = random_layout(dims);
  const auto fits = [&](const Dims& own, quoin_type type) {
    return own == dims && type == desc.output_type && rng().one_in(3);
  };
  const bool over_a = fits(a_dims, desc.a_type);
  const bool over_b = !over_a && fits(b_dims, desc.b_type);
  const Layout a_layout = over_a ? layout : random_layout(a_dims);
  const Layout b_layout = over_b ? layout : random_layout(b_dims);
  quoin_binary_sizes sizes = QUOIN_BINARY_SIZES_INIT;
  a_layout.write(&sizes.a_shape, sizes.a_strides);
  b_layout.write(&sizes.b_shape, sizes.b_strides);
  layout.write(nullptr, sizes.output_strides);
  sizes.max_threads = random_threads();
  quoin_plan plan{};
  EXPECT_OK(quoin_binary_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  const Tensor a_tensor(desc.a_type, a_layout.offsets(), rng().guard(), a);
  const Tensor b_tensor(desc.b_type, b_layout.offsets(), rng().guard(), b);
  Tensor output(desc.output_type, layout.offsets(), rng().guard());
  if (over_a || over_b) output.set(over_a ? a : b);
  quoin_binary_buffers buffers = QUOIN_BINARY_BUFFERS_INIT;
  buffers.a = (over_a ? output : a_tensor).data();
  buffers.b = (over_b ? output : b_tensor).data();
  buffers.output = output.data();
  EXPECT_OK(quoin_binary_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  return output.get();
}

// The same for a function.
inline Values run_function(quoin_operator* op, const quoin_function_desc& desc, const Dims& dims,
                           const Values& values) {
  const Layout layout = random_layout(dims);
  const bool in_place = desc.input_type == desc.output_type && rng().one_in(3);
  const Layout input_layout = in_place ? layout : random_layout(dims);
  quoin_function_sizes sizes = QUOIN_FUNCTION_SIZES_INIT;
  input_layout.write(&sizes.shape, sizes.input_strides);
  layout.write(nullptr, sizes.output_strides);
  sizes.max_threads = random_threads();
  quoin_plan plan{};
  EXPECT_OK(quoin_function_reshape(op, &sizes, &plan, error()));
  EXPECT_EQ(to_dims(plan.output_shape), dims);
  const Tensor input(desc.input_type, input_layout.offsets(), rng().guard(), values);
  Tensor output(desc.output_type, layout.offsets(), rng().guard());
  if (in_place) output.set(values);
  quoin_function_buffers buffers = QUOIN_FUNCTION_BUFFERS_INIT;
  buffers.input = (in_place ? output : input).data();
  buffers.output = output.data();
  EXPECT_OK(quoin_function_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  return output.get();
}

}  // namespace quoin_test::elementwise

#endif  // QUOIN_TEST_ELEMENTWISE_OPERANDS_H_
