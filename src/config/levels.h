// Choosing an instruction-set level, and the kernel tables that it gives.
#pragma once

#include <cstddef>
#include <cstdint>

#include "config/cpu.h"
#include "ukernels/families.h"

namespace quoin {

struct Level {
  const char* name;
  level::Id id;
  uint32_t overlays;  // A bit for the Id of each level that is supported and within the cap.
  uint32_t features;  // All of the CPU's, whatever the cap.
  size_t l2_bytes;
};

// The best level up to the one named `cap`, if any. False if no level has that name.
bool choose_level(const char* cap, Level& chosen);

// The kernels for bf16 belong to each architecture's highest level, and need one feature more.
// Intel's CPUs multiply bf16 at half the speed of f32, so they keep to f32.
inline bool has_bf16(const Level& chosen) {
  return (chosen.id == level::avx512vnni || chosen.id == level::neoni8mm) &&
         (chosen.features & (kBf16 | kIntel)) == kBf16;
}

template <class Family>
Family select_kernels(const Level& chosen) {
  return overlay_levels<Family>(chosen.overlays);
}

}  // namespace quoin
