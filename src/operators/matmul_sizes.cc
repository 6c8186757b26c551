#include "operators/matmul_sizes.h"

#include <algorithm>

#include "driver/qp8.h"
#include "operators/matmul_weights.h"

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
  shapes.sizes.weight_matrix_bytes = shapes.has_weights ? dim(shape, 1) * source.row_stride : 0;
  matmul.format = PackedFormat(source.matrix, matmul.gemm.tiles.layout);
  return QUOIN_OK;
}

quoin_status broadcast(const quoin_shape& input, const quoin_shape& weights, MatmulShapes& shapes,
                       quoin_error* error) {
  MatmulSizes& sizes = shapes.sizes;
  quoin_shape& output = shapes.output;
  size_t input_matrices = 1;
  size_t weight_matrices = 1;
  sizes.batch = 1;
  for (size_t axis = 0; axis + 2 < output.rank; ++axis) {
    const size_t left = dim(input, axis + 2);
    const size_t right = dim(weights, axis + 2);
    QUOIN_REQUIRE(left == right || left == 1 || right == 1, error,
                  "input_shape and weight_shape do not broadcast: %zu against %zu", left, right);
    sizes.batch_dims[axis] = output.dims[output.rank - 3 - axis] = left == 1 ? right : left;
    sizes.input_batch_strides[axis] = left == 1 ? 0 : input_matrices;
    sizes.weight_batch_strides[axis] = right == 1 ? 0 : weight_matrices;
    input_matrices *= left;
    weight_matrices *= right;
    sizes.batch *= sizes.batch_dims[axis];
  }
  sizes.rows = dim(input, 1);
  if (weight_matrices == 1) {
    sizes.rows *= sizes.batch;
    sizes.batch = 1;
  }
  return QUOIN_OK;
}

}  // namespace

quoin_status resolve_matmul_sizes(const quoin_matmul_sizes& given, Matmul& matmul,
                                  MatmulShapes& shapes, quoin_error* error) {
  const quoin_shape& input = given.input_shape;
  QUOIN_TRY(check_matrices(input, "input_shape", error));
  quoin_shape weights = {0, {}};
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
  QUOIN_TRY(broadcast(input, weights, shapes, error));

  MatmulSizes& sizes = shapes.sizes;
  sizes.input_row_stride = given.input_row_stride;
  sizes.output_row_stride = given.output_row_stride;
  QUOIN_TRY(
      resolve_rows(input, matmul.input_type, "input_row_stride", sizes.input_row_stride, error));
  QUOIN_TRY(resolve_rows(output, matmul.output_stage.type, "output_row_stride",
                         sizes.output_row_stride, error));
  shapes.input_rows = row_count(input).value();
  if (matmul.input_type == QUOIN_TYPE_QP8) {
    QUOIN_REQUIRE(given.input_row_stride == 0, error, "input_row_stride must be 0 for QP8");
    QUOIN_SUPPORT(qp8_size(matmul.qp8, shapes.input_rows, matrix.k).fits(), error,
                  "input_shape overflows the address space");
  }
  // An input without columns may be NULL, and no offset may be added to that.
  if (matrix.k == 0) sizes.input_row_stride = 0;
  return QUOIN_OK;
}

}  // namespace quoin
