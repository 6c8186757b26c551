// Provides the kernels of softmax.
#include "ukernels/transformer/exponentials.h"

namespace quoin {
namespace {

// The highest value has the weight 1, so only a row of -Inf has a total below 1. Its weights are 0,
// and stay so; or else they become NaN, as 0 times 1 / 0.
QUOIN_INLINE F32 inverse_of(F32 total, const SoftmaxArgs& args) {
  return 1.0F / Simd::at_least(total, Simd::splat(args.hidden_rows_nan ? 0.0F : 1.0F));
}

void softmax_row(const SoftmaxArgs& args) {
  const size_t count = args.count;
  const float* x = args.input;
  float* output = args.output;
  if (const float* residual = args.residual; residual != nullptr) {
    each_vector(count, [&](size_t i, size_t lanes) QUOIN_BODY {
      write(output, i, lanes, read(x, i, lanes) + read(residual, i, lanes));
    });
    x = output;
  }
  const size_t whole = count / kLanes * kLanes;
  const size_t rest = count - whole;
  F32 last = Simd::splat(-kInfinity);
  if (rest != 0) last = first_lanes(rest, read(x, whole, rest), last);
  const float highest = first_lane(highest_lane(Simd::at_least(last, highest_in_lanes(x, whole))));
  F32 totals = exponentiate(x, output, whole, highest);
  if (rest != 0) totals += last = exp_of_nonpositive<Simd>(last - highest);
  const F32 factor = inverse_of(sum_of_lanes(totals), args);
  write_words<Simd>(output, whole, [&](size_t i, size_t /*lanes*/) QUOIN_BODY {
    return load<F32>(output + i) * factor;
  });
  if (rest != 0) write_before_next_row(output, whole, rest, last * factor);
  clear_upper_halves();
}

// Each lane is a softmax of its own.
void softmax_columns(const SoftmaxArgs& given) {
  const SoftmaxArgs args = given;
  for (size_t column = 0; column < args.columns; column += kLanes) {
    const size_t lanes = smaller(kLanes, args.columns - column);
    const auto x = [&](size_t i) QUOIN_BODY {
      const F32 input = read(args.input, i * args.input_stride + column, lanes);
      if (args.residual == nullptr) return input;
      return input + read(args.residual, i * args.residual_stride + column, lanes);
    };
    F32 highest = Simd::splat(kLowest);
    for (size_t i = 0; i < args.count; ++i) highest = Simd::at_least(x(i), highest);
    F32 total{};
    for (size_t i = 0; i < args.count; ++i) {
      const F32 weights = exp_of_nonpositive<Simd>(x(i) - highest);
      write(args.output, i * args.output_stride + column, lanes, weights);
      total += weights;
    }
    const F32 factor = inverse_of(total, args);
    for (size_t i = 0; i < args.count; ++i) {
      const size_t at = i * args.output_stride + column;
      write(args.output, at, lanes, read(args.output, at, lanes) * factor);
    }
  }
  clear_upper_halves();
}

void install(SoftmaxKernels& kernels) { kernels = {softmax_row, softmax_columns}; }

}  // namespace

QUOIN_PROVIDE(SoftmaxKernels)

}  // namespace quoin
