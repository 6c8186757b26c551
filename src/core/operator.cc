#include "core/operator.h"

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <utility>

namespace quoin {

// The data follows, one alignment further on.
struct SharedBlock {
  std::atomic<size_t> owners;
  Allocator allocator;
  SharedBlock* lender;  // Holds data that this block's operators use too, or is NULL.
};
static_assert(sizeof(SharedBlock) <= kAlignment);

quoin_status allocate_shared(quoin_operator& op, Size bytes, uint8_t*& data, quoin_error* error) {
  void* block = nullptr;
  QUOIN_TRY(op.allocator.allocate(bytes + kAlignment, block, error));
  op.shared = new (block) SharedBlock{{1}, op.allocator, nullptr};
  data = at<uint8_t>(block, kAlignment);
  return QUOIN_OK;
}

void borrow_shared(quoin_operator& op, const quoin_operator& lender) {
  op.shared->lender = lender.shared->lender != nullptr ? lender.shared->lender : lender.shared;
  op.shared->lender->owners.fetch_add(1, std::memory_order_relaxed);
}

void name_kernels(quoin_operator& op, const Level& level, const char* format, ...) {
  size_t used = strlen(level.name);
  memcpy(op.kernels, level.name, used);
  op.kernels[used++] = ' ';
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(op.kernels + used, sizeof op.kernels - used, format, arguments);
  va_end(arguments);
}

namespace {

quoin_status check_handle(const quoin_operator* op, const OperatorType& type, quoin_error* error) {
  QUOIN_REQUIRE(op != nullptr, error, "op is NULL");
  QUOIN_REQUIRE(op->type == &type, error, "op is a %s operator, not %s", op->type->name, type.name);
  return QUOIN_OK;
}

}  // namespace

quoin_status begin_create(quoin_operator** handle, quoin_error* error) {
  QUOIN_REQUIRE(handle != nullptr, error, "op, the address for the new operator, is NULL");
  *handle = nullptr;
  return QUOIN_OK;
}

quoin_status begin_reshape(quoin_operator* op, const OperatorType& type, quoin_error* error) {
  QUOIN_TRY(check_handle(op, type, error));
  op->stage = Stage::kCreated;
  return QUOIN_OK;
}

quoin_status finish_reshape(quoin_operator& op, const quoin_shape& output_shape, size_t threads,
                            Size workspace_bytes, quoin_plan* plan, quoin_error* error) {
  const Size padded = workspace_bytes.value() == 0 ? 0 : workspace_bytes + (kAlignment - 1);
  QUOIN_SUPPORT(padded.fits(), error, "the workspace for these sizes overflows the address space");
  op.threads = threads;
  op.workspace_size = padded.value();
  op.stage = Stage::kReshaped;
  if (plan != nullptr) *plan = {output_shape, padded.value()};
  return QUOIN_OK;
}

quoin_status begin_setup(quoin_operator* op, const OperatorType& type, quoin_error* error) {
  QUOIN_TRY(check_handle(op, type, error));
  if (op->stage == Stage::kCreated) {
    return QUOIN_FAIL(QUOIN_INVALID_STATE, error, "setup needs a successful reshape first");
  }
  op->stage = Stage::kReshaped;
  return QUOIN_OK;
}

quoin_status finish_setup(quoin_operator& op, void* workspace, size_t workspace_size,
                          quoin_error* error) {
  QUOIN_REQUIRE(workspace_size >= op.workspace_size, error,
                "workspace_size is %zu; reshape asked for %zu", workspace_size, op.workspace_size);
  QUOIN_TRY(check_pointer(workspace, op.workspace_size == 0, 1, "workspace", error));
  op.workspace = op.workspace_size == 0 ? nullptr : align_up(workspace);
  op.stage = Stage::kReady;
  return QUOIN_OK;
}

quoin_status check_max_threads(size_t max_threads, quoin_error* error) {
  QUOIN_REQUIRE(max_threads >= 1, error, "max_threads must be at least 1");
  return QUOIN_OK;
}

}  // namespace quoin

quoin_status quoin_run(quoin_operator* op, const quoin_executor* executor, quoin_error* error) {
  QUOIN_REQUIRE(op != nullptr, error, "op is NULL");
  if (op->stage != quoin::Stage::kReady) {
    return QUOIN_FAIL(QUOIN_INVALID_STATE, error, "run needs a successful reshape and setup first");
  }
  quoin_executor host = QUOIN_EXECUTOR_INIT;
  if (executor != nullptr) {
    QUOIN_TRY(quoin::read_struct(executor, host, QUOIN_THROUGH(quoin_executor, width), "executor",
                                 error));
    QUOIN_REQUIRE(host.parallel_for != nullptr, error, "executor.parallel_for is NULL");
    QUOIN_REQUIRE(host.width >= 1, error, "executor.width must be at least 1");
  }
  op->type->run(*op, quoin::Threads(host, std::min(host.width, op->threads)));
  return QUOIN_OK;
}

quoin_status quoin_clone(const quoin_operator* op, quoin_operator** clone, quoin_error* error) {
  QUOIN_REQUIRE(clone != nullptr, error, "clone, the address for the new operator, is NULL");
  *clone = nullptr;
  QUOIN_REQUIRE(op != nullptr, error, "op is NULL");
  void* block = nullptr;
  QUOIN_TRY(op->allocator.allocate(op->size, block, error));
  *clone = static_cast<quoin_operator*>(memcpy(block, op, op->size));
  (*clone)->stage = quoin::Stage::kCreated;
  if (op->shared != nullptr) op->shared->owners.fetch_add(1, std::memory_order_relaxed);
  return QUOIN_OK;
}

void quoin_delete(quoin_operator* op) {
  if (op == nullptr) return;
  const quoin::Allocator allocator = op->allocator;
  quoin::SharedBlock* block = op->shared;
  while (block != nullptr && block->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    const quoin::Allocator own = block->allocator;
    own.release(std::exchange(block, block->lender));
  }
  allocator.release(op);
}

const char* quoin_operator_kernels(const quoin_operator* op) {
  return op != nullptr ? op->kernels : "";
}
