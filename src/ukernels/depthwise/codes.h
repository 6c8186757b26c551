// Depthwise convolution of 8-bit codes, on the patches that types.h describes. `Taps` has:
//
// - kGroup, kElementSize and kInput, as in DepthwiseKernel, and kBlock, its block's channels.
// - gather(pixels, entry): interleaves a block of each of kGroup pixels.
// - dot(sum, entry, weights, v): adds the products for vector `v` of the block's sums, given the
//   vectors of the entry and of the weights that hold its channels.
// - load_column<V>(array, v): that vector's values, from an array with one for each channel.
// - late_stages(value, bias), where kInlinesLateStages holds.
// - Codes, whose store<4> puts four vectors back in the order of the channels.
#pragma once

#include "ukernels/depthwise/types.h"
#include "ukernels/gemm/epilogue.h"
#include "ukernels/simd.h"
#if defined(QUOIN_NEON64)
#include "ukernels/arm/order.h"
#include "ukernels/arm/sums_to_codes.h"
#endif
#if defined(QUOIN_LEVEL_NEONDOT)
#include "ukernels/arm/depthwise_columns.h"
#endif

namespace quoin {
namespace {

// The last two members of a `Taps` whose lanes are in the order of the channels.
struct InOrder {
  using Codes = Simd::Codes;
  template <class V>
  static QUOIN_INLINE V load_column(const void* array, size_t v) {
    return load_vector<V>(array, v);
  }
};

// kAddBias and kClamp. With VNNI, the strips take most layers that need them.
#if defined(QUOIN_LEVEL_AVX2) || defined(QUOIN_LEVEL_AVX512)
inline constexpr bool kInlinesLateStages = true;
#else
inline constexpr bool kInlinesLateStages = false;
#endif

template <class Taps>
class CodeDepthwise {
  using I32 = Simd::I32;
  using F32 = Simd::F32;
  static constexpr size_t kBlock = Taps::kBlock;
  static constexpr size_t kVectors = kBlock / Simd::kLanes;
  static constexpr size_t kEntryBytes = kBlock * Taps::kGroup * Taps::kElementSize;
  static constexpr size_t kEntryVectors = kEntryBytes / sizeof(I32);
  static constexpr size_t kPixels = kVectors == 4 ? Tuning::kDepthwiseCodePixels : 8 / kVectors;
  static_assert(kPixels <= kMostTileCells && Taps::kGroup <= kMostGroupTaps);

  struct Scaling {
    F32 scales[kVectors];
    F32 bias[kVectors];
    bool is_late;
  };

 public:
  // Runs the blocks that start from channel `first` and before `end`.
  static void run(const DepthwiseArgs& args, const Patch& patch, size_t first, size_t end) {
    if (first == end) return;
    auto multiply_block = choose<1>(args);
    if constexpr (Taps::kGroup > 1) {
      if (patch.cell_outputs == 2) multiply_block = choose<2>(args);
    }
    const size_t channel_bytes = patch.group_count * patch.cell_outputs * (kEntryBytes / kBlock);
    for (bool has_padding = false; first < end; first += kBlock) {
      const size_t channel = block_start(first, kBlock, args.channels);
      const uint8_t* weights = args.weights + first * channel_bytes;
#if defined(QUOIN_LEVEL_NEONDOT)
      if (run_columns(args, patch, weights, channel)) continue;
#endif
      if (!has_padding) fill_padding(patch);
      has_padding = true;
      gather_entries(args.input + channel, patch);
      multiply_block(args, patch, weights, channel);
    }
  }

 private:
  static QUOIN_INLINE bool has_inline_stages(const DepthwiseArgs& args) {
    return (args.epilogue.stages & ~(kInlinesLateStages ? kAddBias | kClamp : 0)) == kStoreCodes;
  }

  template <size_t kOutputs>
  static QUOIN_INLINE auto choose(const DepthwiseArgs& args) {
    [[maybe_unused]] const bool is_whole = args.channels >= kBlock;
#if defined(QUOIN_NEON64)
    if (is_whole && Quick::serves(args.epilogue)) return multiply_quickly<kOutputs>;
#else
    if constexpr (kVectors == 4) {
      if (is_whole && has_inline_stages(args)) return multiply<kOutputs, true>;
    }
#endif
    return multiply<kOutputs, false>;
  }

