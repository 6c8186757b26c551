// What a provider's fused nodes share. The host releases them first.
#pragma once

#include <cstdio>

#include "host/constants.h"
#include "host/options.h"
#include "lower/lowering.h"

namespace quoin_ort {

struct Settings {
  explicit Settings(const OrtSessionOptions* host_options);

  LoweringOptions lowering(bool takes_all) const { return {&context, takes_all, !host_is_1_24}; }

  Options options;
  bool host_runs_nothing = false;  // So no node may be left for speed's sake.
  quoin_context context = QUOIN_CONTEXT_INIT;
  Owned<quoin_weight_cache> weights{nullptr, quoin_weight_cache_delete};
  Owned<OrtMemoryInfo> memory{nullptr, ort->ReleaseMemoryInfo};
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> profile{nullptr, std::fclose};
};

}  // namespace quoin_ort
