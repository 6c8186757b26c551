// What the CPU and the operating system offer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

enum CpuFeature : uint32_t {
  kSse41 = 1U << 0,
  kAvx2 = 1U << 1,  // With FMA3 and F16C.
  kAvxVnni = 1U << 2,
  kAvx512 = 1U << 3,  // F, BW, DQ and VL.
  kAvx512Vnni = 1U << 4,
  kNeonDot = 1U << 5,
  kNeonI8mm = 1U << 6,
  kAvx512Vbmi = 1U << 7,  // No level needs it; one kernel gains from it.
  kNeon = 1U << 8,        // Of 32-bit Arm. AArch64 always has it.
  kBf16 = 1U << 9,        // AVX-512 BF16 or Arm's. No level needs it; see has_bf16().
  // These three are not instructions. They choose between tunings.
  kIntel = 1U << 10,
  kZen3Or4 = 1U << 11,
  kZen5OrLater = 1U << 12,
};

// AMD's CPUs from before AVX-512. Their own prefetchers follow many streams of weights well.
inline bool is_early_zen(uint32_t features) {
  return (features & (kAvx2 | kAvx512 | kIntel | kZen5OrLater)) == kAvx2;
}

inline bool is_later_zen(uint32_t features) { return (features & kZen5OrLater) != 0; }

struct Cpu {
  uint32_t features;
  size_t l2_bytes;  // One core's share, or a cautious guess.
};

Cpu detect_cpu();

}  // namespace quoin