  static QUOIN_INLINE void fill_padding(const Patch& patch) {
    const I32 padding = Simd::splat(static_cast<int32_t>(patch.padding));
    const size_t vectors = patch.column_count * kEntryVectors;
    for (size_t row = patch.inside_rows; row < patch.row_count; ++row) {
      uint8_t* to = patch.entries + patch.rows[row].entry * kEntryBytes;
      for (size_t v = 0; v < vectors; ++v) store(to + v * sizeof(I32), padding);
    }
  }

  static QUOIN_INLINE void gather_entries(const uint8_t* input, const Patch& patch) {
    const PatchRow* rows = patch.rows;
    const PatchRow* end = rows + patch.inside_rows;
    if (rows == end) return;
    uint8_t* entries = patch.entries;
    const PatchColumn* column = patch.columns;
    for (size_t left = patch.column_count; left != 0; --left, ++column, entries += kEntryBytes) {
      if (column->keep == UINT32_MAX && column->toggle == 0) {
        gather_column<false>(input, *column, rows, end, entries);
      } else {
        gather_column<true>(input, *column, rows, end, entries);
      }
    }
  }

  template <bool kAdjusts>
  static QUOIN_INLINE void gather_column(const uint8_t* input, const PatchColumn& column,
                                         const PatchRow* row, const PatchRow* end,
                                         uint8_t* entries) {
    const I32 keep = Simd::splat(static_cast<int32_t>(column.keep));
    const I32 toggle = Simd::splat(static_cast<int32_t>(column.toggle));
    const uint8_t* tops[Taps::kGroup];
    QUOIN_UNROLL for (size_t t = 0; t < Taps::kGroup; ++t) tops[t] =
        opaque(input + column.input[t]);
    do {
      const uint8_t* pixels[Taps::kGroup];
      QUOIN_UNROLL for (size_t t = 0; t < Taps::kGroup; ++t) pixels[t] = tops[t] + row->input;
      I32 entry[kEntryVectors];
      Taps::gather(pixels, entry);
      uint8_t* to = entries + row->entry * kEntryBytes;
      QUOIN_UNROLL for (size_t v = 0; v < kEntryVectors; ++v) {
        store(to + v * sizeof(I32), kAdjusts ? (entry[v] & keep) ^ toggle : entry[v]);
      }
    } while (++row != end);
  }

  // For cells of kOutputs outputs. The plain epilogue scales a whole wide block and stores its
  // codes.
  template <size_t kOutputs, bool kIsPlain>
  static void multiply(const DepthwiseArgs& args, const Patch& given, const uint8_t* weights,
                       size_t channel) {
    // Copies, which stores to the output cannot alias.
    const Patch patch = given;
    const GridStrides out_strides = {args.y.output_stride, args.x.output_stride};
    const ColumnArrays& columns = args.epilogue.columns;
    const typename Taps::Codes codes(args.epilogue.codes);
    I32 initial[kVectors];
    const bool stores_codes = has_inline_stages(args);
    const size_t channels = smaller(args.channels, kBlock);
    Scaling scaling;
    scaling.is_late = kInlinesLateStages && stores_codes && args.epilogue.stages != kStoreCodes;
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      initial[v] = Taps::template load_column<I32>(
          static_cast<const int32_t*>(columns.initial) + channel, v);
      scaling.scales[v] = Taps::template load_column<F32>(columns.scales + channel, v);
      scaling.bias[v] =
          scaling.is_late ? Taps::template load_column<F32>(columns.bias + channel, v) : F32{};
    }

    for (size_t y = 0; y < patch.height; ++y) {
      const uint8_t* entries = patch.entries + y * patch.line_pitch * kEntryBytes;
      for (size_t x = 0; x < patch.width; x += kPixels) {
        I32 sums[kPixels][kVectors];
        QUOIN_UNROLL for (auto& pixel : sums) {
          QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) pixel[v] = initial[v];
        }
        const uint8_t* w = weights;
        for (size_t g = 0; g < patch.group_count; ++g, w += kOutputs * kEntryBytes) {
          add_group<kOutputs>(sums, opaque(entries + patch.groups[g] * kEntryBytes), w);
        }
        entries += kPixels / kOutputs * kEntryBytes;

        uint8_t* out = patch.output + y * out_strides.y + x * out_strides.x;
        if constexpr (kIsPlain) {
          store_codes(sums, scaling, codes, out + channel, out_strides.x, patch.width - x, kBlock);
        } else if (kVectors < 4 && __builtin_expect(stores_codes, 1)) {
          store_codes(sums, scaling, codes, out + channel, out_strides.x, patch.width - x,
                      channels);
        } else {
          I32 spilled[kPixels * kVectors];
          QUOIN_UNROLL for (size_t n = 0; n < kPixels * kVectors; ++n) spilled[n] =
              sums[n / kVectors][n % kVectors];
          finish_otherwise(args, spilled, out, smaller(patch.width - x, kPixels), channel);
        }
      }
    }
  }

#if defined(QUOIN_NEON64)
  using Quick = arm::SumsToCodes<kVectors>;

