// How blockwise kernels find their way about the packed weights.
#pragma once

#include "ukernels/blockwise/types.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {
namespace blockwise {

using F32 = Simd::F32;
using I32 = Simd::I32;
using U32 = Simd::U32;
inline constexpr size_t kLanes = Simd::kLanes;
inline constexpr size_t kPanelWidth = kLanes == 1 ? 4 : kLanes == 4 ? 8 : kLanes;
inline constexpr size_t kPanelVectors = kPanelWidth / kLanes;
inline constexpr size_t kMainVectors = kLanes == 1 ? 4 : 2;
#if !defined(QUOIN_LEVEL_SCALAR) && (defined(__AVX512F__) || defined(__aarch64__))
inline constexpr size_t kRegisters = 32;
#else
inline constexpr size_t kRegisters = 16;
#endif

// Where a tile's vector `v` lies, in an array of each panel that has `kBytes` for each column.
template <size_t kBytes>
QUOIN_INLINE const uint8_t* vector_at(const uint8_t* array, size_t panel_stride, size_t v) {
  return array + v / kPanelVectors * panel_stride + v % kPanelVectors * kLanes * kBytes;
}

// Yields the scales and zero points of each block in turn.
class BlockReader {
 public:
  QUOIN_INLINE explicit BlockReader(const BlockwiseArgs& args)
      : scales_(args.w + args.panels.scales_offset),
        zero_points_(args.w + args.panels.zero_points_offset),
        stride_(args.panels.stride),
        f16_(args.panels.f16_scales),
        steps_per_block_(args.panels.steps_per_block) {}

  template <size_t kVectors>
  QUOIN_INLINE void load_scales(F32 (&scales)[kVectors]) const {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      scales[v] = f16_ ? Simd::load_f16(vector_at<2>(scales_, stride_, v))
                       : load<F32>(vector_at<sizeof(float)>(scales_, stride_, v));
    }
  }
  // Each plus `offset`, wrapping.
  QUOIN_INLINE I32 load_zero_points(size_t v, uint32_t offset) const {
    const U32 plus_128 = Simd::load_codes(vector_at<1>(zero_points_, stride_, v), kLanes) ^ 0x80;
    return bits<I32>(plus_128 + (offset - 128));
  }
  QUOIN_INLINE const uint8_t* scales() const { return scales_; }
  QUOIN_INLINE const uint8_t* zero_points() const { return zero_points_; }
  QUOIN_INLINE void advance() {
    scales_ += kPanelWidth * (f16_ ? sizeof(uint16_t) : sizeof(float));
    zero_points_ += kPanelWidth;
  }
  // Advances after the last step of a block.
  QUOIN_INLINE void count_step() {
    if (++steps_ != steps_per_block_) return;
    steps_ = 0;
    advance();
  }

 private:
  const uint8_t* scales_;
  const uint8_t* zero_points_;
  size_t stride_;
  bool f16_;
  size_t steps_per_block_;
  size_t steps_ = 0;
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
