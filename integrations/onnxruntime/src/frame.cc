#include "frame.h"

#include <onnxruntime_cxx_api.h>

#include <algorithm>

namespace quoin_ort {
namespace {

// The session's arena, so that all fused nodes and the host's kernels reuse the same memory.
OrtAllocator* host_allocator(OrtKernelContext* context) {
  const auto cpu = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  return Ort::KernelContext(context).GetAllocator(*cpu).release();
}

struct HostPool {
  OrtKernelContext* context;
  Ort::Status failure;
};

void parallel_for(void* data, quoin_task task, void* task_data, size_t count) noexcept {
  HostPool& pool = *static_cast<HostPool*>(data);
  if (!pool.failure.IsOK()) return;
  pool.failure =
      Ort::Status(Ort::GetApi().KernelContext_ParallelFor(pool.context, task, count, 0, task_data));
}

}  // namespace

Frame::Frame(const Graph& graph, OrtKernelContext* context, size_t max_threads)
    : graph_(graph),
      context_(context),
      max_threads_(max_threads),
      allocator_(host_allocator(context), Ort::GetApi().ReleaseAllocator),
      tensors_(graph.values.size()),
      blocks_(graph.values.size()) {
  for (const Value& value : graph.values) {
    if (value.constant) tensors_[value.index] = {value.dims, value.data};
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Ort::ConstValue input = Ort::KernelContext(context).GetInput(i);
    tensors_[graph.inputs[i]->index] = {input.GetTensorTypeAndShapeInfo().GetShape(),
                                        input.GetTensorRawData()};
  }
}

void* Frame::allocate(const Value* value, Dims dims) {
  void* data = nullptr;
  if (value->escapes) {
    const auto& outputs = graph_.outputs;
    const size_t position = std::find(outputs.begin(), outputs.end(), value) - outputs.begin();
    data = Ort::KernelContext(context_).GetOutput(position, dims).GetTensorMutableRawData();
  } else {
    blocks_[value->index] = borrow(product(dims) * size_of(value->type));
    data = blocks_[value->index].get();
  }
  tensors_[value->index] = {std::move(dims), data};
  return data;
}

void Frame::Free::operator()(void* block) const { allocator->Free(allocator, block); }

Frame::Block Frame::borrow(size_t bytes) {
  if (bytes == 0) return {};
  Block block(allocator_->Alloc(allocator_.get(), bytes), Free{allocator_.get()});
  require(block != nullptr, "out of memory");
  return block;
}

void Frame::run(quoin_operator* op) {
  HostPool pool{context_, {}};
  quoin_executor executor = QUOIN_EXECUTOR_INIT;
  executor.parallel_for = parallel_for;
  executor.executor_data = &pool;
  executor.width = max_threads_;
  call(quoin_run, op, &executor);
  Ort::ThrowOnError(pool.failure);
}

}  // namespace quoin_ort