  static QUOIN_INLINE float largest_sum(const DepthwiseArgs& args) {
    constexpr size_t kLargestProduct = Taps::kElementSize == 1 ? 128 * 128 : 255 * 255;
    return static_cast<float>(args.y.taps * args.x.taps * kLargestProduct);
  }

#if defined(QUOIN_LEVEL_NEONDOT)
  // False if that kernel cannot take the block.
  static QUOIN_INLINE bool run_columns(const DepthwiseArgs& args, const Patch& patch,
                                       const uint8_t* weights, size_t channel) {
    using Dense = arm::DepthwiseColumns<1>;
    using Strided = arm::DepthwiseColumns<2>;
    const bool is_dense = Dense::serves(args, patch);
    if (Taps::kGroup != kMostGroupTaps || args.channels < kBlock || !Quick::serves(args.epilogue) ||
        !(is_dense || Strided::serves(args, patch))) {
      return false;
    }
    const Quick block(args.epilogue, channel, largest_sum(args));
    if (block.is_small())
      (is_dense ? Dense::run : Strided::run)(args, patch, weights, channel, block);
    return block.is_small();
  }
#endif

  template <size_t kOutputs>
  static void multiply_quickly(const DepthwiseArgs& args, const Patch& given,
                               const uint8_t* weights, size_t channel) {
    const Patch patch = given;
    const GridStrides out_strides = {args.y.output_stride, args.x.output_stride};
    const Quick quick(args.epilogue, channel, largest_sum(args));
    for (size_t y = 0; y < patch.height; ++y) {
      const uint8_t* entries = patch.entries + y * patch.line_pitch * kEntryBytes;
      uint8_t* out = patch.output + y * out_strides.y + channel;
      for (size_t left = patch.width;; left -= kPixels) {
        I32 sums[kPixels][kVectors];
        quick.start(sums);
        const uint8_t* w = weights;
        for (size_t g = 0; g < patch.group_count; ++g, w += kOutputs * kEntryBytes) {
          add_group<kOutputs>(sums, opaque(entries + patch.groups[g] * kEntryBytes), w);
        }
        entries += kPixels / kOutputs * kEntryBytes;
        uint8x16_t codes[kPixels];
        quick.finish(sums, codes);
        arm::together(codes);
        if (__builtin_expect(left < kPixels, 0)) {
          QUOIN_UNROLL for (size_t i = 0; i + 1 < kPixels; ++i) {
            if (i < left) store(out + i * out_strides.x, codes[i]);
          }
          break;
        }
        QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i) store(out + i * out_strides.x, codes[i]);
        if (left == kPixels) break;
        out = opaque(out + kPixels * out_strides.x);
      }
    }
  }
