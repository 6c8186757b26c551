#include "config/cpu.h"

#include <cpuinfo.h>

#include <algorithm>
#include <atomic>

// Older releases of cpuinfo know neither AVX-VNNI nor i8mm, so those two are asked for directly.
#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace quoin {
namespace {

#if defined(__x86_64__)

bool has_avx_vnni() {
  unsigned eax = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 0, &eax, &unused, &unused, &unused) != 0 && eax >= 1 &&
         __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax >> 4 & 1) != 0;
}

// cpuinfo reports AVX2 and AVX-512 only where the operating system saves their registers.
uint32_t query_features() {
  uint32_t features = 0;
  if (cpuinfo_has_x86_ssse3() && cpuinfo_has_x86_sse4_1()) features |= kSse41;
  if (cpuinfo_has_x86_avx() && cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() &&
      cpuinfo_has_x86_f16c()) {
    features |= kAvx2;
    if (has_avx_vnni()) features |= kAvxVnni;
  }
  if (cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512bw() && cpuinfo_has_x86_avx512dq() &&
      cpuinfo_has_x86_avx512vl()) {
    features |= kAvx512;
  }
  if (cpuinfo_has_x86_avx512vnni()) features |= kAvx512Vnni;
  if (cpuinfo_has_x86_avx512vbmi()) features |= kAvx512Vbmi;
  return features;
}

#elif defined(__aarch64__)

bool has_i8mm() {
#if defined(__linux__)
  return (getauxval(AT_HWCAP2) >> 13 & 1) != 0;
#elif defined(__APPLE__)
  int present = 0;
  size_t size = sizeof present;
  return sysctlbyname("hw.optional.arm.FEAT_I8MM", &present, &size, nullptr, 0) == 0 &&
         present != 0;
#else
  return false;
#endif
}

uint32_t query_features() {
  return (cpuinfo_has_arm_neon_dot() ? kNeonDot : 0U) | (has_i8mm() ? kNeonI8mm : 0U);
}

#else

uint32_t query_features() { return 0; }

#endif

constexpr uint32_t kSmallestL2KiB = 256;
constexpr uint32_t kLargestL2KiB = 2048;

uint32_t query_l2_kib() {
  if (cpuinfo_get_l2_caches_count() == 0) return kSmallestL2KiB;
  const cpuinfo_cache& cache = *cpuinfo_get_l2_cache(0);
  // Two hardware threads are one core's; more mean that a cluster shares the cache.
  const uint32_t sharers = cache.processor_count > 2 ? cache.processor_count : 1;
  return std::clamp(cache.size / sharers / 1024, kSmallestL2KiB, kLargestL2KiB);
}

}  // namespace

Cpu detect_cpu() {
  // CPUID traps under a hypervisor, so the answer is kept. Racing first calls store the same word.
  static std::atomic<uint32_t> known{0};
  uint32_t word = known.load(std::memory_order_relaxed);
  if (word == 0) {
    // cpuinfo's getters abort if it failed to initialize.
    word = cpuinfo_initialize() ? query_l2_kib() << 16 | query_features() : kSmallestL2KiB << 16;
    known.store(word, std::memory_order_relaxed);
  }
  return {word & 0xFFFF, size_t{word >> 16} * 1024};
}

}  // namespace quoin
