// Provides the kernels of pooling and reducing: one loop over windows, and the ways to combine.
#include "ukernels/elementwise/loops.h"
#include "ukernels/move/transpose.h"
#include "ukernels/spatial/lanes.h"
#include "ukernels/spatial/types.h"

namespace quoin {
namespace {

using F32 = Simd::F32;
using I32 = Simd::I32;

template <bool kSum>
struct Floats {
  static constexpr size_t kWidth = Simd::kLanes;
  static constexpr size_t kSourceBytes = sizeof(float);
  const WindowArgs& args;

  static QUOIN_INLINE F32 start() { return Simd::splat(kSum ? 0.0F : -__builtin_inff()); }
  static QUOIN_INLINE F32 add(F32 total, const uint8_t* from) {
    const auto value = in_register(load<F32>(from));
    if (kSum) return total + value;
    const auto is_number = value == value;  // NOLINT(misc-redundant-expression)
    // Only AVX-512 selects for free.
    if (kWidth == 16) return is_number ? Simd::at_least(total, value) : value;
    // A NaN sets every bit, which is a NaN too, and at_least keeps it from then on.
    const I32 is_nan = is_number ? I32{} : I32{} - 1;
    return bits<F32>(bits<I32>(Simd::at_least(total, value)) | is_nan);
  }
  QUOIN_INLINE void finish(uint8_t* row, size_t column, F32 total) const {
    if (kSum && args.finish.factor != 1) total /= args.finish.factor;
    store(row + column * sizeof(float), total);
  }
};

template <size_t kBytes>
struct LargestCode {
  static constexpr size_t kWidth = kBytes;
  static constexpr size_t kSourceBytes = 1;
  // Compilers take a vector of 4 bytes apart, so those lie in the first word of a wider one.
  using Bytes = Vector<uint8_t, kBytes == 4 ? 16 : kBytes>;
  const WindowArgs& args;
  const Bytes flip = args.flip - Bytes{};

  static QUOIN_INLINE Bytes start() { return Bytes{}; }
  QUOIN_INLINE Bytes add(Bytes total, const uint8_t* from) const {
    if constexpr (kBytes == 4) {
      return maximum(total, bits<Bytes>(Vector<uint32_t, 16>{load<uint32_t>(from)}) ^ flip);
    } else {
      return maximum(total, load<Bytes>(from) ^ flip);
    }
  }
  QUOIN_INLINE void finish(uint8_t* row, size_t column, Bytes total) const {
    total ^= flip;
    __builtin_memcpy(row + column, &total, kBytes);
  }
};

// Of codes, or of int32 sums of them.
template <size_t kBytes>
struct IntegerSum {
  static constexpr size_t kWidth = Simd::kLanes;
  static constexpr size_t kSourceBytes = kBytes;
  const WindowArgs& args;
  const I32 flip = Simd::splat(int32_t{args.flip});
  const Simd::Codes codes{args.finish.range};

  static QUOIN_INLINE I32 start() { return I32{}; }
  QUOIN_INLINE I32 add(I32 total, const uint8_t* from) const {
    if (kBytes == 4) return total + load<I32>(from);
    return total + (bits<I32>(Simd::load_codes(from, kWidth)) ^ flip);
  }
  QUOIN_INLINE void finish(uint8_t* row, size_t column, I32 total) const {
    if (!args.finish.to_codes) return store(row + column * sizeof(int32_t), total);
    total = round_any<Simd>(Simd::to_float(total - args.finish.offset) * args.finish.factor);
    codes.store<1>(row + column, &total, kWidth);
  }
};

// Sums codes in 16 bits, two to a lane, which saves widening each. `odd` has the sums of the high
// bytes. `both` has those of whole lanes, so it exceeds the low bytes' sums by 256 times `odd`.
struct ShortSum {
  static constexpr size_t kWidth = sizeof(I32);
  static constexpr size_t kSourceBytes = 1;
  static constexpr size_t kMostTaps = 0xFFFF / 255;
  using U16 = Vector<uint16_t, kWidth>;
  struct Total {
    U16 both, odd;
  };
  const WindowArgs& args;
  const IntegerSum<1> wide{args};
  const U16 flip = static_cast<uint16_t>(args.flip * 0x101) - U16{};

