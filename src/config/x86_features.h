// The features that an x86 CPU's answers amount to. It asks nothing itself, so tests can lie to it.
#pragma once

#include "cpu.h"

namespace quoin {

struct X86Answers {
  uint32_t leaf1_ecx;
  uint32_t leaf7_ebx;
  uint32_t leaf7_ecx;
  uint32_t leaf7_1_eax;
  uint32_t saved_state;  // XCR0: the registers that the operating system keeps for each thread.
};

// macOS starts to keep a thread's AVX-512 registers when it first uses them, so XCR0 does not tell.
// Before Darwin 21.3, which is macOS 12.2, returning from a signal can corrupt the mask registers.
// `release` is the kernel's, such as "21.3.0".
constexpr uint32_t saved_state_on_macos(uint32_t xcr0, bool has_avx512, const char* release) {
  constexpr uint32_t kAvx512State = 0xE0;
  uint32_t version[2] = {};
  for (uint32_t& number : version) {
    for (; *release >= '0' && *release <= '9'; ++release) {
      number = 10 * number + static_cast<uint32_t>(*release - '0');
    }
    if (*release == '.') ++release;
  }
  const bool is_safe = version[0] > 21 || (version[0] == 21 && version[1] >= 3);
  return has_avx512 && is_safe ? xcr0 | kAvx512State : xcr0 & ~kAvx512State;
}

constexpr uint32_t x86_features(const X86Answers& cpu) {
  constexpr uint32_t kSsse3AndSse41 = 1U << 9 | 1U << 19;
  constexpr uint32_t kFmaAvxAndF16c = 1U << 12 | 1U << 28 | 1U << 29;
  constexpr uint32_t kAvx512FDqBwAndVl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr uint32_t kYmmState = 0x06;
  constexpr uint32_t kZmmState = 0xE6;
  const auto has = [](uint32_t word, uint32_t wanted) { return (word & wanted) == wanted; };

  uint32_t features = has(cpu.leaf1_ecx, kSsse3AndSse41) ? kSse41 : 0U;
  if (!has(cpu.saved_state, kYmmState) || !has(cpu.leaf1_ecx, kFmaAvxAndF16c) ||
      !has(cpu.leaf7_ebx, 1U << 5)) {
    return features;
  }
  features |= kAvx2 | (has(cpu.leaf7_1_eax, 1U << 4) ? kAvxVnni : 0U);
  if (!has(cpu.saved_state, kZmmState) || !has(cpu.leaf7_ebx, kAvx512FDqBwAndVl)) return features;
  return features | kAvx512 | (has(cpu.leaf7_ecx, 1U << 11) ? kAvx512Vnni : 0U) |
         (has(cpu.leaf7_ecx, 1U << 1) ? kAvx512Vbmi : 0U) |
         (has(cpu.leaf7_1_eax, 1U << 5) ? kBf16 : 0U);
}

}  // namespace quoin
