// Exact products of bytes without VNNI; see BytePairKernels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {
namespace x86 {

// Right only if no pair of weights adds up to more than 128 in size.
struct PairDot : IntegerDot<InputFormat::kU8> {
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return load<I32>(w); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) {
    // The ones stay in memory, since the main tile leaves no register for them.
    static constexpr I16 kOnes = I16{} + 1;
    Register pairs = QUOIN_X86(maddubs_epi16)(raw(a), raw(w));
    asm("vpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "+v"(pairs) : "m"(kOnes));
    return sum;
  }
};

struct BytePairs : Dense<PairDot, true> {
  // The driver goes on counting steps of two weights, and the tiles take two such steps at once.
  static constexpr size_t kGroup = 2;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    if (args.window.height == 0) return;
    // The window is one tap, and saying so lets the compiler drop the loops over them.
    GemmArgs tap = args;
    tap.window.steps /= 2;
    tap.window.height = tap.window.width = 1;
    Dense<PairDot, true>::multiply(acc, a, tap, prefetch);

    const Excess* excess = args.excess[0];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      for (const Excess* end = args.excess[v + 1]; excess != end; ++excess) {
        const I32 weights = spread(excess);
        const size_t k = excess->k;
        QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
          acc[i][v] = dot(acc[i][v], broadcast(a[i] + k), weights);
        }
      }
    }
  }

 private:
  // Indices for a shuffle: any register's worth of them has a single 0, and zeroes the other bytes.
  struct OneHot {
    uint8_t bytes[2 * sizeof(Register)];
    constexpr OneHot() : bytes() {
      for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = i == sizeof(Register) ? 0 : 0x80;
    }
  };

  // A step of weights that is zero but for the excess.
  static QUOIN_INLINE I32 spread(const Excess* excess) {
    static constexpr OneHot kOneHot;
    const auto index = load<Register>(kOneHot.bytes + sizeof(Register) - excess->byte);
    return bits<I32>(QUOIN_X86(shuffle_epi8)(raw(Simd::splat(load<int32_t>(excess))), index));
  }
};

// The first byte of each pair that could saturate, one bit for each.
QUOIN_INLINE uint64_t large_pairs(Register weights) {
  const Register sums = QUOIN_X86(maddubs_epi16)(raw(U8{} + 1), weights);
  const Register large = raw(bits<I16>(QUOIN_X86(abs_epi16)(sums)) > 128);
#if defined(__AVX512BW__)
  return _mm512_movepi8_mask(large) & 0x5555555555555555;
#else
  return static_cast<uint32_t>(_mm256_movemask_epi8(large)) & 0x55555555;
#endif
}

// From two steps of two weights a column to one step of four.
QUOIN_INLINE Register join_steps(Register steps) {
#if defined(__AVX512BW__)
  const auto lanes = U32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return _mm512_permutexvar_epi16(raw(lanes | (lanes + 16) << 16), steps);
#else
  const __m256i halves = _mm256_permute4x64_epi64(steps, 0xD8);
  return _mm256_unpacklo_epi16(halves, _mm256_srli_si256(halves, 8));
#endif
}

inline size_t count_large_pairs(const uint8_t* panel, size_t depth) {
  size_t count = 0;
  for (size_t k = 0; k < depth; k += 4, panel += sizeof(Register)) {
    count += static_cast<size_t>(__builtin_popcountll(large_pairs(load<Register>(panel))));
  }
  return count;
}

inline Excess* split_large_pairs(uint8_t* panel, size_t depth, Excess* excess) {
  for (size_t k = 0; k < depth; k += 4, panel += sizeof(Register)) {
    const Register step = join_steps(load<Register>(panel));
    store(panel, step);
    for (uint64_t large = large_pairs(step); large != 0; large &= large - 1) {
      const auto byte = static_cast<uint8_t>(__builtin_ctzll(large));
      const int first = load<int8_t>(panel + byte);
      const int sum = first + load<int8_t>(panel + byte + 1);
      // The other weight is at most 128 in size, so this one keeps its sign.
      const int over = sum > 0 ? sum - 128 : sum + 128;
      store(panel + byte, static_cast<int8_t>(first - over));
      *excess++ = {static_cast<int8_t>(over), byte, static_cast<uint16_t>(k)};
    }
  }
  return excess;
}

}  // namespace x86
}  // namespace
}  // namespace quoin
