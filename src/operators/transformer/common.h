// What attention, softmax, the norms and rotary embedding share: f32 tensors, and no weights.
#pragma once

#include "core/init.h"
#include "core/operator.h"
#include "driver/transformer/rows.h"
#include "operators/strides.h"
#include "ukernels/transformer/types.h"

namespace quoin {

// As read_strides, for a tensor of rank 1 or more whose last axis must have the stride 1.
quoin_status read_row_strides(const quoin_shape& shape, const size_t* given, bool written,
                              const char* name, Strides& strides, quoin_error* error);

quoin_status check_broadcast(const quoin_shape& shape, const quoin_shape& onto, const char* name,
                             quoin_error* error);

// Checks a tensor's pointer, which may be NULL if `optional`, and keeps it.
template <class Void, class Element>
quoin_status bind(Void* given, bool optional, const char* name, Element*& tensor,
                  quoin_error* error) {
  tensor = static_cast<Element*>(given);
  return check_pointer(given, optional, sizeof(Element), name, error);
}

// Names the first entry that is not from 0 to `most`. NULL passes.
quoin_status check_indices(const int32_t* indices, size_t count, size_t most, const char* name,
                           quoin_error* error);

// An operator on the rows of an input, to which a residual may be added.
struct RowOperator : quoin_operator {
  enum Tensor { kInput, kResidual, kOutput, kSum };

  template <class Sizes>
  quoin_status read_rows(const Sizes& sizes, quoin_error* error) {
    rows = {sizes.shape, {}};
    QUOIN_TRY(read_row(kInput, sizes.input_strides, "input_", error));
    return read_row(kOutput, sizes.output_strides, "output_", error);
  }
  quoin_status read_row(Tensor tensor, const size_t* given, const char* name, quoin_error* error) {
    return read_row_strides(rows.shape, given, tensor >= kOutput, name, rows.strides[tensor],
                            error);
  }
  // A rank of 0 stands for none.
  quoin_status read_residual(const quoin_shape& shape, const size_t* given, quoin_error* error);
  quoin_status finish_rows(size_t max_threads, quoin_plan* plan, quoin_error* error);
  // Only the sum is optional.
  quoin_status bind_rows(const void* given_input, const void* given_residual, void* given_output,
                         void* given_sum, quoin_error* error);

  Rows rows;
  bool has_residual;
  const float *input, *residual;
  float *output, *sum;
};

template <class Op, class Desc>
quoin_status check_f32(const quoin_context* given_context, const Desc* given, Context& context,
                       Desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  QUOIN_TRY(read_struct(given, desc, sizeof(size_t), "desc", error));
  QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_F32}, "type", error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  return Op::check(desc, error);
}

}  // namespace quoin

// Defines an operator's C functions, which read the caller's structs and hand them to Op's check,
// create, reshape and setup. `sizes` must reach `last_size`, and `buffers` its `output`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define QUOIN_DEFINE_F32_OPERATOR(Op, name, NAME, last_size)                                       \
  QUOIN_DEFINE_INIT(quoin_##name##_desc, desc, QUOIN_##NAME##_DESC_INIT)                           \
  QUOIN_DEFINE_INIT(quoin_##name##_sizes, sizes, QUOIN_##NAME##_SIZES_INIT)                        \
  QUOIN_DEFINE_INIT(quoin_##name##_buffers, buffers, QUOIN_##NAME##_BUFFERS_INIT)                  \
  static constexpr quoin::OperatorType kType = {#name, Op::run};                                   \
  quoin_status quoin_##name##_check(const quoin_context* context, const quoin_##name##_desc* desc, \
                                    quoin_error* error) {                                          \
    quoin::Context chosen;                                                                         \
    quoin_##name##_desc given = QUOIN_##NAME##_DESC_INIT;                                          \
    return quoin::check_f32<Op>(context, desc, chosen, given, error);                              \
  }                                                                                                \
  quoin_status quoin_##name##_create(const quoin_context* context,                                 \
                                     const quoin_##name##_desc* desc, quoin_operator** op,         \
                                     quoin_error* error) {                                         \
    QUOIN_TRY(quoin::begin_create(op, error));                                                     \
    quoin::Context chosen;                                                                         \
    quoin_##name##_desc given = QUOIN_##NAME##_DESC_INIT;                                          \
    QUOIN_TRY(quoin::check_f32<Op>(context, desc, chosen, given, error));                          \
    quoin::NewOperator<Op> made;                                                                   \
    QUOIN_TRY(made.allocate(kType, chosen, error));                                                \
    made->create(given, chosen.level);                                                             \
    return made.release(op);                                                                       \
  }                                                                                                \
  quoin_status quoin_##name##_reshape(quoin_operator* op, const quoin_##name##_sizes* sizes,       \
                                      quoin_plan* plan, quoin_error* error) {                      \
    QUOIN_TRY(quoin::begin_reshape(op, kType, error));                                             \
    quoin_##name##_sizes given = QUOIN_##NAME##_SIZES_INIT;                                        \
    constexpr size_t kLeast = QUOIN_THROUGH(quoin_##name##_sizes, last_size);                      \
    QUOIN_TRY(quoin::read_struct(sizes, given, kLeast, "sizes", error));                           \
    QUOIN_TRY(quoin::check_max_threads(given.max_threads, error));                                 \
    return static_cast<Op*>(op)->reshape(given, plan, error);                                      \
  }                                                                                                \
  quoin_status quoin_##name##_setup(quoin_operator* op, const quoin_##name##_buffers* buffers,     \
                                    quoin_error* error) {                                          \
    QUOIN_TRY(quoin::begin_setup(op, kType, error));                                               \
    quoin_##name##_buffers given = QUOIN_##NAME##_BUFFERS_INIT;                                    \
    constexpr size_t kLeast = QUOIN_THROUGH(quoin_##name##_buffers, output);                       \
    QUOIN_TRY(quoin::read_struct(buffers, given, kLeast, "buffers", error));                       \
    QUOIN_TRY(static_cast<Op*>(op)->setup(given, error));                                          \
    return quoin::finish_setup(*op, given.workspace, given.workspace_size, error);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
