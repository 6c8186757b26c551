// 3x3 and 5x5 depthwise convolution of codes with AVX-512 VNNI, without staging.
//
// A line of outputs counts as flat bytes, whatever the channels. A *strip* is 64 of those, and is
// walked down the image: each input row is loaded and interleaved once, and stays in registers for
// as long as windows hold it. Masks put in the padding.
//
// Strips repeat after a *period* of a few pixels, so weights and scales are arranged only for the
// strips of one period.
#pragma once

#include "ukernels/x86/strip_patterns.h"

namespace quoin {
namespace {
namespace x86 {

// Some lines of outputs, and some strips of each of their periods.
struct Swath {
  const StripPattern* patterns;
  const StripPattern* patterns_end;
  size_t period;
  size_t top;
  size_t lines;
  // For each tap of a kernel row, the flat outputs for which it lies inside the image.
  size_t begins[kMostStripTaps];
  size_t ends[kMostStripTaps];
};

// Loads the input rows of a strip in turn, once for each of kSize taps.
template <size_t kSize>
class StripReader {
 public:
  QUOIN_INLINE StripReader(const DepthwiseArgs& args, const StripForm& form, const Swath& swath)
      : padding_(raw(U8{} + form.zero_point)),
        flip_(raw(U8{} + form.flip)),
        first_row_(args.y.origin + static_cast<int64_t>(swath.top) * args.y.step),
        row_step_(args.y.tap_step),
        height_(static_cast<uint64_t>(args.y.size)),
        origin_(reinterpret_cast<uintptr_t>(args.input) +
                static_cast<size_t>(first_row_) * args.y.input_stride +
                static_cast<size_t>(args.x.origin) * args.x.input_stride),
        row_stride_(static_cast<size_t>(row_step_) * args.y.input_stride),
        tap_stride_(static_cast<size_t>(args.x.tap_step) * args.x.input_stride),
        gap_(input_pitch(args) - args.channels) {}

  // For the strip of the flat outputs from `flat`, whose input lies `offset` along a row.
  QUOIN_INLINE void start(const Swath& swath, size_t flat, size_t offset, uint64_t lanes,
                          uint64_t far_lanes) {
    row_ = first_row_;
    input_ = origin_ + offset;
    has_far_lanes_ = far_lanes != 0;
    const bool is_inside = flat >= swath.begins[0] && flat + kStripWidth <= swath.ends[kSize - 1];
    QUOIN_UNROLL for (size_t t = 0; t < kSize; ++t) {
      uint64_t inside = lanes;
      if (!is_inside)
        inside &= lanes_before(swath.ends[t], flat) & ~lanes_before(swath.begins[t], flat);
      near_[t] = inside & ~far_lanes;
      far_[t] = inside & far_lanes;
    }
  }

  QUOIN_INLINE void read(Register (&taps)[kSize]) {
    QUOIN_UNROLL for (Register& tap : taps) tap = padding_;
    if (__builtin_expect(static_cast<uint64_t>(row_) < height_, 1)) {
      __builtin_prefetch(address(input_ + (kSize - 1) * tap_stride_ + kStripLead));
      merge(input_, near_, taps);
      if (has_far_lanes_) merge(input_ + gap_, far_, taps);
    }
    row_ += row_step_;
    input_ = opaque(input_ + row_stride_);
  }

 private:
  // One instruction loads, flips the sign bit and masks. Lanes outside the mask are not read.
  QUOIN_INLINE void merge(uintptr_t from, const __mmask64 (&lanes)[kSize],
                          Register (&taps)[kSize]) const {
    QUOIN_UNROLL for (size_t t = 0; t < kSize; ++t) {
      asm("vpaddb %2, %1, %0%{%3%}"
          : "+v"(taps[t])
          : "v"(flip_), "m"(*address(from + t * tap_stride_)), "Yk"(lanes[t]));
    }
  }

  const Register padding_, flip_;
  const int64_t first_row_, row_step_;
  const uint64_t height_;
  const uintptr_t origin_;
  const size_t row_stride_, tap_stride_, gap_;
  int64_t row_ = 0;
  uintptr_t input_ = 0;
  bool has_far_lanes_ = false;
  __mmask64 near_[kSize] = {}, far_[kSize] = {};
};

// The rows that a strip's next window has so far, in the groups of StripPattern.
template <size_t kSize>
class StripWindow {
 public:
  QUOIN_INLINE void take_row(StripReader<kSize>& reader) { push_fifth(shift(reader)); }

  // Takes the window's last row.
  QUOIN_INLINE void multiply(StripReader<kSize>& reader, const I32 (*weights)[4], I32 (&sums)[4]) {
    const Register last = shift(reader);
    if constexpr (kSize == 5) add_group(fifth_, weights[5], sums);
    QUOIN_UNROLL for (size_t i = 0; i < kSize; ++i) add_group(rows_[i], weights[i], sums);
    push_fifth(last);
    if constexpr (kSize == 5) add_group(fifth_, weights[6], sums);
  }

 private:
  static QUOIN_INLINE void add_group(const I32* taps, const I32* weights, I32 (&sums)[4]) {
    QUOIN_UNROLL for (size_t v = 0; v < 4; ++v) sums[v] =
        ByteDot::dot(sums[v], taps[v], weights[v]);
  }

  // Returns the new row's last tap.
  QUOIN_INLINE Register shift(StripReader<kSize>& reader) {
    Register taps[kSize];
    reader.read(taps);
    QUOIN_UNROLL for (size_t n = 4; n < 4 * kSize; ++n) rows_[n / 4 - 1][n % 4] =
        rows_[n / 4][n % 4];
    interleave(taps[0], taps[1], taps[2], taps[kSize == 3 ? 2 : 3], rows_[kSize - 1]);
    return taps[kSize - 1];
  }

