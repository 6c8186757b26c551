// The ordered list of instruction-set levels, and the kernel tables built from it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "config/cpu.h"
#include "ukernels/families.h"

// LEVEL(name, the features that it needs), lowest first.
// clang-format off
#if defined(__x86_64__)
#define QUOIN_LEVELS(LEVEL)       \
  LEVEL(scalar, 0)                \
  LEVEL(sse2, 0)                  \
  LEVEL(sse41, kSse41)            \
  LEVEL(avx2, kAvx2)              \
  LEVEL(avxvnni, kAvx2 | kAvxVnni) \
  LEVEL(avx512, kAvx2 | kAvx512)  \
  LEVEL(avx512vnni, kAvx2 | kAvx512 | kAvx512Vnni)
#elif defined(__aarch64__)
#define QUOIN_LEVELS(LEVEL) \
  LEVEL(scalar, 0)          \
  LEVEL(neon, 0)            \
  LEVEL(neondot, kNeonDot)  \
  LEVEL(neoni8mm, kNeonDot | kNeonI8mm)
#else
#define QUOIN_LEVELS(LEVEL) LEVEL(scalar, 0)
#endif
// clang-format on

namespace quoin {

#define QUOIN_DECLARE_LEVEL(name, features)    \
  namespace name {                             \
  QUOIN_KERNEL_FAMILIES(QUOIN_DECLARE_OVERLAY) \
  }
QUOIN_LEVELS(QUOIN_DECLARE_LEVEL)

struct Level {
  const char* name;
  uint32_t overlays;  // Bit i: level i is supported and within the cap.
  uint32_t features;  // All of the CPU's, whatever the cap.
  size_t l2_bytes;
};

// The best level up to the one named `cap`, if any. False if no level has that name.
bool choose_level(const char* cap, Level& level);

// Each level overlays those below it. There is a table for each family, so that a static link
// keeps only the kernels of the operators in use.
template <class Family>
Family select_kernels(const Level& level) {
  Family kernels{};
  uint32_t overlays = level.overlays;
#define QUOIN_OVERLAY_LEVEL(name, features)        \
  if ((overlays & 1) != 0) name::overlay(kernels); \
  overlays >>= 1;
  QUOIN_LEVELS(QUOIN_OVERLAY_LEVEL)
  static_cast<void>(overlays);
  return kernels;
}

}  // namespace quoin
