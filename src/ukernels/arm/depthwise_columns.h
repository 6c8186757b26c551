// Depthwise convolution of codes with three rows of taps, on sdot. It walks down each column of a
// patch, with the entries that it gathers in registers rather than in memory. Those leave room for
// the weights of four vectors of sums: a block of one output, or half a block of two.
#pragma once

#include "ukernels/arm/order.h"
#include "ukernels/arm/sums_to_codes.h"
#include "ukernels/depthwise/types.h"

namespace quoin {
namespace {
namespace arm {

// For a stride of 1, whose cells have two outputs, or for a stride of 2.
template <size_t kStride>
class DepthwiseColumns {
  using F32 = Simd::F32;
  using I32 = Simd::I32;
  static constexpr size_t kTaps = 3;
  static constexpr size_t kOutputs = kStride == 1 ? 2 : 1;
  static constexpr size_t kBlockVectors = 4;
  static constexpr size_t kVectors = kBlockVectors / kOutputs;
  static constexpr size_t kChannels = kVectors * Simd::kLanes;
  using Block = SumsToCodes<kBlockVectors>;

 public:
  static QUOIN_INLINE bool serves(const DepthwiseArgs& args, const Patch& patch) {
    return args.y.taps == kTaps && args.x.taps == kTaps && args.y.step == kStride &&
           args.y.tap_step == 1 && patch.cell_outputs == kOutputs && patch.inside_rows != 0 &&
           args.y.input_stride != 0 && args.y.output_stride != 0 &&
           patch.row_count == (patch.height - 1) * kStride + kTaps;
  }

  // For the block from `channel`, whose sums must be small.
  [[gnu::noinline]] static void run(const DepthwiseArgs& args, const Patch& patch,
                                    const uint8_t* weights, size_t channel, const Block& block) {
    for (size_t v = 0; v != kBlockVectors; v += kVectors, channel += kChannels) {
      const DepthwiseColumns part(args, patch, weights, block, v);
      const uint8_t* input = args.input + patch.rows[0].input + channel;
      uint8_t* out = patch.output + channel;
      const PatchColumn* column = patch.columns;
      const size_t width = patch.width;
      const size_t stride = args.x.output_stride;
      for (size_t x = 0; x < width; x += kOutputs, ++column, out += kOutputs * stride) {
        uint8_t* second = x + 1 < width ? out + stride : out;
        if (column->keep == UINT32_MAX && column->toggle == 0) {
          part.template walk<false>(input, *column, out, second);
        } else {
          part.template walk<true>(input, *column, out, second);
        }
      }
    }
  }

 private:
  using Entry = I32[kVectors];

  QUOIN_INLINE DepthwiseColumns(const DepthwiseArgs& args, const Patch& patch,
                                const uint8_t* weights, const Block& block, size_t first)
      : codes_(block.codes()),
        padding_(patch.padding),
        rows_above_(patch.rows[0].entry / patch.column_count),
        input_bytes_(patch.inside_rows * args.y.input_stride),
        input_stride_(args.y.input_stride),
        output_bytes_(patch.height * args.y.output_stride),
        output_stride_(args.y.output_stride) {
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      initial_[v] = block.initial(first + v);
      scales_[v] = block.scales(first + v);
      QUOIN_UNROLL for (size_t n = 0; n < kTaps * kOutputs; ++n) {
        weights_[n / kOutputs][n % kOutputs][v] =
            load_alone<int8x16_t>(weights, n * kBlockVectors + first + v);
      }
    }
  }

