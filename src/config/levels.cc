#include "config/levels.h"

#include <quoin/base.h>

#include <cstring>
#include <iterator>

namespace quoin {
namespace {

struct LevelRow {
  char name[12];
  uint32_t features;
};

#define QUOIN_LEVEL_ROW(name, features) {#name, (features)},
constexpr LevelRow kLevels[] = {QUOIN_LEVELS(QUOIN_LEVEL_ROW)};

}  // namespace

bool choose_level(const char* cap, Level& level) {
  const Cpu cpu = detect_cpu();
  level = {kLevels[0].name, 0, cpu.features, cpu.l2_bytes};
  for (size_t index = 0; index < std::size(kLevels); ++index) {
    const LevelRow& row = kLevels[index];
    if ((row.features & ~cpu.features) == 0) {
      level.name = row.name;
      level.overlays |= 1U << index;
    }
    if (cap != nullptr && strcmp(cap, row.name) == 0) return true;
  }
  return cap == nullptr;
}

}  // namespace quoin

const char* quoin_level_name(size_t index) {
  return index < std::size(quoin::kLevels) ? quoin::kLevels[index].name : nullptr;
}

int quoin_level_supported(const char* name) {
  quoin::Level level{};
  return name != nullptr && quoin::choose_level(name, level) && strcmp(level.name, name) == 0 ? 1
                                                                                              : 0;
}
