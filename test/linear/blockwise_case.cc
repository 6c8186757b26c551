#include "linear/blockwise_case.h"

namespace quoin_test {

Values quantized_by_block(Values x, size_t k) {
  for (size_t first = 0, count = 0; first < x.size(); first += count) {
    count = std::min<size_t>(32, k - first % k);
    float largest = 127 * 0x1p-126F;
    bool finite = true;
    for (size_t i = first; i < first + count; ++i) {
      largest = std::max(largest, std::fabs(static_cast<float>(x[i])));
      finite = finite && std::isfinite(x[i]);
    }
    const float multiplier = 127 / largest;
    const float scale = largest / 127;
    for (size_t i = first; i < first + count; ++i) {
      const float scaled = static_cast<float>(x[i]) * multiplier;
      x[i] = finite ? double{std::nearbyint(scaled)} * scale : NAN;
    }
  }
  return x;
}

MatmulCase random_blockwise(uint32_t flags, quoin_type weight_type, size_t m, size_t k, size_t n) {
  const bool bytes = !is_4_bit(weight_type);
  const quoin_type like = weight_type == kQ80 ? kQ40 : kU4;
  MatmulCase matmul =
      random_matmul(rng().pick({kF32, kF32, kF16}), bytes ? like : weight_type, m, k, n);
  Layer& layer = matmul.layer;
  layer.flags = flags;
  if (bytes) {
    matmul.is_q8_0 = weight_type == kQ80;
    layer.weight_type = matmul.is_q8_0 ? kS8 : weight_type;
    if (matmul.block_size == 0) matmul.block_size = 128;
    layer.scales = rng().values(layer.scale_type, n * matmul.blocks());
    layer.zero_points =
        rng().values(layer.weight_type, layer.zero_points.empty() ? 0 : layer.scales.size());
    draw_weights(matmul);
  }
  for (double& x : matmul.input) x *= rng().one_in(200) ? 256 : 1;
  return matmul;
}

Expected blockwise_reference(const MatmulCase& matmul) {
  const bool in_floats = (matmul.layer.flags & kInFloats) != 0;
  const Values input = in_floats ? matmul.input : quantized_by_block(matmul.input, matmul.k);
  const Values weights = dequantized_weights(matmul);
  // Both kinds of scale are already in the sums, as they are for any 4-bit layer.
  Layer layer = matmul.layer;
  layer.weight_type = kU4;
  Sums sums = zero_sums(layer, matmul.input_rows() * matmul.n, matmul.n,
                        in_floats ? matmul.k : (matmul.k + 31) / 32 + 7);
  for (size_t i = 0; i < sums.values.size(); ++i) {
    accumulate(input.data() + i / matmul.n * matmul.k, 0, weights.data() + i % matmul.n * matmul.k,
               0, matmul.k, i, sums);
  }
  return finish(layer, sums);
}

}  // namespace quoin_test
