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

// Returns the row that is to be normalized: the input, with whatever is added to it.
QUOIN_INLINE const float* add_inputs(const Norm& norm, const NormRow& given) {
  const NormRow row = given;
  if (norm.input_bias == nullptr && row.residual == nullptr && row.sum == nullptr) return row.x;
  float* sum = row.sum != nullptr ? row.sum : row.output;
  each_vector(norm.count, [&](size_t i, size_t lanes) QUOIN_BODY {
    F32 v = read(row.x, i, lanes);
    if (norm.input_bias != nullptr) v += read(norm.input_bias, i, lanes);
    if (row.residual != nullptr) v += read(row.residual, i, lanes);
    write(sum, i, lanes, v);
  });
  return sum;
}

// One over the deviation. A row whose squares overflow or vanish is measured again.
QUOIN_INLINE float find_inverse(const Norm& norm, const float* x, Moments& row) {
  float square = row.variance + norm.epsilon;
  if (!norm.plain_edges && !(square >= 0x1p-100F && square < kInfinity)) {
    row = measure(x, norm.count, norm.centres, taming_factor(x, norm.count));
    square = row.variance + norm.epsilon * row.factor * row.factor;
    // Only a NaN or Inf in the row is left to make this so.
    if (!(square < kInfinity)) return __builtin_nanf("");
    if (square <= 0) return 0;
  }
  return inverse_root(square);
}

void norm_rows(const Norm& given, const NormRow* rows, size_t count) {
  const Norm norm = given;
  const float* x[NormKernels::kMostRows];
  Moments moments[NormKernels::kMostRows];
  float inverses[NormKernels::kMostRows];
  for (size_t r = 0; r < count; ++r) {
    x[r] = add_inputs(norm, rows[r]);
    moments[r] = {1, norm.centres ? find_centre(x[r], norm.count, 1) : 0, 0, 0};
  }
  for (size_t r = 0; r < count; ++r) find_spread(x[r], norm.count, norm.centres, moments[r]);
  for (size_t r = 0; r < count; ++r) inverses[r] = find_inverse(norm, x[r], moments[r]);
  for (size_t r = 0; r < count; ++r) {
    const Moments row = moments[r];
    const float inverse = inverses[r];
    const float* from = x[r];
    float* output = rows[r].output;
    each_vector(norm.count, [&](size_t i, size_t lanes) QUOIN_BODY {
      const F32 d = Simd::multiply_add(Simd::splat(-row.centre), read(from, i, lanes),
                                       Simd::splat(row.factor));
      F32 v = (d - row.offset) * inverse;
      if (norm.scale != nullptr) v *= read(norm.scale, i, lanes);
      if (norm.bias != nullptr) v += read(norm.bias, i, lanes);
      write_before_next_row(output, i, lanes, v);
    });
  }
  clear_upper_halves();
}

void install(NormKernels& kernels) { kernels.rows = norm_rows; }

}  // namespace

QUOIN_PROVIDE(NormKernels)

}  // namespace quoin
