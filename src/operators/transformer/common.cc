#include "operators/transformer/common.h"

#include <algorithm>
#include <cstring>

namespace quoin {

quoin_status read_row_strides(const quoin_shape& shape, const size_t* given, bool written,
                              const char* name, Strides& strides, quoin_error* error) {
  QUOIN_REQUIRE(shape.rank != 0, error, "shape.rank must be at least 1");
  QUOIN_TRY(read_strides(shape, given, sizeof(float), written, name, strides, error));
  QUOIN_SUPPORT(strides.bytes[shape.rank - 1] <= sizeof(float), error,
                "%sstrides[%zu] is %zu; the last axis's stride must be 1", name, shape.rank - 1,
                given[shape.rank - 1]);
  return QUOIN_OK;
}

quoin_status check_broadcast(const quoin_shape& shape, const quoin_shape& onto, const char* name,
                             quoin_error* error) {
  quoin_shape both;
  QUOIN_REQUIRE(shape.rank <= onto.rank && broadcast(shape, onto, both) &&
                    std::equal(onto.dims, onto.dims + onto.rank, both.dims),
                error, "%s does not broadcast to the shape that it applies to", name);
  return QUOIN_OK;
}

quoin_status check_f32(quoin_type type, uint32_t flags, uint32_t offered, quoin_error* error) {
  QUOIN_TRY(check_type(type, {QUOIN_TYPE_F32}, "type", error));
  return check_flags(flags, offered, error);
}

quoin_status check_epsilon(float epsilon, quoin_error* error) {
  QUOIN_REQUIRE(epsilon >= 0 && epsilon < INFINITY, error,
                "epsilon is %g; it must be finite and not negative", double{epsilon});
  return QUOIN_OK;
}

quoin_status check_indices(const int32_t* indices, size_t count, size_t most, const char* name,
                           quoin_error* error) {
  for (size_t i = 0; indices != nullptr && i < count; ++i) {
    QUOIN_REQUIRE(indices[i] >= 0 && static_cast<size_t>(indices[i]) <= most, error,
                  "%s[%zu] is %d; it must be from 0 to %zu", name, i, indices[i], most);
  }
  return QUOIN_OK;
}

quoin_status RowOperator::read_residual(const quoin_shape& shape, const size_t* given,
                                        quoin_error* error) {
  has_residual = shape.rank != 0;
  if (!has_residual) return QUOIN_OK;
  Strides& strides = rows.strides[kResidual];
  QUOIN_TRY(read_row_strides(shape, given, false, "residual_", strides, error));
  QUOIN_TRY(check_broadcast(shape, rows.shape, "residual_shape", error));
  strides = broadcast_strides(strides, shape.rank, rows.shape.rank);
  QUOIN_SUPPORT(shape.dims[shape.rank - 1] == rows.length(), error,
                "residual_shape cannot broadcast along the last axis");
  return QUOIN_OK;
}

quoin_status RowOperator::finish_rows(size_t max_threads, quoin_plan* plan, quoin_error* error) {
  const double cycles = static_cast<double>(element_count(rows.shape).value()) / 2;
  return finish_reshape(*this, rows.shape, useful_threads(max_threads, cycles), 0, plan, error);
}

quoin_status RowOperator::bind_rows(const void* given_input, const void* given_residual,
                                    void* given_output, void* given_sum, quoin_error* error) {
  const bool empty = rows.count() == 0;
  QUOIN_TRY(bind(given_input, empty, "input", input, error));
  QUOIN_TRY(bind(given_residual, empty || !has_residual, "residual", residual, error));
  QUOIN_TRY(bind(given_output, empty, "output", output, error));
  QUOIN_TRY(bind(given_sum, true, "sum", sum, error));
  QUOIN_REQUIRE(residual == nullptr || has_residual, error,
                "residual is given, but residual_shape had rank 0");
  QUOIN_REQUIRE(empty || sum != output, error, "sum and output are the same tensor");
  const float* const tensors[] = {input, residual, output, sum};
  for (const Tensor read : {kInput, kResidual}) {
    for (const Tensor written : {kOutput, kSum}) {
      if (empty || tensors[written] == nullptr || tensors[written] != tensors[read]) continue;
      QUOIN_REQUIRE(memcmp(&rows.strides[read], &rows.strides[written], sizeof(Strides)) == 0,
                    error, "an output that is also an input must have its shape and strides");
    }
  }
  return QUOIN_OK;
}

}  // namespace quoin
