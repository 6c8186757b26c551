// The life cycle that all operators share.
#pragma once

#include <quoin/base.h>

#include <new>
#include <type_traits>

#include "core/arguments.h"
#include "core/init.h"
#include "core/threads.h"

namespace quoin {

struct OperatorType {
  const char* name;
  void (*run)(const quoin_operator& op, const Threads& threads);
};

enum class Stage : uint8_t { kCreated, kReshaped, kReady };

struct SharedBlock;

}  // namespace quoin

// The base of every operator. A clone is a copy of its bytes, so an operator is trivially copyable
// and holds no pointer into itself.
struct quoin_operator {
  const quoin::OperatorType* type;
  quoin::Allocator allocator;
  size_t size;  // Of the derived struct and any arrays after it.
  quoin::SharedBlock* shared;
  quoin::Stage stage;
  size_t threads;
  size_t workspace_size;
  uint8_t* workspace;  // Aligned to kAlignment.
  char kernels[64];
};

namespace quoin {

// Owns an operator until its create has succeeded.
template <class Op>
class NewOperator {
 public:
  NewOperator() = default;
  NewOperator(const NewOperator&) = delete;
  NewOperator& operator=(const NewOperator&) = delete;
  ~NewOperator() { quoin_delete(op_); }

  // Zero-initializes the operator. Each clone gets its own copy of the `own_bytes`.
  quoin_status allocate(const OperatorType& type, const Context& context, quoin_error* error,
                        Size own_bytes = 0) {
    static_assert(std::is_trivially_copyable_v<Op>);
    const Size size = Size(sizeof(Op)).aligned() + own_bytes;
    void* block = nullptr;
    QUOIN_TRY(context.allocator.allocate(size, block, error));
    op_ = new (block) Op();
    op_->type = &type;
    op_->allocator = context.allocator;
    op_->size = size.value();
    return QUOIN_OK;
  }

  Op& operator*() const { return *op_; }
  Op* operator->() const { return op_; }

  quoin_status release(quoin_operator** handle) {
    *handle = op_;
    op_ = nullptr;
    return QUOIN_OK;
  }

 private:
  Op* op_ = nullptr;
};

// Where an operator's own bytes begin, from its address.
template <class Op>
constexpr size_t kOwnBytesOffset = round_up(sizeof(Op), kAlignment);

// Aligned, uninitialized memory that clones share and the last of them frees. Once per operator.
quoin_status allocate_shared(quoin_operator& op, Size bytes, uint8_t*& data, quoin_error* error);

// After that: keeps the memory of `lender` alive for `op`; or, if it borrows too, what it borrows.
void borrow_shared(quoin_operator& op, const quoin_operator& lender);

// Sets the text of quoin_operator_kernels.
[[gnu::format(QUOIN_PRINTF, 3, 4)]] void name_kernels(quoin_operator& op, const Level& level,
                                                      const char* format, ...);

// Each call starts with its begin_ function, and a successful one ends with its finish_ function.
quoin_status begin_create(quoin_operator** handle, quoin_error* error);
quoin_status begin_reshape(quoin_operator* op, const OperatorType& type, quoin_error* error);
quoin_status finish_reshape(quoin_operator& op, const quoin_shape& output_shape, size_t threads,
                            Size workspace_bytes, quoin_plan* plan, quoin_error* error);
quoin_status begin_setup(quoin_operator* op, const OperatorType& type, quoin_error* error);
quoin_status finish_setup(quoin_operator& op, void* workspace, size_t workspace_size,
                          quoin_error* error);

quoin_status check_max_threads(size_t max_threads, quoin_error* error);

}  // namespace quoin
