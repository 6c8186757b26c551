// What the parts of all of a delegate's interpreters share.
#ifndef QUOIN_LITERT_HOST_SHARED_H
#define QUOIN_LITERT_HOST_SHARED_H

#include <list>
#include <memory>
#include <mutex>

#include "memory.h"
#include "options.h"
#include "threads.h"

namespace quoin_litert {

class Shared {
 public:
  explicit Shared(const quoin_litert_options* given) : options(given) {}

  const Options options;

 private:
  friend class Loan;

  struct Kit {
    Threads threads;
    std::unique_ptr<void, void (*)(void*) noexcept> workspace{nullptr, free_block};
    size_t workspace_size = 0;
  };

  std::mutex mutex_;
  std::list<Kit> idle_;  // As many as runs have ever overlapped.
};

// Threads and a workspace, for the length of one run.
class Loan {
 public:
  // If `is_last`, no work of LiteRT's follows, so the threads may stay awake a little for the next
  // run. Otherwise they free their cores at once.
  Loan(Shared& shared, bool is_last);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  void* workspace(size_t size);
  quoin_executor executor(size_t threads);

 private:
  Shared& shared_;
  bool is_last_;
  std::list<Shared::Kit> kit_;  // Just one. It moves between lists without an allocation.
};

}  // namespace quoin_litert
#endif