  // Where a cell has no second output, that is the first one's address.
  template <bool kAdjusts>
  QUOIN_INLINE void walk(const uint8_t* input, const PatchColumn& column, uint8_t* first,
                         uint8_t* second) const {
    const uint8_t* pixels[kMostGroupTaps];
    QUOIN_UNROLL for (size_t t = 0; t < kMostGroupTaps; ++t) pixels[t] = input + column.input[t];
    const I32 keep = Simd::splat(static_cast<int32_t>(column.keep));
    const I32 toggle = Simd::splat(static_cast<int32_t>(column.toggle));
    size_t from = 0 - rows_above_ * input_stride_;  // Above the image, it has wrapped around.
    const auto gather = [&](Entry& entry) QUOIN_BODY {
      if (__builtin_expect(from < input_bytes_, 1)) {
        zip(pixels, from, entry);
        QUOIN_UNROLL for (I32& part : entry) part = kAdjusts ? (part & keep) ^ toggle : part;
      } else {
        const I32 padding = Simd::splat(static_cast<int32_t>(opaque(padding_)));
        QUOIN_UNROLL for (I32& part : entry) part = padding;
      }
      from = opaque(from + input_stride_);
    };
    size_t to = 0;
    // Gathers the rows that the cell above did not read. False after the last cell.
    const auto step = [&](const Entry& top, Entry& middle, Entry& bottom) QUOIN_BODY {
      if constexpr (kStride == 1) gather(bottom);
      I32 sums[kBlockVectors];
      QUOIN_UNROLL for (size_t n = 0; n < kBlockVectors; ++n) sums[n] = initial_[n % kVectors];
      add_row(sums, 0, top);
      if constexpr (kStride == 2) gather(middle);
      add_row(sums, 1, middle);
      if constexpr (kStride == 2) gather(bottom);
      add_row(sums, 2, bottom);
      F32 values[kBlockVectors];
      QUOIN_UNROLL for (size_t n = 0; n < kBlockVectors; ++n) {
        values[n] = (bits<F32>(sums[n]) - kWholeOrigin) * scales_[n % kVectors];
      }
      const uint8x16_t codes = codes_.of<kBlockVectors>(values);
      if constexpr (kOutputs == 2) {
        store(second + to, vget_high_u8(codes));
        store(first + to, vget_low_u8(codes));
      } else {
        store(first + to, codes);
      }
      to = opaque(to + output_stride_);
      return to != output_bytes_;
    };
    Entry a;
    gather(a);
    if constexpr (kStride == 1) {
      Entry b;  // They take each role in turn, so that none is copied.
      Entry c;
      gather(b);
      while (step(a, b, c) && step(b, c, a) && step(c, a, b)) continue;
    } else {
      while (step(a, a, a)) continue;  // There are registers for one entry only.
    }
  }

  // With one output, the fourth tap's weight is 0.
  static QUOIN_INLINE void zip(const uint8_t* const* pixels, size_t from, Entry& entry) {
    int8x16_t taps[kTaps + kOutputs - 1];
    QUOIN_UNROLL for (size_t t = 0; t < kTaps + kOutputs - 1; ++t) {
      taps[t] = kOutputs == 2 ? load_indexed<int8x16_t, sizeof(int8x8_t)>(pixels[t], from)
                              : load<int8x16_t>(pixels[t] + from);
    }
    const int8x16x2_t left = vzipq_s8(taps[0], taps[1]);
    const int8x16x2_t right = vzipq_s8(taps[2], taps[kOutputs + 1]);
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const int16x8x2_t quads =
          vzipq_s16(bits<int16x8_t>(left.val[v / 2]), bits<int16x8_t>(right.val[v / 2]));
      entry[v] = bits<I32>(quads.val[v % 2]);
    }
  }

  QUOIN_INLINE void add_row(I32 (&sums)[kBlockVectors], size_t y, const Entry& entry) const {
    QUOIN_UNROLL for (size_t n = 0; n < kBlockVectors; ++n) {
      sums[n] = here(vdotq_s32(sums[n], bits<int8x16_t>(entry[n % kVectors]),
                               weights_[y][n / kVectors][n % kVectors]));
    }
  }

  int8x16_t weights_[kTaps][kOutputs][kVectors];
  I32 initial_[kVectors];
  F32 scales_[kVectors];
  NearCodes codes_;
  uint32_t padding_;
  size_t rows_above_;
  size_t input_bytes_;
  size_t input_stride_;
  size_t output_bytes_;
  size_t output_stride_;
};

}  // namespace arm
}  // namespace
}  // namespace quoin
