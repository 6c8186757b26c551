// One call of a fused node, as a Host.
#ifndef QUOIN_ORT_KERNEL_HOST_H
#define QUOIN_ORT_KERNEL_HOST_H

#include <utility>

#include "../host.h"
#include "api.h"

namespace quoin_ort {

class KernelHost final : public Host {
 public:
  KernelHost(OrtKernelContext* context, const OrtMemoryInfo* memory, size_t max_threads)
      : context_(context), memory_(memory) {
    executor_.parallel_for = parallel_for;
    executor_.executor_data = this;
    executor_.width = max_threads;
  }
  KernelHost(const KernelHost&) = delete;
  KernelHost& operator=(const KernelHost&) = delete;

  ~KernelHost() {
    if (borrowed_ != nullptr) allocator_->Free(allocator_, borrowed_);
    if (allocator_ != nullptr) ort->ReleaseAllocator(allocator_);
    if (failure_ != nullptr) ort->ReleaseStatus(failure_);
  }

  HostTensor input(size_t index) override {
    const auto* value = ask<const OrtValue*>(ort->KernelContext_GetInput, context_, index);
    require(value != nullptr, "the host did not give an input");
    HostTensor tensor = {nullptr, 0, ask<const void*>(ort->GetTensorData, value)};
    ONNXTensorElementDataType type{};
    check(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &tensor.dims, &tensor.rank));
    return tensor;
  }

  void* output(size_t index, const Dims& dims) override {
    auto* value =
        ask<OrtValue*>(ort->KernelContext_GetOutput, context_, index, dims.data(), dims.size());
    return ask<void*>(ort->GetTensorMutableData, value);
  }

  // From the session's arena, so that all fused nodes and the host's kernels reuse the same memory.
  void* borrow(size_t bytes) override {
    allocator_ = ask<OrtAllocator*>(ort->KernelContext_GetAllocator, context_, memory_);
    borrowed_ = allocator_->Alloc(allocator_, bytes);
    require(borrowed_ != nullptr, "out of memory");
    return borrowed_;
  }

  const quoin_executor* executor() override { return &executor_; }

  // Throws if the host's pool has failed.
  void finish() { check(std::exchange(failure_, nullptr)); }

 private:
  static void parallel_for(void* data, quoin_task task, void* task_data, size_t count) noexcept {
    KernelHost& self = *static_cast<KernelHost*>(data);
    if (self.failure_ != nullptr) return;
    self.failure_ = ort->KernelContext_ParallelFor(self.context_, task, count, 0, task_data);
  }

  OrtKernelContext* context_;
  const OrtMemoryInfo* memory_;
  quoin_executor executor_ = QUOIN_EXECUTOR_INIT;
  OrtAllocator* allocator_ = nullptr;
  void* borrowed_ = nullptr;
  OrtStatus* failure_ = nullptr;
};

}  // namespace quoin_ort
#endif