#endif

  template <size_t kOutputs>
  static QUOIN_INLINE void add_group(I32 (&sums)[kPixels][kVectors], const uint8_t* entries,
                                     const uint8_t* w) {
    constexpr size_t kShares = kVectors / kEntryVectors;  // The vectors of sums for one of those.
    QUOIN_UNROLL for (size_t part = 0; part < kEntryVectors; ++part) {
      I32 weights[kOutputs];
      QUOIN_UNROLL for (size_t j = 0; j < kOutputs; ++j) {
        weights[j] = Simd::load_alone<I32>(w + j * kEntryBytes + part * sizeof(I32));
        if (kPixels > kOutputs) weights[j] = in_register(weights[j]);
      }
      QUOIN_UNROLL for (size_t cell = 0; cell < kPixels / kOutputs; ++cell) {
        I32 entry = Simd::load_alone<I32>(entries + cell * kEntryBytes + part * sizeof(I32));
        if (kOutputs > 1) entry = in_register(entry);
        QUOIN_UNROLL for (size_t n = 0; n < kOutputs * kShares; ++n) {
          const size_t v = part * kShares + n % kShares;
          I32& sum = sums[cell * kOutputs + n / kShares][v];
          sum = Taps::dot(sum, entry, weights[n / kShares], v);
        }
      }
    }
  }

  // Narrowing costs least for four vectors at once, even if they are of several pixels.
  static QUOIN_INLINE void store_codes(const I32 (&sums)[kPixels][kVectors], const Scaling& scaling,
                                       const typename Taps::Codes& codes, uint8_t* out,
                                       size_t stride, size_t pixels, size_t channels) {
    constexpr size_t kAtOnce = 4 / kVectors;
    alignas(I32) uint8_t narrow[kAtOnce * kBlock];
    size_t offset = 0;
    QUOIN_UNROLL for (size_t i = 0; i < kPixels; ++i, offset = opaque(offset + stride)) {
      if (i != 0 && i == pixels) break;
      if (i % kAtOnce == 0) {
        F32 values[4];
        QUOIN_UNROLL for (size_t n = 0; n < 4; ++n) {
          values[n] =
              scaling.scales[n % kVectors] * Simd::to_float(sums[i + n / kVectors][n % kVectors]);
        }
        if constexpr (kInlinesLateStages) {
          if (__builtin_expect(scaling.is_late, 0)) {
            QUOIN_UNROLL for (size_t n = 0; n < 4; ++n) {
              values[n] = Taps::late_stages(values[n], scaling.bias[n % kVectors]);
            }
          }
        }
        I32 four[4];
        QUOIN_UNROLL for (size_t n = 0; n < 4; ++n) four[n] = Simd::round(values[n]);
        codes.template store<4>(kAtOnce == 1 ? out + offset : narrow, four, kAtOnce * kBlock);
      }
      if (kAtOnce == 1) continue;
      const uint8_t* pixel = narrow + i % kAtOnce * kBlock;
      if (__builtin_expect(channels == kBlock, 1)) {
        __builtin_memcpy(out + offset, pixel, kBlock);
      } else {
        static_assert(kBlock <= kMostFewBytes);
        copy_few_bytes(out + offset, pixel, channels);
      }
    }
  }

  QUOIN_CALLED static void finish_otherwise(const DepthwiseArgs& args, const I32* sums,
                                            uint8_t* out, size_t pixels, size_t channel) {
    I32 ordered[kPixels * kVectors];
    uint8_t* rows[kPixels];
    for (size_t i = 0; i < pixels; ++i) {
      rows[i] = out + i * args.x.output_stride;
      auto* to = reinterpret_cast<uint8_t*>(ordered + i * kVectors);
      const auto* from = reinterpret_cast<const uint8_t*>(sums + i * kVectors);
      QUOIN_UNROLL for (size_t n = 0; n < kBlock; n += 4) {
        __builtin_memcpy(to + sizeof(int32_t) * n,
                         from + sizeof(int32_t) * lane_of_channel(n, kBlock), 16);
      }
    }
    Epilogue epilogue = args.epilogue;
    epilogue.columns.scales += channel;
    epilogue.columns.bias += channel;
    const size_t offset = (epilogue.stages & kStoreCodes) != 0 ? channel : sizeof(float) * channel;
    finish_from_memory<Sums::kInt32>(epilogue, smaller(kBlock, args.channels),
                                     SpilledTile{ordered, kVectors, pixels, 0, rows, offset});
  }
};

template <class Wide, class Narrow>
void run_patch(const DepthwiseArgs& args, const Patch& patch) {
  const size_t wide = wide_channels(args.channels, Wide::kBlock, Narrow::kBlock);
  if constexpr (Wide::kBlock != Narrow::kBlock) CodeDepthwise<Wide>::run(args, patch, 0, wide);
  CodeDepthwise<Narrow>::run(args, patch, wide, args.channels);
}

template <class Wide, class Narrow = Wide>
DepthwiseKernel code_kernel() {
  return {Narrow::kBlock, Wide::kBlock, Wide::kGroup, Wide::kElementSize,
          Wide::kInput,   false,        nullptr,      run_patch<Wide, Narrow>};
}

}  // namespace
}  // namespace quoin