  QUOIN_INLINE void push_fifth(Register tap) {
    constexpr U32 kChannels = {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
    QUOIN_UNROLL for (uint32_t v = 0; v < (kSize == 5 ? 4 : 0); ++v) {
      const Register to_top_byte = raw((kChannels + 4 * v) << 24 | 0x808080);
      fifth_[v] = bits<I32>(raw(bits<U32>(fifth_[v]) >> 8) | _mm512_shuffle_epi8(tap, to_top_byte));
    }
  }

  I32 rows_[kSize][4] = {};
  I32 fifth_[4] = {};  // The fifth column's last four rows.
};

template <size_t kSize, size_t kStep>
void walk_swath(const DepthwiseArgs& args, const StripForm& form, const Swath& swath) {
  StripReader<kSize> reader(args, form, swath);
  StripWindow<kSize> window;
  const PackedCodes codes(args.epilogue.codes);
  const bool is_late = args.epilogue.stages != kStoreCodes;
  const size_t line_stride = static_cast<size_t>(args.y.tap_step) * args.y.output_stride;
  const size_t line = args.x.outputs * args.channels;
  for (size_t pixel = 0; pixel < args.x.outputs; pixel += swath.period) {
    for (const StripPattern* pattern = swath.patterns; pattern != swath.patterns_end; ++pattern) {
      const size_t flat = pixel * args.channels + pattern->flat;
      if (flat >= line) break;
      const __mmask64 lanes = pattern->lanes & lanes_before(line, flat);
      reader.start(swath, flat, pixel * input_pitch(args) + pattern->input, lanes,
                   pattern->far_lanes);
      _Pragma("GCC unroll 1") for (size_t i = kStep; i < kSize; ++i) window.take_row(reader);
      // Only the smaller window leaves registers for its weights.
      I32 held[3][4];
      QUOIN_UNROLL for (size_t n = 0; n < (kSize == 3 ? 12 : 0); ++n) {
        held[n / 4][n % 4] = in_register(pattern->weights[n / 4][n % 4]);
      }

      uint8_t* output = args.output + swath.top * args.y.output_stride +
                        pixel * args.x.output_stride + pattern->flat;
      for (size_t left = swath.lines;; output += line_stride) {
        if (kStep == 2) window.take_row(reader);
        I32 sums[4];
        QUOIN_UNROLL for (size_t v = 0; v < 4; ++v) sums[v] = pattern->initial[v];
        window.multiply(reader, kSize == 3 ? held : pattern->weights, sums);
        F32 values[4];
        QUOIN_UNROLL for (size_t v = 0; v < 4; ++v) values[v] =
            pattern->scales[v] * Simd::to_float(sums[v]);
        if (__builtin_expect(is_late, 0)) {
          QUOIN_UNROLL for (size_t v = 0; v < 4; ++v) values[v] =
              add_and_cap(values[v], pattern->bias[v]);
        }
        QUOIN_UNROLL for (size_t v = 0; v < 4; ++v) sums[v] = Simd::round(values[v]);
        __builtin_prefetch(address(reinterpret_cast<uintptr_t>(output) + kStripLead), 1);
        _mm512_mask_storeu_epi8(output, lanes, codes.narrow(sums));
        if (--left == 0) break;
      }
    }
  }
}

// The size of the first of equal parts of `total`, none larger than `most`.
QUOIN_INLINE size_t even_share(size_t total, size_t most) {
  const size_t parts = (total + most - 1) / most;
  return (total + parts - 1) / parts;
}

// How many outputs have i * step < distance.
QUOIN_INLINE size_t outputs_before(const DepthwiseAxis& x, int64_t distance) {
  if (distance <= 0) return 0;
  return smaller(static_cast<size_t>((distance + x.step - 1) / x.step), x.outputs);
}

inline void run_strips(const DepthwiseArgs& args, const StripForm& form) {
  const DepthwiseAxis& x = args.x;
  const DepthwiseAxis& y = args.y;
  const auto walk = x.taps == 3 ? (y.step == 1 ? walk_swath<3, 1> : walk_swath<3, 2>)
                                : (y.step == 1 ? walk_swath<5, 1> : walk_swath<5, 2>);
  auto* patterns = static_cast<StripPattern*>(form.workspace);
  Swath swath;
  swath.patterns = patterns;
  swath.period = choose_period(args);
  for (size_t t = 0; t < x.taps; ++t) {
    const int64_t first = x.origin + static_cast<int64_t>(t) * x.tap_step;
    swath.begins[t] = outputs_before(x, -first) * args.channels;
    swath.ends[t] = outputs_before(x, x.size - first) * args.channels;
  }
  // With dilation, the lines that share input rows lie so far apart.
  const auto spacing = static_cast<size_t>(y.tap_step);
  const size_t count = (swath.period * args.channels + kStripWidth - 1) / kStripWidth;
  for (size_t done = 0, held = 0; done < count; done += held) {
    held = even_share(count - done, kStripBytes / sizeof(StripPattern));
    for (size_t i = 0; i < held; ++i) arrange(args, form, swath.period, done + i, patterns[i]);
    swath.patterns_end = patterns + held;
    for (size_t first = 0; first < smaller(spacing, y.outputs); ++first) {
      for (swath.top = first; swath.top < y.outputs; swath.top += swath.lines * spacing) {
        swath.lines = even_share((y.outputs - swath.top + spacing - 1) / spacing, kMostSwathLines);
        walk(args, form, swath);
      }
    }
  }
}

}  // namespace x86
}  // namespace
}  // namespace quoin
