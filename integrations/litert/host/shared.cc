#include "shared.h"

namespace quoin_litert {

Loan::Loan(Shared& shared, bool is_last) : shared_(shared), is_last_(is_last) {
  const std::lock_guard lock(shared.mutex_);
  if (shared.idle_.empty()) shared.idle_.emplace_back();
  kit_.splice(kit_.begin(), shared.idle_, shared.idle_.begin());
}

Loan::~Loan() {
  if (!is_last_) kit_.front().threads.rest();
  const std::lock_guard lock(shared_.mutex_);
  shared_.idle_.splice(shared_.idle_.begin(), kit_);
}

void* Loan::workspace(size_t size) {
  Shared::Kit& kit = kit_.front();
  if (kit.workspace_size < size) {
    kit.workspace_size = 0;
    kit.workspace.reset();  // First, so that the two are never held together.
    kit.workspace.reset(allocate_block(size));
    if (kit.workspace == nullptr) throw std::bad_alloc();
    kit.workspace_size = size;
  }
  return kit.workspace.get();
}

quoin_executor Loan::executor(size_t threads) {
  const std::optional<quoin_executor>& theirs = shared_.options.executor;
  return theirs ? *theirs : kit_.front().threads.executor(threads);
}

}  // namespace quoin_litert
