// Provides the kernel of layer norm and RMS norm.
#include "ukernels/transformer/moments.h"

namespace quoin {
namespace {

// A power of two that brings the row's largest magnitude near 1, where squares neither overflow nor
// vanish. It is at most 2^100, so that an epsilon below 2^-100 can be scaled by its square.
float taming_factor(const float* x, size_t count) {
  uint32_t exponent = 27;
  for (size_t i = 0; i < count; ++i) exponent = maximum(exponent, bits<uint32_t>(x[i]) >> 23 & 255);
  return bits<float>((254 - smaller(exponent, 253U)) << 23);
}

void norm_row(const Norm& given, const float* x, const float* residual, float* output, float* sum) {
  const Norm norm = given;
  const size_t count = norm.count;
  if (norm.input_bias != nullptr || residual != nullptr || sum != nullptr) {
    if (sum == nullptr) sum = output;
    each_vector(count, [&](size_t i, size_t lanes) QUOIN_BODY {
      F32 v = read(x, i, lanes);
      if (norm.input_bias != nullptr) v += read(norm.input_bias, i, lanes);
      if (residual != nullptr) v += read(residual, i, lanes);
      write(sum, i, lanes, v);
    });
    x = sum;
  }

  Moments row = measure(x, count, norm.centres, 1);
  float square = row.variance + norm.epsilon;
  if (!norm.plain_edges && !(square >= 0x1p-100F && square < kInfinity)) {
    row = measure(x, count, norm.centres, taming_factor(x, count));
    square = row.variance + norm.epsilon * row.factor * row.factor;
  }
  float inverse = square > 0 ? inverse_root(square) : 0;
  // Only a NaN or Inf in the row is left to make this so.
  if (!(square < kInfinity)) inverse = __builtin_nanf("");
  if (norm.plain_edges) inverse = inverse_root(square);

  const F32 factor = Simd::splat(row.factor);
  each_vector(count, [&](size_t i, size_t lanes) QUOIN_BODY {
    const F32 d = Simd::multiply_add(Simd::splat(-row.centre), read(x, i, lanes), factor);
    F32 v = (d - row.offset) * inverse;
    if (norm.scale != nullptr) v *= read(norm.scale, i, lanes);
    if (norm.bias != nullptr) v += read(norm.bias, i, lanes);
    write(output, i, lanes, v);
  });
  clear_upper_halves();
}

void install(NormKernels& kernels) { kernels.row = norm_row; }

}  // namespace

QUOIN_PROVIDE(NormKernels)

}  // namespace quoin
