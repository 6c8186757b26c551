// On x86, code that returns with the upper halves of the YMM or ZMM registers in use slows down the
// caller's SSE code. Compilers are meant to clear them, and GCC 12 sometimes does not.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace quoin_test {

// Clears those halves when it is made, and tells whether they have been left in use since.
class VectorState {
 public:
#if defined(__x86_64__)
  VectorState() {
    static const bool readable = can_read();
    if (!readable) return;
    asm volatile("vzeroupper" ::: "memory");
    tracked_ = !in_use();  // A CPU may report any state as in use, and qemu always does.
  }
  bool dirtied() const { return tracked_ && in_use(); }
#else
  bool dirtied() const { return tracked_; }
#endif
  // If not, dirtied() is always false.
  bool tracked() const { return tracked_; }

 private:
#if defined(__x86_64__)
  static bool can_read() {
    constexpr uint32_t kHasXgetbv1 = 1 << 2;
    uint32_t eax = 0;
    uint32_t unused = 0;
    return __builtin_cpu_supports("avx") &&
           __get_cpuid_count(0xD, 1, &eax, &unused, &unused, &unused) != 0 &&
           (eax & kHasXgetbv1) != 0;
  }
  static bool in_use() {
    constexpr uint32_t kUpperYmmOrZmm = 1 << 2 | 1 << 6;
    uint32_t components = 0;
    asm volatile("xgetbv" : "=a"(components) : "c"(1) : "edx", "memory");
    return (components & kUpperYmmOrZmm) != 0;
  }
#endif

  bool tracked_ = false;
};

}  // namespace quoin_test
