// AArch64's kernels for a row of the usual depthwise layers of floats. FloatDepthwise tests each
// input for padding, which keeps an in-order core from loading ahead. Here every tile is whole, and
// only its outermost inputs are tested. The order of additions is the same, and so are the bits.
#pragma once

#include "ukernels/arm/order.h"
#include "ukernels/depthwise/types.h"

namespace quoin {
namespace {
namespace arm {

// For kTaps taps along the row, and outputs that are kStep taps apart.
template <size_t kTaps, size_t kStep>
class FloatRow {
  using F32 = Simd::F32;
  static constexpr size_t kPixels = kStep == 1 ? 8 : 6;
  static constexpr size_t kVectors = 2;
  static constexpr size_t kChannels = kVectors * Simd::kLanes;
  static constexpr size_t kInputs = (kPixels - 1) * kStep + kTaps;
  static constexpr size_t kEdge = kTaps / 2;  // So many inputs at each end may be padding.

 public:
  static QUOIN_INLINE bool serves(const DepthwiseArgs& args) {
    const DepthwiseAxis& x = args.x;
    const int64_t last = x.origin + static_cast<int64_t>(x.outputs - 1) * x.step + int64_t{kEdge};
    return x.taps == kTaps && x.tap_step == 1 && x.outputs >= kPixels &&
           args.channels % kChannels == 0 && x.origin >= -int64_t{kEdge} && last < x.size;
  }

  // `input` and `weights` start at the first of the `height` rows of taps that are not padding.
  [[gnu::noinline]] static void run(const DepthwiseArgs& args, const uint8_t* input,
                                    const uint8_t* weights, size_t height, uint8_t* output) {
    const DepthwiseAxis x = args.x;
    const size_t row_step = static_cast<size_t>(args.y.tap_step) * args.y.input_stride;
    const size_t block_bytes = args.y.taps * kTaps * sizeof(F32);
    const size_t bytes = args.channels * sizeof(float);
    const auto* bias = static_cast<const uint8_t*>(args.epilogue.columns.initial);
    const bool clamps = (args.epilogue.stages & kClamp) != 0;
    const F32 min = Simd::splat(args.epilogue.min);
    const F32 max = Simd::splat(args.epilogue.max);
    for (size_t next = 0; next < x.outputs; next += kPixels) {
      const size_t first = smaller(next, x.outputs - kPixels);  // The last tile repeats outputs.
      const int64_t left = x.origin + static_cast<int64_t>(first * kStep);
      uint32_t inside = 0;
      QUOIN_UNROLL for (size_t n = 0; n < 2 * kEdge; ++n) {
        const size_t j = n < kEdge ? n : kInputs - 2 * kEdge + n;
        const auto position = static_cast<uint64_t>(left) + j;
        inside |= position < static_cast<uint64_t>(x.size) ? 1U << j : 0;
      }
      const uint8_t* inner = input + static_cast<size_t>(left + int64_t{kEdge}) * x.input_stride;
      const uint8_t* block = weights;
      for (size_t at = 0; at != bytes; at += kChannels * sizeof(float), block += 2 * block_bytes) {
        F32 sums[kPixels][kVectors];
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const auto initial = load_alone<F32>(bias + at, v);
          QUOIN_UNROLL for (auto& pixel : sums) pixel[v] = initial;
        }
        size_t row = at;
        for (const uint8_t* w = block; w != block + height * kTaps * sizeof(F32);
             w = opaque(w + kTaps * sizeof(F32)), row += row_step) {
          add_row(sums, inner + row, x.input_stride, opaque(inside), w, block_bytes);
        }
        if (clamps) {
          QUOIN_UNROLL for (auto& pixel : sums) {
            QUOIN_UNROLL for (F32& sum : pixel) sum = Simd::at_most(Simd::at_least(sum, min), max);
          }
        }
        uint8_t* out = output + first * x.output_stride + at;
        QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i) {
          if (i != 0) out = opaque(out + x.output_stride);
          QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v)
              store(out + v * sizeof(F32), sums[i][v]);
        }
      }
    }
  }

 private:
  // `pixel` is the first input that cannot be padding. `inside` has a bit for each of the others.
  static QUOIN_INLINE void add_row(F32 (&sums)[kPixels][kVectors], const uint8_t* pixel,
                                   size_t stride, uint32_t inside, const uint8_t* w,
                                   size_t block_bytes) {
    F32 weights[kTaps][kVectors];
    QUOIN_UNROLL for (size_t n = 0; n < kTaps * kVectors; ++n) {
      weights[n / 2][n % 2] = load_alone<F32>(w + n % 2 * block_bytes, n / 2);
    }
    struct Input {
      F32 parts[kVectors];
    };
    const auto read = [](const uint8_t* from) QUOIN_BODY {
      return Input{{load_alone<F32>(from, 0), load_alone<F32>(from, 1)}};
    };
    const auto add = [&](size_t j, const Input& input) QUOIN_BODY {
      QUOIN_UNROLL for (size_t n = 0; n < kTaps * kVectors; ++n) {
        const size_t t = n / kVectors;
        const size_t i = (j - t) / kStep;
        if (j < t || (j - t) % kStep != 0 || i >= kPixels) continue;
        // Given the intrinsic, Clang copies the sums around each test.
        asm volatile("fmla %0.4s, %1.4s, %2.4s"
                     : "+w"(sums[i][n % 2])
                     : "w"(input.parts[n % 2]), "w"(weights[t][n % 2]));
      }
    };
    Input next = read(pixel);
    QUOIN_UNROLL for (size_t j = 0; j < kEdge; ++j) {
      if (__builtin_expect((inside >> j & 1) != 0, 1)) add(j, read(pixel - (kEdge - j) * stride));
    }
    QUOIN_UNROLL for (size_t j = kEdge; j < kInputs - kEdge; ++j) {
      const Input input = next;
      if (j + 1 < kInputs - kEdge) next = read(pixel = opaque(pixel + stride));
      add(j, input);
    }
    QUOIN_UNROLL for (size_t n = 1; n <= kEdge; ++n) {
      const size_t j = kInputs - kEdge - 1 + n;
      if (__builtin_expect((inside >> j & 1) != 0, 1)) add(j, read(pixel + n * stride));
    }
  }
};

// NULL if there is none for the layer.
template <size_t kStep>
QUOIN_INLINE auto choose_float_row(const DepthwiseArgs& args) -> decltype(&FloatRow<3, 1>::run) {
  if constexpr (kStep != 0) {
    if (FloatRow<3, kStep>::serves(args)) return FloatRow<3, kStep>::run;
    if (FloatRow<5, kStep>::serves(args)) return FloatRow<5, kStep>::run;
  }
  return nullptr;
}

}  // namespace arm
}  // namespace
}  // namespace quoin
