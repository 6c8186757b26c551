// What attention, softmax, the norms and rotary embedding share: f32 tensors, and no weights.
#pragma once

#include "core/define_operator.h"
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

// The type is F32, and the flags are among those `offered`.
quoin_status check_f32(quoin_type type, uint32_t flags, uint32_t offered, quoin_error* error);

quoin_status check_epsilon(float epsilon, quoin_error* error);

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

}  // namespace quoin
