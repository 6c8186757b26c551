#include "host/settings.h"

#include <cstring>

#include "host/pages.h"

namespace quoin_ort {

Settings::Settings(const OrtSessionOptions* host_options) {
  const Owned<OrtKeyValuePairs> entries(
      ask<OrtKeyValuePairs*>(ort->GetSessionOptionsConfigEntries, host_options),
      ort->ReleaseKeyValuePairs);
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  size_t count = 0;
  ort->GetKeyValuePairs(entries.get(), &keys, &values, &count);
  const std::string prefix = "ep.quoinexecutionprovider.";
  for (size_t i = 0; i < count; ++i) {
    const std::string key = keys[i];
    const bool is_on = std::strcmp(values[i], "1") == 0;
    require(key != "ep.context_enable" || !is_on,
            "Quoin does not offer context models (ep.context_enable); load the original model");
    if (key == "session.disable_cpu_ep_fallback") host_runs_nothing = is_on;
    if (key.rfind(prefix, 0) == 0) options.set(key.substr(prefix.size()), values[i]);
  }

  if (!options.max_level.empty()) context.max_level = options.max_level.c_str();
  require(quoin_best_level(&context) != nullptr,
          "the option max_level does not name one of Quoin's levels");
  PackedBlocks::watch(context);
  quoin_weight_cache* cache = nullptr;
  call(quoin_weight_cache_create, &cache);
  weights.reset(cache);
  memory.reset(ask<OrtMemoryInfo*>(ort->CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault));
  if (options.profile_file.empty()) return;
  profile.reset(std::fopen(options.profile_file.c_str(), "w"));
  require(profile != nullptr, "the option profile_file names a file that cannot be written");
}

}  // namespace quoin_ort
