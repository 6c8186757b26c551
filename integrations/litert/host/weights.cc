#include "weights.h"

#include <list>
#include <mutex>

namespace quoin_litert {
namespace {

// One subgraph's hold on a cache. While it lasts, neither address can belong to another model.
struct Claim {
  std::string level;
  const void* model = nullptr;     // LiteRT's object. Signatures have it in common.
  const void* constant = nullptr;  // The same for two such objects over the same bytes.
  Owned<quoin_weight_cache> cache;
};

}  // namespace

Owned<quoin_weight_cache> weight_cache_for(const Model& model, const char* level) {
  const auto claim = std::make_shared<Claim>();
  claim->level = level;
  for (size_t index = 0; index < model.tensor_count() && claim->model == nullptr; ++index) {
    const abi::Tensor& tensor = model.tensor(static_cast<int>(index));
    if (tensor.allocation_type != abi::kMmapRo || tensor.data == nullptr) continue;
    claim->model = tensor.allocation;
    claim->constant = tensor.data;
  }

  static std::mutex mutex;
  static std::list<std::weak_ptr<const Claim>> claims;
  const std::lock_guard lock(mutex);
  claims.remove_if([](const auto& each) { return each.expired(); });
  for (const auto& each : claims) {
    const std::shared_ptr<const Claim> other = each.lock();
    if (other != nullptr && other->level == claim->level &&
        (other->model == claim->model || other->constant == claim->constant)) {
      claim->cache = other->cache;
    }
  }
  if (claim->cache == nullptr) {
    claim->cache = make_owned(quoin_weight_cache_create, quoin_weight_cache_delete);
  }
  if (claim->model != nullptr) claims.push_back(claim);
  return {claim, claim->cache.get()};
}

}  // namespace quoin_litert
