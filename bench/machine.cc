#include "machine.h"

#include <quoin/pthreadpool.h>

#include <stdexcept>

namespace bench {
namespace {

const char* find_level(const std::string& level) {
  if (level.empty()) return quoin_best_level(nullptr);
  std::string supported;
  for (size_t i = 0; const char* name = quoin_level_name(i); ++i) {
    if (quoin_level_supported(name) == 0) continue;
    if (level == name) return name;
    supported += std::string(" ") + name;
  }
  throw std::runtime_error("--isa is '" + level + "', but this CPU's levels are" + supported);
}

}  // namespace

Machine::Machine(const std::string& level, size_t threads)
    : pool_(threads > 1 ? pthreadpool_create(threads) : nullptr, pthreadpool_destroy),
      executor_(quoin_pthreadpool_executor(pool_.get())) {
  if (executor_.width != threads) {
    throw std::runtime_error("cannot start " + std::to_string(threads) + " threads");
  }
  context_.max_level = find_level(level);
}

void Machine::rest() const {
  pthreadpool_parallelize_1d(
      pool(), [](void* /*data*/, size_t /*index*/) {}, nullptr, threads(),
      PTHREADPOOL_FLAG_YIELD_WORKERS);
}

}  // namespace bench
