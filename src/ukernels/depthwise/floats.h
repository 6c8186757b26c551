// Depthwise convolution of floats. A tile is a few neighbouring outputs of one row. It passes over
// all the channels before it moves on, so that memory is read and written in order.
#pragma once

#include "ukernels/depthwise/types.h"
#include "ukernels/simd.h"
#if defined(QUOIN_NEON64)
#include "ukernels/arm/depthwise_floats.h"
#endif

namespace quoin {
namespace {

// kStep is how many taps apart neighbouring outputs are. With 1 or 2 they share inputs, and each is
// loaded once for up to three taps. 0 is for any other geometry.
template <size_t kStep>
class FloatDepthwise {
  using F32 = Simd::F32;
  static constexpr size_t kLanes = Simd::kLanes;
  static constexpr size_t kPixels = Tuning::kDepthwiseFloatPixels;

 public:
  static void run(const DepthwiseArgs& args) {
    const DepthwiseAxis& y = args.y;
    const DepthwiseAxis& x = args.x;
    FloatDepthwise tile(args);
#if defined(QUOIN_NEON64)
    const auto run_whole = arm::choose_float_row<kStep>(args);
#endif
    for (size_t row = 0; row < y.outputs; ++row) {
      // Kernel rows that lie in padding are left out.
      int64_t top = y.origin + static_cast<int64_t>(row) * y.step;
      size_t skipped = 0;
      for (; skipped < y.taps && top < 0; top += y.tap_step) ++skipped;
      tile.height_ = y.taps - skipped;
      while (tile.height_ != 0 &&
             top + static_cast<int64_t>(tile.height_ - 1) * y.tap_step >= y.size) {
        --tile.height_;
      }
      const uint8_t* input =
          args.input + (tile.height_ != 0 ? static_cast<size_t>(top) * y.input_stride : 0);
#if defined(QUOIN_NEON64)
      if (run_whole != nullptr && tile.height_ != 0) {
        run_whole(args, input, args.weights + skipped * x.taps * sizeof(F32), tile.height_,
                  args.output + row * y.output_stride);
        continue;
      }
#endif
      for (size_t first = 0; first < x.outputs; first += kPixels) {
        tile.left_ = static_cast<uint64_t>(x.origin) * x.input_stride + first * tile.output_step_;
        tile.pixels_ = x.outputs - first;
        tile.run_channels(input, args.weights + skipped * x.taps * sizeof(F32),
                          args.output + row * y.output_stride + first * x.output_stride);
      }
    }
  }

 private:
  QUOIN_INLINE explicit FloatDepthwise(const DepthwiseArgs& args)
      : min_(Simd::splat(args.epilogue.min)),
        max_(Simd::splat(args.epilogue.max)),
        row_bytes_(static_cast<uint64_t>(args.x.size) * args.x.input_stride),
        tap_step_(static_cast<uint64_t>(args.x.tap_step) * args.x.input_stride),
        output_step_(static_cast<uint64_t>(args.x.step) * args.x.input_stride),
        bias_(static_cast<const float*>(args.epilogue.columns.initial)),
        channels_(args.channels),
        width_(args.x.taps),
        row_step_(static_cast<size_t>(args.y.tap_step) * args.y.input_stride),
        block_bytes_(args.y.taps * args.x.taps * sizeof(F32)),
        output_stride_(args.x.output_stride),
        clamps_((args.epilogue.stages & kClamp) != 0) {}

  QUOIN_INLINE void run_channels(const uint8_t* input, const uint8_t* w, uint8_t* out) const {
    size_t channel = 0;
    for (; channel + 2 * kLanes <= channels_; channel += 2 * kLanes, w += 2 * block_bytes_) {
      run_blocks<2>(input, w, out, channel, kLanes);
    }
    for (; channel < channels_; channel += kLanes, w += block_bytes_) {
      const size_t lanes = smaller(kLanes, channels_);
      run_blocks<1>(input, w, out, smaller(channel, channels_ - lanes), lanes);
    }
  }

