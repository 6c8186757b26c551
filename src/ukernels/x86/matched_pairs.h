// Exact products of bytes with AVX2, for weights of any size; see matched_pairs/types.h.
#pragma once

#include "ukernels/matched_pairs/types.h"
#include "ukernels/x86/byte_pairs.h"

namespace quoin {
namespace {
namespace x86 {

static_assert(Simd::kLanes == kMatchedLanes);
inline constexpr size_t kOctetBytes = kOctet * kMatchedLanes;  // In a panel.

struct MatchedPairs : BytePairs {
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t prefetch) {
    if (args.window.height == 0) return;
    constexpr size_t kOrders = (kVectors + 1) / 2;
    const size_t depth = args.window.steps * kGroup;
    const uint8_t* w = args.w;
    const Register ones = in_register(raw(I16{} + 1));
    const Excess* lists[kOrders];
    QUOIN_UNROLL for (size_t n = 0; n < kOrders; ++n) lists[n] = args.excess[2 * n];
    size_t k = 0;
    do {
      prefetch_step<kRows, kVectors, kVectors, kOctetBytes, true>(args, args.row_share != 0, w,
                                                                  prefetch);
      QUOIN_UNROLL for (size_t n = 0; n < kOrders; ++n) {
        const auto order = load<U16>(lists[n] + order_entries(k));
        QUOIN_UNROLL for (size_t step = 0; step < 2; ++step) {
          add_step(acc, a, k, w + step * sizeof(Register), args.panel_stride, 2 * n,
                   raw(order >> static_cast<uint16_t>(4 * step)), ones);
        }
      }
      w += kOctetBytes;
      k += kOctet;
    } while (k != depth);
    add_excesses(acc, a, args, order_entries(depth));
  }

 private:
  // For vector `first` and the next. The inputs lie in both halves of 16 bytes, so an index of
  // `order` may have any fourth bit.
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_step(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    size_t k, const uint8_t* w, size_t panel_stride, size_t first,
                                    Register order, Register ones) {
    constexpr size_t kSharers = kVectors == 1 ? 1 : 2;
    Register weights[kSharers];
    QUOIN_UNROLL for (size_t v = 0; v < kSharers; ++v) {
      weights[v] = in_register(load<Register>(w + (first + v) * panel_stride));
    }
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const Register inputs =
          _mm256_shuffle_epi8(_mm256_set1_epi64x(load<int64_t>(a[i] + k)), order);
      I32* sums = acc[i] + first;
      QUOIN_UNROLL for (size_t v = 0; v < kSharers; ++v) {
        sums[v] = dot_words(sums[v], bits<I32>(_mm256_maddubs_epi16(inputs, weights[v])),
                            bits<I32>(ones));
      }
      // Left alone, the compiler starts several rows at once, keeps their inputs, and spills.
      asm volatile("" : : "v"(sums[kSharers - 1]) : "memory");
    }
  }
};

// Finds the order of one lane's octet that leaves the fewest large pairs.
class OctetMatcher {
 public:
  // Each half of `weights` is a panel's octet.
  explicit OctetMatcher(I16 weights) {
    for (size_t i = 0; i < kOctet; ++i) {
      const Register own = _mm256_shuffle_epi8(
          raw(weights), raw(U16{} + static_cast<uint16_t>(0x0100 + 0x0202 * i)));
      const Register is_large =
          raw(bits<I16>(_mm256_abs_epi16(raw(weights + bits<I16>(own)))) > 128);
      large_[i] = static_cast<uint32_t>(_mm256_movemask_epi8(is_large));
    }
    for (uint32_t allowed = 0; !match(0xFF, 0, allowed);) ++allowed;
  }

  // Where the weight that is now in this place came from.
  uint8_t source(size_t place) const { return order_[place]; }

  size_t large_pairs(size_t panel) const {
    size_t count = 0;
    for (size_t i = 0; i < kOctet; i += 2) count += is_large(order_[i], order_[i + 1], panel);
    return count;
  }

 private:
  uint32_t is_large(size_t i, size_t j, size_t panel) const {
    return large_[i] >> (2 * (panel * kOctet + j)) & 1;
  }