  static QUOIN_INLINE Total start() { return {U16{}, U16{}}; }
  QUOIN_INLINE Total add(Total total, const uint8_t* from) const {
    const U16 pairs = load<U16>(from) ^ flip;
    return {total.both + pairs, total.odd + (pairs >> 8)};
  }
  QUOIN_INLINE void finish(uint8_t* row, size_t column, Total total) const {
    const auto even = bits<Simd::U32>(total.both - (total.odd << 8));
    const auto odd = bits<Simd::U32>(total.odd);
    Simd::U32 sums[] = {even & 0xFFFF, odd & 0xFFFF, even >> 16, odd >> 16};
    if constexpr (Simd::kLanes > 1) transpose_by_zips<4, Simd::kLanes>(sums);
    for (size_t i = 0; i < 4; ++i) wide.finish(row, column + i * Simd::kLanes, bits<I32>(sums[i]));
  }
};

// Four vectors go through the taps together: side by side in a row if they fit, or else from four
// rows. At the edges of the block, groups overlap and repeat some work.
template <class Combination>
void combine_windows(const WindowArgs& given) {
  constexpr size_t kVectors = 4;
  constexpr size_t kWidth = Combination::kWidth;
  const WindowArgs args = given;
  const MoveArgs& block = args.block;
  const Combination combination{args};
  const bool tall = block.columns % (kVectors * kWidth) != 0 &&
                    (block.rows >= kVectors || block.columns == kWidth);
  const size_t rows = tall ? smaller(kVectors, block.rows) : 1;
  const size_t columns = tall ? kWidth : smaller(kVectors * kWidth, block.columns);
  size_t from_offsets[kVectors];
  size_t to_offsets[kVectors];
  size_t column_offsets[kVectors];
  QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    column_offsets[i] = smaller(i * kWidth, columns - kWidth);
    to_offsets[i] = smaller(i, rows - 1) * block.to_stride;
    from_offsets[i] =
        smaller(i, rows - 1) * block.from_stride + column_offsets[i] * Combination::kSourceBytes;
  }
  for (size_t next_row = 0; next_row < block.rows; next_row += rows) {
    const size_t row = smaller(next_row, block.rows - rows);
    for (size_t next_column = 0; next_column < block.columns; next_column += columns) {
      const size_t column = smaller(next_column, block.columns - columns);
      decltype(Combination::start()) totals[kVectors];
      QUOIN_UNROLL for (auto& total : totals) total = Combination::start();
      size_t line = row * block.from_stride + column * Combination::kSourceBytes;
      for (size_t lines = args.outer.count; lines != 0; --lines, line += args.outer.stride) {
        size_t tap = line;
        for (size_t taps = args.inner.count; taps != 0; --taps, tap += args.inner.stride) {
          const uint8_t* from = opaque(block.from + tap);
          QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
            totals[i] = combination.add(totals[i], from + from_offsets[i]);
          }
        }
      }
      uint8_t* to = block.to + row * block.to_stride;
      QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
        combination.finish(to + to_offsets[i], column + column_offsets[i], totals[i]);
      }
    }
  }
}

void sum_many_codes(const WindowArgs& args) {
  const bool fits = args.inner.count * args.outer.count <= ShortSum::kMostTaps;
  (fits ? combine_windows<ShortSum> : combine_windows<IntegerSum<1>>)(args);
}

// Pools at every pixel that a vector holds, and then picks those that the stride meets. Four rows
// go through the taps together, and the last of them may repeat. The next store overwrites each
// one's spare lanes.
template <bool kSum>
void combine_lines(const LineArgs& given) {
  constexpr size_t kRows = 4;
  const LineArgs args = given;
  const MoveArgs& block = args.block;
  const size_t apart = args.stride * args.channels;
  int32_t picked[Simd::kLanes] = {};
  size_t step = 0;
  for (size_t first = 0; first + args.channels <= Simd::kLanes; first += apart) {
    for (size_t i = 0; i < args.channels; ++i) picked[step++] = static_cast<int32_t>(first + i);
  }
  if (Simd::kLanes == 1) step = 1;
  const auto order = load<I32>(picked);
  for (size_t column = 0; column < block.columns; column += step) {
    const size_t source = Simd::kLanes == 1
                              ? column / args.channels * apart + column % args.channels
                              : column * args.stride;
    for (size_t first = 0; first < block.rows; first += kRows) {
      size_t rows[kRows];
      const uint8_t* lines[kRows];
      F32 totals[kRows];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        rows[i] = smaller(first + i, block.rows - 1);
        lines[i] = block.from + rows[i] * block.from_stride + source * sizeof(float);
        totals[i] = load<F32>(lines[i]);
      }
      for (size_t tap = 1; tap < args.taps.count; ++tap) {
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          totals[i] = Floats<kSum>::add(totals[i], lines[i] + tap * args.taps.stride);
        }
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        F32 results = permute(totals[i], order);
        if (kSum) results /= load<F32>(args.column_divisors + column) * args.row_divisors[rows[i]];
        store_start(block.to + rows[i] * block.to_stride + column * sizeof(float), results,
                    (block.columns - column) * sizeof(float));
      }
    }
  }
  clear_upper_halves();
}

template <class Combination>
void offer(KernelsByWidth<WindowArgs>& kernels) {
  kernels.entries[__builtin_ctz(Combination::kWidth)] = combine_windows<Combination>;
}

void install(WindowKernels& kernels) {
  kernels.max_lines = combine_lines<false>;
  kernels.average_lines = combine_lines<true>;
  offer<Floats<false>>(kernels.max_f32);
  offer<LargestCode<Simd::kLanes == 1 ? 1 : sizeof(I32)>>(kernels.max_codes);
  if constexpr (Simd::kLanes == 4) offer<LargestCode<4>>(kernels.max_codes);
  offer<Floats<true>>(kernels.sum_f32);
  offer<IntegerSum<1>>(kernels.sum_codes);
  if (Simd::kLanes > 1) kernels.sum_codes.entries[__builtin_ctz(ShortSum::kWidth)] = sum_many_codes;
  offer<IntegerSum<4>>(kernels.sum_s32);
}

}  // namespace

QUOIN_PROVIDE(WindowKernels)

}  // namespace quoin