  template <size_t kVectors>
  QUOIN_INLINE void run_blocks(const uint8_t* input, const uint8_t* w, uint8_t* out, size_t channel,
                               size_t lanes) const {
    F32 sums[kPixels][kVectors];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const auto bias = load<F32>(bias_ + channel + v * kLanes);
      QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i) sums[i][v] = bias;
    }
    for (size_t rows = height_, row = sizeof(float) * channel; rows != 0;
         --rows, row += row_step_) {
      uint64_t x = left_;
      size_t taps = width_;
      if constexpr (kStep == 0) {
        for (; taps != 0; --taps) add_taps<1>(sums, input + row, x, w, lanes);
      } else {
        for (; taps == 3 || taps > 4; taps -= 3) add_taps<3>(sums, input + row, x, w, lanes);
        for (; taps != 0; taps -= 2) add_taps<2>(sums, input + row, x, w, lanes);
      }
    }
    if (clamps_) {
      QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          sums[i][v] = Simd::at_most(Simd::at_least(sums[i][v], min_), max_);
        }
      }
    }
    size_t offset = sizeof(float) * channel;
    QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i, offset = opaque(offset + output_stride_)) {
      if (i != 0 && i == pixels_) break;
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        uint8_t* to = out + offset + v * sizeof(F32);
        kVectors > 1 ? store(to, sums[i][v]) : Simd::store_first(to, sums[i][v], lanes);
      }
    }
  }

  // Adds the next kCount taps of a row, and moves `x` and `w` past them.
  template <size_t kCount, size_t kVectors>
  QUOIN_INLINE void add_taps(F32 (&sums)[kPixels][kVectors], const uint8_t* row, uint64_t& x,
                             const uint8_t*& w, size_t lanes) const {
    F32 weights[kCount][kVectors];
    QUOIN_UNROLL for (size_t t = 0; t < kCount; ++t, w += sizeof(F32)) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        weights[t][v] = in_register(Simd::load_alone<F32>(w + v * block_bytes_));
      }
    }
    constexpr size_t kApart = kStep == 0 ? 1 : kStep;
    const uint64_t pitch = kStep == 0 ? output_step_ : tap_step_;
    uint64_t offset = x;
    x += kCount * tap_step_;
    _Pragma("GCC unroll 32") for (size_t j = 0; j < (kPixels - 1) * kApart + kCount; ++j) {
      // Padding on the left has wrapped around, so one test finds both sides.
      if (__builtin_expect(offset < row_bytes_, 1)) {
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const uint8_t* from = row + static_cast<size_t>(offset) + v * sizeof(F32);
          const F32 input =
              in_register(kVectors == 1 && Tuning::kHasMasks ? Simd::load_first<F32>(from, lanes)
                                                             : Simd::load_alone<F32>(from));
          QUOIN_UNROLL for (size_t t = 0; t < kCount; ++t) {
            const size_t i = (j - t) / kApart;
            if (j < t || (j - t) % kApart != 0 || i >= kPixels) continue;
            sums[i][v] = Simd::multiply_add(sums[i][v], input, weights[t][v]);
          }
        }
      }
      offset = opaque(offset + pitch);
    }
  }

  // Copies of the arguments, which stores to the output cannot alias. Distances are in bytes.
  const F32 min_;
  const F32 max_;
  const uint64_t row_bytes_;
  const uint64_t tap_step_;
  const uint64_t output_step_;
  const float* const bias_;
  const size_t channels_;
  const size_t width_;
  const size_t row_step_;
  const size_t block_bytes_;
  const size_t output_stride_;
  const bool clamps_;

  // The tile in hand.
  uint64_t left_ = 0;  // Where its first tap lies in a row.
  size_t height_ = 0;
  size_t pixels_ = 0;  // To the end of the row.
};

inline void run_float_depthwise(const DepthwiseArgs& args) {
  const DepthwiseAxis& x = args.x;
  if constexpr (Simd::kLanes > 1) {
    if (x.taps > 1 && x.step == x.tap_step) return FloatDepthwise<1>::run(args);
    if (x.taps > 2 && x.step == 2 * x.tap_step) return FloatDepthwise<2>::run(args);
  }
  FloatDepthwise<0>::run(args);
}

}  // namespace
}  // namespace quoin
