#include "graph/plan/task.h"

namespace quoin::graph {

void* Frame::address_of(const Origin& tensor) const {
  if (!tensor) return nullptr;
  if (uses_callers != nullptr && is_callers[tensor.storage] != 0) *uses_callers = true;
  char* block = blocks[tensor.storage];
  if (tensor.offset != 0) block += tensor.offset * static_cast<int64_t>(size_of(tensor.type));
  return block;
}

void Frame::run(quoin_operator* op) const { call(quoin_run, op, executor); }

void Frame::parallel_for(quoin_task task, void* data, size_t count) const {
  if (executor != nullptr && executor->width > 1) {
    return executor->parallel_for(executor->executor_data, task, data, count);
  }
  for (size_t i = 0; i < count; ++i) task(data, i);
}

void Task::renew(Frame frame) const {
  bool uses_callers = false;
  frame.uses_callers = &uses_callers;
  body_(frame);
  if (!uses_callers) done_in_ = frame.layout;
}

}  // namespace quoin::graph
