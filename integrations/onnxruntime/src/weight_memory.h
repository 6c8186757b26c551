// The allocator of a session's operators. It packs their weights end to end, outside the heap:
//
// - The host frees its own copies after Compile. The heap can give that memory back to the system
//   only if nothing of Quoin's lies above it.
// - Such a run of memory can have huge pages, which are quicker to fill and to read.
#ifndef QUOIN_ORT_WEIGHT_MEMORY_H
#define QUOIN_ORT_WEIGHT_MEMORY_H

#include <quoin/base.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace quoin_ort {

class WeightMemory {
 public:
  // While this lives, its thread's large blocks are weights, which last as long as the session.
  // All other blocks, such as a plan's clones, come from the heap.
  class Packing {
   public:
    explicit Packing(WeightMemory& memory) : memory_(memory), lock_(memory.mutex_) {
      memory.packer_ = std::this_thread::get_id();
    }
    Packing(const Packing&) = delete;
    Packing& operator=(const Packing&) = delete;
    ~Packing() { memory_.packer_ = std::thread::id(); }

   private:
    WeightMemory& memory_;
    std::lock_guard<std::mutex> lock_;
  };

  // Makes this the allocator of `context`.
  explicit WeightMemory(quoin_context& context);
  WeightMemory(const WeightMemory&) = delete;
  WeightMemory& operator=(const WeightMemory&) = delete;
  ~WeightMemory();

 private:
  struct Region {
    char* start;
    size_t size;
    size_t used;
  };

  bool is_packing() const { return packer_ == std::this_thread::get_id(); }
  void* allocate(size_t bytes);
  void release(void* block);
  char* take_from_region(size_t bytes);

  std::mutex mutex_;
  std::atomic<std::thread::id> packer_{};
  std::vector<Region> regions_;  // Only the packer touches them.
};

}  // namespace quoin_ort
#endif
