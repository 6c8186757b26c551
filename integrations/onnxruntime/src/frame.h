// The state of one run of a fused node: its tensors, and the host's memory and threads.
#ifndef QUOIN_ORT_FRAME_H
#define QUOIN_ORT_FRAME_H

#include <memory>

#include "error.h"
#include "graph.h"

struct OrtAllocator;
struct OrtKernelContext;

namespace quoin_ort {

struct Tensor {
  Dims dims;
  const void* data = nullptr;
};

class Frame {
 public:
  Frame(const Graph& graph, OrtKernelContext* context, size_t max_threads);

  size_t max_threads() const { return max_threads_; }
  const Tensor& operator[](const Value* value) const { return tensors_[value->index]; }

  // The memory for a step's output: the host's own tensor if the value escapes.
  void* allocate(const Value* value, Dims dims);
  void release(const Value* value) { blocks_[value->index].reset(); }

  // Gives `buffers` a workspace, then sets `op` up and runs it.
  template <typename Setup, typename Buffers>
  void execute(quoin_operator* op, const quoin_plan& plan, Setup setup, Buffers buffers) {
    const Block workspace = borrow(plan.workspace_size);
    buffers.workspace = workspace.get();
    buffers.workspace_size = plan.workspace_size;
    call(setup, op, &buffers);
    run(op);
  }

 private:
  struct Free {
    OrtAllocator* allocator;
    void operator()(void* block) const;
  };
  using Block = std::unique_ptr<void, Free>;

  Block borrow(size_t bytes);
  void run(quoin_operator* op);

  const Graph& graph_;
  OrtKernelContext* context_;
  size_t max_threads_;
  std::unique_ptr<OrtAllocator, void (*)(OrtAllocator*)> allocator_;
  std::vector<Tensor> tensors_;
  std::vector<Block> blocks_;
};

}  // namespace quoin_ort
#endif
