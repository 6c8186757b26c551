// Provides the kernels of pooling and reducing: one loop over windows, and five ways to combine.
#include "ukernels/elementwise/loops.h"
#include "ukernels/spatial/types.h"

namespace quoin {
namespace {

using F32 = Simd::F32;
using I32 = Simd::I32;

template <bool kSum>
struct Floats {
  static constexpr size_t kWidth = Simd::kLanes;
  static constexpr size_t kSourceBytes = 4;
  const WindowArgs& args;

  static QUOIN_INLINE F32 start() { return Simd::splat(kSum ? 0.0F : -__builtin_inff()); }
  static QUOIN_INLINE F32 add(F32 total, const uint8_t* from) {
    const auto value = in_register(load<F32>(from));
    if (kSum) return total + value;
    // A NaN sets every bit, which is a NaN too, and at_least keeps it from then on.
    const I32 is_nan = value == value ? I32{} : I32{} - 1;  // NOLINT(misc-redundant-expression)
    return bits<F32>(bits<I32>(Simd::at_least(total, value)) | is_nan);
  }
  QUOIN_INLINE void finish(uint8_t* row, size_t column, F32 total) const {
    if (kSum && args.finish.factor != 1) total /= args.finish.factor;
    store(row + 4 * column, total);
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
    if (!args.finish.to_codes) return store(row + 4 * column, total);
    total = round_any<Simd>(Simd::to_float(total - args.finish.offset) * args.finish.factor);
    codes.store<1>(row + column, &total, kWidth);
  }
};

// Four vectors go through the taps together, from as many rows as that takes. At the end of the
// block, those to spare repeat some of the last row's work.
template <class Combination>
void combine_windows(const WindowArgs& given) {
  constexpr size_t kVectors = 4;
  constexpr size_t kWidth = Combination::kWidth;
  const WindowArgs args = given;
  const MoveArgs& block = args.block;
  const Combination combination{args};
  for (size_t row = 0, column = 0; row < block.rows;) {
    const uint8_t* from[kVectors];
    uint8_t* to[kVectors];
    size_t columns[kVectors];
    decltype(Combination::start()) totals[kVectors];
    QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const size_t own_row = smaller(row, block.rows - 1);
      columns[i] = smaller(column, block.columns - kWidth);
      from[i] = block.from + own_row * block.from_stride + columns[i] * Combination::kSourceBytes;
      to[i] = block.to + own_row * block.to_stride;
      totals[i] = Combination::start();
      column += kWidth;
      if (column >= block.columns) {
        column = 0;
        ++row;
      }
    }
    for (size_t outer = 0; outer < args.outer.count; ++outer) {
      size_t offset = outer * args.outer.stride;
      for (size_t left = args.inner.count; left != 0; --left, offset += args.inner.stride) {
        QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
          totals[i] = combination.add(totals[i], from[i] + offset);
        }
      }
    }
    QUOIN_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      combination.finish(to[i], columns[i], totals[i]);
    }
  }
}

template <class Combination>
void offer(KernelsByWidth<WindowArgs>& kernels) {
  kernels.entries[__builtin_ctz(Combination::kWidth)] = combine_windows<Combination>;
}

void install(WindowKernels& kernels) {
  offer<Floats<false>>(kernels.max_f32);
  offer<LargestCode<Simd::kLanes == 1 ? 1 : sizeof(I32)>>(kernels.max_codes);
  if constexpr (Simd::kLanes == 4) offer<LargestCode<4>>(kernels.max_codes);
  offer<Floats<true>>(kernels.sum_f32);
  offer<IntegerSum<1>>(kernels.sum_codes);
  offer<IntegerSum<4>>(kernels.sum_s32);
}

}  // namespace

QUOIN_PROVIDE(WindowKernels)

}  // namespace quoin
