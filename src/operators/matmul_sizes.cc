#include "operators/matmul_sizes.h"

#include <algorithm>

#include "driver/qp8.h"
#include "operators/matmul_weights.h"
#include "operators/strides.h"

namespace quoin {
namespace {

// Axes count from the innermost, and those past the rank have size 1.
size_t dim(const quoin_shape& shape, size_t axis) {
  return axis < shape.rank ? shape.dims[shape.rank - 1 - axis] : 1;
}

Size row_count(quoin_shape shape) {
  --shape.rank;
  return element_count(shape);
}

quoin_status check_matrices(const quoin_shape& shape, const char* name, quoin_error* error) {
  QUOIN_TRY(check_rank(shape, name, error));
  QUOIN_REQUIRE(shape.rank >= 2, error, "%s.rank is %zu; it must be at least 2", name, shape.rank);
  return QUOIN_OK;
}

// Turns a stride of elements into bytes.
quoin_status resolve_rows(const quoin_shape& shape, quoin_type type, const char* name,
                          size_t& stride, quoin_error* error) {
  QUOIN_TRY(resolve_stride(stride, dim(shape, 0), name, error));
  const Size bytes = Size(stride) * type_size(type);
  const Size rows = row_count(shape);
  QUOIN_SUPPORT(bytes.fits() && (rows * std::max(bytes.value(), sizeof(quoin_quantization))).fits(),
                error, "the shape and %s overflow the address space", name);
  stride = bytes.value();
  return QUOIN_OK;
}

quoin_status resolve_weights(const quoin_matmul_sizes& given, Matmul& matmul, MatmulShapes& shapes,
                             quoin_error* error) {
  const quoin_shape& shape = given.weight_shape;
  QUOIN_TRY(check_matrices(shape, "weight_shape", error));
  WeightSource& source = matmul.source;
  const bool nk = source.rows_are_columns;
  source.matrix.k = dim(shape, nk ? 0 : 1);
  source.matrix.n = dim(shape, nk ? 1 : 0);
  QUOIN_TRY(check_matrix_size(source.matrix.k, source.matrix.n, error));
  source.row_stride = given.weight_row_stride;
  QUOIN_TRY(resolve_rows(shape, source.matrix.format->type, "weight_row_stride", source.row_stride,
                         error));
  shapes.has_weights = element_count(shape).value() != 0;
  matmul.format = PackedFormat(source.matrix, matmul.gemm.tiles.layout);
  return QUOIN_OK;
}

// One of the three tensors, with the strides of all its axes.
struct Operand {
  const quoin_shape& shape;
  size_t given[QUOIN_MAX_RANK] = {};
  Strides strides = {};

