// Exact products of bytes without VNNI; see BytePairKernels.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/x86/dots.h"

namespace quoin {
namespace {
namespace x86 {

// Adds each two neighbouring words of `words` to a lane of `sum`.
QUOIN_INLINE I32 add_words(I32 sum, Register words) {
  // The ones stay in memory, since the main tiles leave no register for them.
  static constexpr I16 kOnes = I16{} + 1;
  asm("vpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "+v"(words) : "m"(kOnes));
  return sum;
}

// Right only if no pair of weights adds up to more than 128 in size.
struct PairDot : IntegerDot<InputFormat::kU8> {
  static QUOIN_INLINE I32 weights(const uint8_t* w) { return load<I32>(w); }
  static QUOIN_INLINE I32 dot(I32 sum, I32 a, I32 w) {
    return add_words(sum, QUOIN_X86(maddubs_epi16)(raw(a), raw(w)));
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
    add_excesses(acc, a, args);
  }

 protected:
  // The lists of even panels begin with `skipped` entries that are something else.
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_excesses(I32 (&acc)[kRows][kVectors],
                                        const uint8_t* const (&a)[kRows], const GemmArgs& args,
                                        size_t skipped = 0) {
    const Excess* excess = args.excess[0];
    QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      if (v % 2 == 0) excess += skipped;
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

// Right only if no quad is large.
struct ByteQuads : BytePairs {
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    if (args.window.height == 0) return;
    const uint8_t* w = args.w;
    const size_t end = args.window.steps * kGroup;
    size_t k = 0;
    do {
      prefetch_step<kRows, kVectors, kVectors, 2 * sizeof(Register), true>(
          args, args.row_share != 0, w, prefetch);
      Register weights[2][kVectors];
      QUOIN_UNROLL for (size_t n = 0; n < 2 * kVectors; ++n) {
        weights[n % 2][n / 2] =
            in_register(load_vector<Register>(w + n / 2 * args.panel_stride, n % 2));
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        const Register first = raw(broadcast(a[i] + k));
        const Register second = raw(broadcast(a[i] + k + 4));
        QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const Register quads =
              QUOIN_X86(add_epi16)(QUOIN_X86(maddubs_epi16)(first, weights[0][v]),
                                   QUOIN_X86(maddubs_epi16)(second, weights[1][v]));
          acc[i][v] = add_words(acc[i][v], quads);
        }
        // Left alone, the compiler starts several rows at once and spills.
        asm volatile("" : : "v"(acc[i][kVectors - 1]) : "memory");
      }
      w += 2 * sizeof(Register);
      k += 8;
    } while (k != end);
    add_excesses(acc, a, args);
  }
};

// A bit for the first byte of each large pair or quad, in `steps` steps of weights.
QUOIN_INLINE uint64_t find_large(const uint8_t* weights, size_t steps) {
  I16 positive{};
  I16 negative{};
  for (size_t step = 0; step < steps; ++step) {
    const auto w = load_vector<Register>(weights, step);
    const Register ones = raw(U8{} + 1);
    positive += bits<I16>(QUOIN_X86(maddubs_epi16)(ones, QUOIN_X86(max_epi8)(w, Register{})));
    negative += bits<I16>(QUOIN_X86(maddubs_epi16)(ones, QUOIN_X86(min_epi8)(w, Register{})));
  }
  const Register large = raw((positive > 128) | (negative < -128));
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

inline size_t count_large(const uint8_t* panel, size_t depth, size_t steps) {
  size_t count = 0;
  for (size_t k = 0; k < depth; k += 4 * steps, panel += steps * sizeof(Register)) {
    count += static_cast<size_t>(__builtin_popcountll(find_large(panel, steps)));
  }
  return count;
}

// Cuts the weights of one sign, the largest first, until they add up to at most 128 in size.
// `weights` is the step that begins at `k`, and `byte` the first of a pair in it.
inline Excess* cut_down(uint8_t* weights, size_t byte, size_t k, size_t steps, int sign,
                        Excess* excess) {
  while (true) {
    int over = -128;
    int largest = 0;
    size_t where = 0;
    for (size_t i = 0; i < 2 * steps; ++i) {
      const size_t offset = i / 2 * sizeof(Register) + byte + i % 2;
      const int size = sign * load<int8_t>(weights + offset);
      if (size > 0) over += size;
      if (size > largest) where = offset;
      if (size > largest) largest = size;
    }
    if (over <= 0) return excess;
    const int cut = smaller(over, largest);
    store(weights + where, static_cast<int8_t>(sign * (largest - cut)));
    *excess++ = {static_cast<int8_t>(sign * cut), static_cast<uint8_t>(where % sizeof(Register)),
                 static_cast<uint16_t>(k + where / sizeof(Register) * 4)};
  }
}

// Cuts down every large pair or quad of `steps` steps, of which the first begins at `k`.
QUOIN_INLINE Excess* cut_large(uint8_t* weights, size_t k, size_t steps, Excess* excess) {
  for (uint64_t large = find_large(weights, steps); large != 0; large &= large - 1) {
    const auto byte = static_cast<size_t>(__builtin_ctzll(large));
    excess = cut_down(weights, byte, k, steps, 1, excess);
    excess = cut_down(weights, byte, k, steps, -1, excess);
  }
  return excess;
}

inline Excess* split_large(uint8_t* panel, size_t depth, size_t steps, Excess* excess) {
  for (size_t k = 0; k < depth; k += 4 * steps, panel += steps * sizeof(Register)) {
    for (size_t step = 0; step < steps; ++step) {
      store(panel + step * sizeof(Register), join_steps(load_vector<Register>(panel, step)));
    }
    excess = cut_large(panel, k, steps, excess);
  }
  return excess;
}

}  // namespace x86
}  // namespace
}  // namespace quoin
