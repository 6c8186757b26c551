// Features come from the CPU or the system, never from cpuinfo: it fails without /proc, and its
// releases lay out their flags differently under one symbol. It is asked about caches only.
#include "config/cpu.h"

#include <algorithm>
#include <atomic>

#if !defined(QUOIN_WITHOUT_CPUINFO)
#include <cpuinfo.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>

#include "config/x86_features.h"
#endif
#if defined(__linux__)
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(_WIN32) && defined(__aarch64__)
extern "C" __declspec(dllimport) int IsProcessorFeaturePresent(unsigned long feature);
#endif

namespace quoin {
namespace {

struct Cache {
  uint32_t kib;  // 0 if unknown.
  uint32_t threads;
};

#if defined(__APPLE__)
uint32_t system_number(const char* name) {
  uint64_t number = 0;  // Some have 32 bits, which fill its low half.
  size_t size = sizeof number;
  return sysctlbyname(name, &number, &size, nullptr, 0) == 0 ? static_cast<uint32_t>(number) : 0;
}
#endif

#if defined(__x86_64__)

struct Registers {
  uint32_t eax, ebx, ecx, edx;
};

// Zeros for a leaf that the CPU lacks.
Registers ask(uint32_t leaf, uint32_t part) {
  Registers answer{};
  __get_cpuid_count(leaf, part, &answer.eax, &answer.ebx, &answer.ecx, &answer.edx);
  return answer;
}

uint32_t query_features() {
  const Registers leaf7 = ask(7, 0);
  X86Answers answers{ask(1, 0).ecx, leaf7.ebx, leaf7.ecx, leaf7.eax >= 1 ? ask(7, 1).eax : 0, 0};
  const bool has_xgetbv = (answers.leaf1_ecx >> 27 & 1) != 0;
  if (has_xgetbv) asm volatile("xgetbv" : "=a"(answers.saved_state) : "c"(0) : "edx");
#if defined(__APPLE__)
  char release[32] = {};
  size_t size = sizeof release - 1;
  sysctlbyname("kern.osrelease", release, &size, nullptr, 0);
  answers.saved_state =
      saved_state_on_macos(answers.saved_state, system_number("hw.optional.avx512f") != 0, release);
#endif
  if (ask(0, 0).ebx == signature_INTEL_ebx) return x86_features(answers) | kIntel;
  // A virtual machine may hide instructions, so the family tells which core this is.
  const uint32_t signature = ask(1, 0).eax;
  const uint32_t family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
  return x86_features(answers) | (family == 0x19 ? kZen3Or4 : 0U) |
         (family > 0x19 ? kZen5OrLater : 0U);
}

// Leaf 4 is Intel's: its ways, line size and sets, each less one. AMD's CPUs leave it empty.
Cache query_l2() {
  const Registers cache = ask(4, 2);
  if ((cache.eax >> 5 & 7) != 2) return {ask(0x80000006, 0).ecx >> 16, 1};
  return {((cache.ebx >> 22) + 1) * ((cache.ebx & 0xFFF) + 1) * (cache.ecx + 1) / 1024, 1};
}

#else

uint32_t query_features() {
#if defined(__aarch64__) && defined(__linux__)
  return ((getauxval(AT_HWCAP) >> 20 & 1) != 0 ? kNeonDot : 0U) |
         ((getauxval(AT_HWCAP2) >> 13 & 1) != 0 ? kNeonI8mm : 0U) |
         ((getauxval(AT_HWCAP2) >> 14 & 1) != 0 ? kBf16 : 0U);
#elif defined(__aarch64__) && defined(__APPLE__)
  // Every Apple CPU with FHM has dot products, which systems before iOS 15 have no name for.
  // Their bf16 is no faster than their f32, so it is left out.
  const bool has_dot = system_number("hw.optional.arm.FEAT_DotProd") != 0 ||
                       system_number("hw.optional.armv8_2_fhm") != 0;
  return (has_dot ? kNeonDot : 0U) |
         (system_number("hw.optional.arm.FEAT_I8MM") != 0 ? kNeonI8mm : 0U);
#elif defined(__aarch64__) && defined(_WIN32)
  constexpr int kDotProductFeature = 43;
  constexpr int kI8mmFeature = 66;  // Older systems answer no to this and the next.
  constexpr int kBf16Feature = 68;
  return (IsProcessorFeaturePresent(kDotProductFeature) != 0 ? kNeonDot : 0U) |
         (IsProcessorFeaturePresent(kI8mmFeature) != 0 ? kNeonI8mm : 0U) |
         (IsProcessorFeaturePresent(kBf16Feature) != 0 ? kBf16 : 0U);
#elif defined(__arm__) && defined(__linux__)
  return (getauxval(AT_HWCAP) >> 12 & 1) != 0 ? kNeon : 0U;
#elif defined(__ARM_NEON)
  return kNeon;
#else
  return 0;
#endif
}

Cache query_l2() {
#if defined(__APPLE__)
  return {system_number("hw.perflevel0.l2cachesize") / 1024,
          system_number("hw.perflevel0.cpusperl2")};
#else
  return {};
#endif
}

#endif

#if !defined(QUOIN_WITHOUT_CPUINFO)
// cpuinfo prints an error for each of its files that it cannot read.
bool cpuinfo_can_start() {
#if defined(__linux__)
  for (const char* path :
       {"/proc/cpuinfo", "/sys/devices/system/cpu/possible", "/sys/devices/system/cpu/present"}) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char first = 0;
    const bool has_text = read(file, &first, 1) == 1;
    close(file);
    if (!has_text) return false;
  }
#endif
  return true;
}
#endif

uint32_t l2_share_kib() {
  Cache cache = query_l2();
#if !defined(QUOIN_WITHOUT_CPUINFO)
  // cpuinfo knows Arm's caches, and which are shared. Its getters abort if it failed to start.
  if (cpuinfo_can_start() && cpuinfo_initialize() && cpuinfo_get_l2_caches_count() != 0) {
    cache = {cpuinfo_get_l2_cache(0)->size / 1024, cpuinfo_get_l2_cache(0)->processor_count};
  }
#endif
  // Two hardware threads are one core's; more mean that a cluster shares the cache.
  return std::clamp<uint32_t>(cache.kib / (cache.threads > 2 ? cache.threads : 1), 256, 2048);
}

}  // namespace

Cpu detect_cpu() {
  // CPUID traps under a hypervisor, so the answer is kept. The first call to finish decides, since
  // the cores of one CPU may have different caches.
  static std::atomic<uint32_t> features{0};
  static std::atomic<uint32_t> l2_kib{0};  // 0 until both are known.
  uint32_t kib = l2_kib.load(std::memory_order_acquire);
  if (kib == 0) {
    features.store(query_features(), std::memory_order_relaxed);
    const uint32_t found = l2_share_kib();
    if (l2_kib.compare_exchange_strong(kib, found, std::memory_order_acq_rel)) kib = found;
  }
  return {features.load(std::memory_order_relaxed), size_t{kib} * 1024};
}

}  // namespace quoin
