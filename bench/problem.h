// The data of one layer, which every library gets alike.
#ifndef QUOIN_BENCH_PROBLEM_H
#define QUOIN_BENCH_PROBLEM_H

#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <vector>

#include "layers.h"

namespace bench {

// Aligns to a cache line, and leaves the slack that XNNPACK reads past the end of its tensors.
template <typename T>
struct TensorAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};
  static constexpr size_t kSlack = 128;

  TensorAllocator() = default;
  template <typename U>
  explicit TensorAllocator(const TensorAllocator<U>& /*other*/) {}
  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T) + kSlack, kAlignment));
  }
  void deallocate(T* block, size_t /*count*/) { ::operator delete(block, kAlignment); }
  bool operator==(const TensorAllocator& /*other*/) const { return true; }
  bool operator!=(const TensorAllocator& /*other*/) const { return false; }
};

template <typename T>
using Tensor = std::vector<T, TensorAllocator<T>>;

// Seeded. Bytes cover their whole range, and floats lie in [-1, 1).
Tensor<uint8_t> random_bytes(size_t count, uint32_t seed);
Tensor<float> random_floats(size_t count, uint32_t seed);

constexpr uint32_t kBlockSize = 32;
constexpr int32_t kUnsignedOffset = 128;  // A u8 code less the s8 code of the same real value.
constexpr int32_t kSignedZeroPoint = -9;  // Of 8-bit input. Output is centred on its range.

// How 8-bit weights are drawn. Trained ones lie in a bell, and speed may depend on that.
enum class Weights { kBell, kUniform };

// The value of a --weights option. Throws if it is neither.
Weights parse_weights(const std::string& text);

// Only the tensors of `path` are filled. Weights are [cout, kh, kw, cin / groups].
struct Problem {
  Problem(Layer source, Path chosen, Weights drawn);

  size_t blocks_per_channel() const { return (layer.cin + kBlockSize - 1) / kBlockSize; }
  size_t output_bytes() const;
  // An output as numbers that compare across libraries and signs. Not for converts.
  std::vector<float> decode(const Tensor<uint8_t>& output, bool is_signed) const;

  Layer layer;
  Path path;  // Never kF32Winograd, whose data is that of kF32.
  bool f32_winograd;
  Tensor<float> input_f32;
  Tensor<uint8_t> input_u8;  // The same real values as `input_s8`, with scale 1.
  Tensor<int8_t> input_s8;
  Tensor<float> weights_f32;
  Tensor<int8_t> weights_s8;
  Tensor<uint8_t> weights_u4;  // Rows of whole blocks, with zero point 8.
  Tensor<float> channel_scales;
  Tensor<uint16_t> block_scales_f16;  // The same real values as `block_scales_bf16`.
  Tensor<uint16_t> block_scales_bf16;
  Tensor<float> bias_f32;
  Tensor<int32_t> bias_s32;
};

// The real values of rows of codes, each row with its own zero point and scale.
template <typename RowParameters>
std::vector<float> dequantize_rows(const Layer& layer, const Tensor<uint8_t>& codes, bool is_signed,
                                   const RowParameters* rows) {
  std::vector<float> values(layer.input_elements());
  for (size_t i = 0; i < values.size(); ++i) {
    const RowParameters& row = rows[i / layer.cin];
    const int code = is_signed ? static_cast<int8_t>(codes[i]) : codes[i];
    values[i] = static_cast<float>(code - row.zero_point) * row.scale;
  }
  return values;
}

}  // namespace bench

#endif