  quoin_status resolve(const size_t* batch_strides, size_t row_stride, quoin_type type,
                       bool written, const char* name, quoin_error* error) {
    std::copy_n(batch_strides, shape.rank - 2, given);
    given[shape.rank - 2] = row_stride;
    return read_strides(shape, given, type_size(type), written, name, strides, error);
  }
  size_t stride(size_t axis) const {
    return axis < shape.rank ? strides.bytes[shape.rank - 1 - axis] : 0;
  }
};

quoin_status broadcast_batch(const quoin_shape& input, const quoin_shape& weights,
                             quoin_shape& output, quoin_error* error) {
  for (size_t axis = 2; axis < output.rank; ++axis) {
    const size_t left = dim(input, axis);
    const size_t right = dim(weights, axis);
    QUOIN_REQUIRE(left == right || left == 1 || right == 1, error,
                  "input_shape and weight_shape do not broadcast: %zu against %zu", left, right);
    output.dims[output.rank - 1 - axis] = left == 1 ? right : left;
  }
  return QUOIN_OK;
}

// The inner axes that only add rows for the same weights become part of one tall matrix.
void list_axes(const Operand& input, const Operand& weights, const Operand& output,
               MatmulSizes& sizes) {
  size_t input_rows = sizes.rows = dim(input.shape, 1);
  sizes.batch = 1;
  MatmulSizes::Axis* next = sizes.axes;
  for (size_t i = 2; i < output.shape.rank; input_rows *= dim(input.shape, i++)) {
    const MatmulSizes::Axis axis = {dim(output.shape, i), dim(input.shape, i) == 1 ? 0 : input_rows,
                                    input.stride(i), weights.stride(i), output.stride(i)};
    if (axis.size == 1) continue;
    const bool may_merge = next == sizes.axes && dim(weights.shape, i) == 1;
    if (may_merge && sizes.rows == 1) {
      sizes.input_row_stride = axis.input_stride;
      sizes.output_row_stride = axis.output_stride;
    }
    if (may_merge && axis.input_stride == sizes.rows * sizes.input_row_stride &&
        axis.output_stride == sizes.rows * sizes.output_row_stride) {
      sizes.rows *= axis.size;
    } else {
      sizes.batch *= axis.size;
      *next++ = axis;
    }
  }
}

}  // namespace

quoin_status resolve_matmul_sizes(const quoin_matmul_sizes& given, MatmulJob& job,
                                  MatmulShapes& shapes, quoin_error* error) {
  Matmul& matmul = job.matmul;
  const quoin_shape& input = given.input_shape;
  QUOIN_TRY(check_matrices(input, "input_shape", error));
  quoin_shape weights = {2, {}};
  if (matmul.weights_at_setup) {
    QUOIN_TRY(resolve_weights(given, matmul, shapes, error));
    weights = given.weight_shape;
  }
  const Matrix& matrix = matmul.format.matrix;
  QUOIN_REQUIRE(dim(input, 0) == matrix.k, error,
                "input_shape ends in %zu, but the weights' k is %zu", dim(input, 0), matrix.k);

  quoin_shape& output = shapes.output;
  output = {std::max(input.rank, weights.rank), {}};
  output.dims[output.rank - 2] = dim(input, 1);
  output.dims[output.rank - 1] = matrix.n;
  QUOIN_TRY(broadcast_batch(input, weights, output, error));

  MatmulSizes& sizes = job.sizes;
  sizes.input_row_stride = given.input_row_stride;
  sizes.output_row_stride = given.output_row_stride;
  QUOIN_TRY(
      resolve_rows(input, matmul.input_type, "input_row_stride", sizes.input_row_stride, error));
  QUOIN_TRY(resolve_rows(output, matmul.chain.output_type, "output_row_stride",
                         sizes.output_row_stride, error));
  shapes.input_rows = row_count(input).value();
  if (matmul.input_type == QUOIN_TYPE_QP8) {
    const size_t* strides = given.input_batch_strides;
    QUOIN_REQUIRE(
        given.input_row_stride == 0 && std::all_of(strides, strides + input.rank - 2,
                                                   [](size_t stride) { return stride == 0; }),
        error, "input_row_stride and input_batch_strides must be 0 for QP8");
    QUOIN_SUPPORT(qp8_size(matmul.qp8, shapes.input_rows, matrix.k).fits(), error,
                  "input_shape overflows the address space");
  }
  // An input without columns may be NULL, and no offset may be added to that.
  if (matrix.k == 0) sizes.input_row_stride = 0;

  Operand a = {input};
  Operand w = {weights};
  Operand out = {output};
  QUOIN_TRY(a.resolve(given.input_batch_strides, given.input_row_stride, matmul.input_type, false,
                      "input_batch_", error));
  QUOIN_TRY(w.resolve(given.weight_batch_strides, given.weight_row_stride, matrix.format->type,
                      false, "weight_batch_", error));
  QUOIN_TRY(out.resolve(given.output_batch_strides, given.output_row_stride,
                        matmul.chain.output_type, true, "output_batch_", error));
  std::copy_n(out.given, QUOIN_MAX_RANK, shapes.output_strides);
  list_axes(a, w, out, sizes);
  return QUOIN_OK;
}

}  // namespace quoin