  // Pairs up the weights that have a bit in `left`, from `place` on.
  // NOLINTNEXTLINE(misc-no-recursion): each call takes two of eight.
  [[gnu::noinline]] bool match(uint32_t left, size_t place, uint32_t allowed) {
    if (left == 0) return true;
    const auto i = order_[place] = static_cast<uint8_t>(__builtin_ctz(left));
    left &= left - 1;
    for (uint32_t untried = left; untried != 0; untried &= untried - 1) {
      const auto j = order_[place + 1] = static_cast<uint8_t>(__builtin_ctz(untried));
      const uint32_t cost = is_large(i, j, 0) + is_large(i, j, 1);
      if (cost <= allowed && match(left & ~(1U << j), place + 2, allowed - cost)) return true;
    }
    return false;
  }

  uint32_t large_[kOctet];  // For each weight, two bits for each partner in each panel.
  uint8_t order_[kOctet] = {};
};

// A bit for the first of two bytes for each lane that has a large pair in this octet.
QUOIN_INLINE uint64_t lanes_with_large(const uint8_t* octet) {
  const uint64_t large = find_large(octet, 1) | find_large(octet + sizeof(Register), 1);
  return (large | large >> 16) & 0xFFFF;
}

inline void match_pairs(const uint8_t* first, const uint8_t* second, size_t depth, uint8_t* orders,
                        size_t (&large)[2]) {
  static constexpr uint8_t kZeros[kOctetBytes] = {};
  for (size_t k = 0; k < depth; k += kOctet, orders += sizeof(Register)) {
    const uint8_t* octets[] = {first + k * kMatchedLanes,
                               second != nullptr ? second + k * kMatchedLanes : kZeros};
    store(orders, U32{} + 0x73625140);
    for (uint64_t lanes = lanes_with_large(octets[0]) | lanes_with_large(octets[1]); lanes != 0;
         lanes &= lanes - 1) {
      const size_t lane = static_cast<size_t>(__builtin_ctzll(lanes)) / 2;
      Vector<int16_t, 16> pairs{};
      QUOIN_UNROLL for (size_t n = 0; n < 8; ++n) {
        pairs[n] = load<int16_t>(octets[n / 4] + 2 * (n % 4 * kMatchedLanes + lane));
      }
      const OctetMatcher matcher(bits<I16>(_mm256_cvtepi8_epi16(bits<__m128i>(pairs))));
      for (size_t i = 0; i < 4; ++i) {
        orders[4 * lane + i] = static_cast<uint8_t>(matcher.source(i) | matcher.source(i + 4) << 4);
      }
      for (size_t panel = 0; panel < 2; ++panel) large[panel] += matcher.large_pairs(panel);
    }
  }
}

inline void reorder_panel(uint8_t* panel, size_t depth, const uint8_t* orders, Excess* list) {
  constexpr U32 kLaneStarts = U32{0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101;
  for (size_t k = 0; k < depth; k += kOctet, orders += sizeof(Register)) {
    const Register given[] = {join_steps(load_vector<Register>(panel, 0)),
                              join_steps(load_vector<Register>(panel, 1))};
    for (size_t step = 0; step < 2; ++step, panel += sizeof(Register)) {
      const U32 order = load<U32>(orders) >> static_cast<uint32_t>(4 * step);
      const Register within_step = raw((order & 0x03030303) | kLaneStarts);
      store(panel, _mm256_blendv_epi8(_mm256_shuffle_epi8(given[0], within_step),
                                      _mm256_shuffle_epi8(given[1], within_step), raw(order << 5)));
      // An excess multiplies the inputs as they lie.
      for (Excess* end = cut_large(panel, k, 1, list); list != end; ++list) {
        const uint32_t source = orders[list->byte] >> (4 * step);
        list->byte = static_cast<uint8_t>((list->byte & ~3U) | (source & 3));
        list->k = static_cast<uint16_t>(k + (source & 4));
      }
    }
  }
}

}  // namespace x86
}  // namespace
}  // namespace quoin
