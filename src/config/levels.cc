#include "config/levels.h"

#include <quoin/base.h>

#include <cstring>
#include <iterator>

namespace quoin {
namespace level {
namespace {

struct Row {
  char name[12];
  Id id;
  uint32_t features;  // What it needs.
};

constexpr Row kRows[] = {
    {"scalar", scalar, 0},
#if defined(__x86_64__)
    {"sse2", sse2, 0},
    {"sse41", sse41, kSse41},
    {"avx2", avx2, kAvx2},
    {"avxvnni", avxvnni, kAvx2 | kAvxVnni},
    {"avx512", avx512, kAvx2 | kAvx512},
    {"avx512vnni", avx512vnni, kAvx2 | kAvx512 | kAvx512Vnni},
#elif defined(__aarch64__)
    {"neon", neon, 0},
    {"neondot", neondot, kNeonDot},
    {"neoni8mm", neoni8mm, kNeonDot | kNeonI8mm},
#elif defined(QUOIN_ARMV7)
    {"neon", neon, kNeon},
#endif
};

// A level that the build left out keeps its name, and counts as one that the CPU lacks.
constexpr bool is_built(Id id) {
  for (const Id built : {QUOIN_BUILT_LEVELS}) {
    if (built == id) return true;
  }
  return false;
}

}  // namespace
}  // namespace level

bool choose_level(const char* cap, Level& chosen) {
  const Cpu cpu = detect_cpu();
  chosen = {level::kRows[0].name, level::scalar, 0, cpu.features, cpu.l2_bytes};
  for (const level::Row& row : level::kRows) {
    if ((row.features & ~cpu.features) == 0 && level::is_built(row.id)) {
      chosen.name = row.name;
      chosen.id = row.id;
      chosen.overlays |= 1U << row.id;
    }
    if (cap != nullptr && strcmp(cap, row.name) == 0) return true;
  }
  return cap == nullptr;
}

}  // namespace quoin

const char* quoin_level_name(size_t index) {
  return index < std::size(quoin::level::kRows) ? quoin::level::kRows[index].name : nullptr;
}

int quoin_level_supported(const char* name) {
  quoin::Level level{};
  return name != nullptr && quoin::choose_level(name, level) && strcmp(level.name, name) == 0 ? 1
                                                                                              : 0;
}
