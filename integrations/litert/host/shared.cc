#include "shared.h"

namespace quoin_litert {

Loan::Loan(Shared& shared) : shared_(shared) {
  const std::lock_guard lock(shared.mutex_);
  if (shared.idle_.empty()) shared.idle_.emplace_back();
  kit_.splice(kit_.begin(), shared.idle_, shared.idle_.begin());
}

Loan::~Loan() {
  kit_.front().threads.rest();
  const std::lock_guard lock(shared_.mutex_);
  shared_.idle_.splice(shared_.idle_.begin(), kit_);
}

void* Loan::workspace(size_t size) {
  Shared::Kit& kit = kit_.front();
  if (kit.workspace_size < size) {
    kit.workspace_size = 0;
    kit.workspace.reset();  // First, so that the two are never held together.
    kit.workspace.reset(new char[size]);
    kit.workspace_size = size;
  }
  return kit.workspace.get();
}

quoin_executor Loan::executor(size_t threads) {
  const std::optional<quoin_executor>& theirs = shared_.options.executor;
  return theirs ? *theirs : kit_.front().threads.executor(threads);
}

}  // namespace quoin_litert
