#include "operators/matmul_weights.h"

#include <algorithm>
#include <cstring>

namespace quoin {
namespace {

quoin_status describe_blocks(const quoin_matmul_desc& desc, Data data, Matrix& matrix,
                             quoin_error* error) {
  const quoin_weight_quantization& given = desc.weight_quantization;
  if (desc.weight_type == QUOIN_TYPE_Q4_0) {
    QUOIN_REQUIRE(desc.k % kRunWeights == 0, error, "k is %zu; Q4_0 needs a multiple of 32",
                  desc.k);
    QUOIN_SUPPORT(desc.weight_layout == QUOIN_MATRIX_NK, error,
                  "weight_layout must be NK for Q4_0");
    QUOIN_REQUIRE(given.scale_count == 0 && given.zero_point_count == 0, error,
                  "weight_quantization does not apply to Q4_0, which holds its own scales");
    QUOIN_REQUIRE(desc.block_size == 0 || desc.block_size == kRunWeights, error,
                  "block_size is %u; Q4_0 has blocks of 32", desc.block_size);
    matrix.block_size = kRunWeights;
    matrix.scale_type = QUOIN_TYPE_F16;
    return QUOIN_OK;
  }

  QUOIN_SUPPORT(desc.block_size % kRunWeights == 0, error,
                "block_size is %u; it must be a multiple of 32, or 0", desc.block_size);
  const size_t whole_column = std::max(kRunWeights, round_up(desc.k, kRunWeights));
  matrix.block_size = desc.block_size != 0 ? desc.block_size : whole_column;
  QUOIN_SUPPORT(matrix.block_size <= kLargestBlock, error,
                "block_size gives blocks of %zu weights; the limit is %zu", matrix.block_size,
                kLargestBlock);
  QUOIN_TRY(check_type(desc.scale_type, {QUOIN_TYPE_F32, QUOIN_TYPE_F16}, "scale_type", error));
  matrix.scale_type = desc.scale_type;

  const size_t count = (Size(desc.n) * matrix.blocks()).value();
  QUOIN_REQUIRE(given.scale_count == count || desc.k == 0, error,
                "weight_quantization.scale_count is %zu; it must be n * blocks, %zu",
                given.scale_count, count);
  QUOIN_REQUIRE(given.zero_point_count == 0 || desc.weight_type == QUOIN_TYPE_U4, error,
                "weight_quantization.zero_points do not apply to S4");
  QUOIN_REQUIRE(given.zero_point_count == count || count == 0 ||
                    (given.zero_point_count == 0 && given.zero_points == nullptr),
                error, "weight_quantization.zero_point_count is %zu; it must be n * blocks, %zu",
                given.zero_point_count, count);
  matrix.has_block_zero_points = given.zero_point_count != 0 && count != 0;
  const bool optional = data == Data::kOptional || count == 0;
  QUOIN_TRY(check_pointer(given.scales, optional, type_size(desc.scale_type),
                          "weight_quantization.scales", error));
  return check_pointer(given.zero_points, optional || !matrix.has_block_zero_points, 1,
                       "weight_quantization.zero_points", error);
}

quoin_status resolve_row_stride(const quoin_matmul_desc& desc, WeightSource& source,
                                quoin_error* error) {
  const bool nk = desc.weight_layout == QUOIN_MATRIX_NK;
  size_t length = nk ? desc.k : desc.n;
  size_t stride = desc.weight_row_stride;
  if (desc.weight_type == QUOIN_TYPE_Q4_0) {
    length = length / kRunWeights * kQ4BlockBytes;
  } else if (is_4_bit(desc.weight_type)) {
    if (stride == 0 && nk && desc.block_size != 0)
      stride = round_up<size_t>(length, desc.block_size) / 2;
    length = divide_up<size_t>(length, 2);
  }
  QUOIN_TRY(resolve_stride(stride, length, "weight_row_stride", error));
  const Size bytes = Size(stride) * type_size(desc.weight_type);
  QUOIN_SUPPORT((bytes * (nk ? desc.n : desc.k)).fits(), error,
                "weight_row_stride overflows the address space");
  source.row_stride = bytes.value();
  return QUOIN_OK;
}

quoin_status describe_tensor(const quoin_matmul_desc& desc, Data data, WeightSource& source,
                             quoin_error* error) {
  source.matrix = {desc.weight_type, desc.k, desc.n, 0, QUOIN_TYPE_F32, false};
  source.data = static_cast<const uint8_t*>(desc.weights);
  source.layout = desc.weight_layout;
  source.quantization = desc.weight_quantization;
  if (is_4_bit(desc.weight_type)) {
    QUOIN_TRY(describe_blocks(desc, data, source.matrix, error));
  } else {
    QUOIN_SUPPORT(desc.block_size == 0 && desc.scale_type == QUOIN_TYPE_F32, error,
                  "block_size and scale_type apply to 4-bit weights only");
    QUOIN_TRY(
        check_weight_quantization(desc.weight_quantization, desc.weight_type, desc.n, data, error));
  }
  QUOIN_TRY(resolve_row_stride(desc, source, error));
  return check_pointer(desc.weights, data == Data::kOptional || desc.k == 0 || desc.n == 0,
                       type_size(desc.weight_type), "weights", error);
}

quoin_status describe_blob(const quoin_matmul_desc& desc, DescribedWeights& weights,
                           quoin_error* error) {
  QUOIN_TRY(read_header(desc.packed, desc.packed_size, weights.stored, error));
  const Matrix& matrix = weights.stored.matrix;
  QUOIN_REQUIRE(matrix.type == desc.weight_type && matrix.k == desc.k && matrix.n == desc.n, error,
                "packed holds %s weights with k %zu and n %zu, not what weight_type, k and n say",
                type_name(matrix.type), matrix.k, matrix.n);
  weights.source.matrix = matrix;
  weights.source.data = static_cast<const uint8_t*>(desc.packed);
  weights.source.packed = &weights.stored;
  return QUOIN_OK;
}

// A blob's block scales were checked when it was packed, and reading them would page all of it in.
quoin_status check_scales(const WeightSource& source, quoin_error* error) {
  const Matrix& matrix = source.matrix;
  const bool given = source.quantization.scales != nullptr;
  if (is_8_bit(matrix.type) && (given || source.packed != nullptr)) {
    for (size_t column = 0; column < matrix.n; ++column) {
      QUOIN_REQUIRE(__builtin_isfinite(source.scale(column)), error,
                    "weight_quantization.scales: channel %zu is NaN or Inf", column);
    }
  }
  if (!is_4_bit(matrix.type) || source.packed != nullptr) return QUOIN_OK;
  if (matrix.type == QUOIN_TYPE_Q4_0 ? source.data == nullptr : !given) return QUOIN_OK;
  const size_t blocks = matrix.blocks();
  for (size_t column = 0; column < matrix.n; ++column) {
    for (size_t block = 0; block < blocks; ++block) {
      QUOIN_REQUIRE(
          __builtin_isfinite(read_scale(source.block_scale(column, block), matrix.scale_type)),
          error, "the weights' scales: channel %zu, block %zu is NaN or Inf", column, block);
    }
  }
  return QUOIN_OK;
}

struct Packing {
  Context context;
  Gemm gemm{};
  DescribedWeights weights;
};

quoin_status plan_packing(const quoin_context* context, const quoin_matmul_desc* given, Data data,
                          Packing& packing, quoin_error* error) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  QUOIN_TRY(read_context(context, packing.context, error));
  QUOIN_TRY(read_matmul_desc(given, desc, error));
  QUOIN_TRY(choose_matmul_kernels(desc, packing.context.level, packing.gemm, error));
  return describe_weights(desc, packing.gemm, data, packing.weights, error);
}

}  // namespace

quoin_status read_matmul_desc(const quoin_matmul_desc* given, quoin_matmul_desc& desc,
                              quoin_error* error) {
  return read_struct(given, desc, offsetof(quoin_matmul_desc, weight_row_stride), "desc", error);
}

quoin_status choose_matmul_kernels(const quoin_matmul_desc& desc, const Level& level, Gemm& gemm,
                                   quoin_error* error) {
  QUOIN_TRY(check_type(
      desc.weight_type,
      {QUOIN_TYPE_F32, QUOIN_TYPE_S8, QUOIN_TYPE_U8, QUOIN_TYPE_U4, QUOIN_TYPE_S4, QUOIN_TYPE_Q4_0},
      "weight_type", error));
  QUOIN_REQUIRE(desc.weight_layout <= QUOIN_MATRIX_KN, error,
                "weight_layout is %u, which is not a quoin_matrix_layout", desc.weight_layout);
  const auto dense = select_kernels<GemmKernels>(level);
  gemm = {desc.weight_type == QUOIN_TYPE_F32 ? dense.f32 : dense.int8, dense.row_sums,
          level.l2_bytes, false};
  if (is_4_bit(desc.weight_type)) gemm.tiles = select_kernels<Int4Kernels>(level).int4;
  return QUOIN_OK;
}

quoin_status check_matrix_size(size_t k, size_t n, quoin_error* error) {
  QUOIN_SUPPORT(k <= kMostChannels && n <= kMostChannels, error,
                "k is %zu and n is %zu; the limit of each is %zu", k, n, kMostChannels);
  QUOIN_SUPPORT((Size(k) * n).value() <= kMostWeights, error,
                "k times n is past the limit of %zu weights", kMostWeights);
  return QUOIN_OK;
}

quoin_status describe_weights(const quoin_matmul_desc& desc, const Gemm& gemm, Data data,
                              DescribedWeights& weights, quoin_error* error) {
  QUOIN_TRY(check_matrix_size(desc.k, desc.n, error));
  QUOIN_TRY(desc.packed != nullptr ? describe_blob(desc, weights, error)
                                   : describe_tensor(desc, data, weights.source, error));
  weights.format = PackedFormat(weights.source.matrix, gemm.tiles.layout);
  QUOIN_SUPPORT(weights.format.bytes.fits(), error,
                "the packed weights overflow the address space");
  return check_scales(weights.source, error);
}

}  // namespace quoin

quoin_status quoin_matmul_packed_size(const quoin_context* context, const quoin_matmul_desc* desc,
                                      size_t* size, quoin_error* error) {
  QUOIN_REQUIRE(size != nullptr, error, "size is NULL");
  quoin::Packing packing;
  QUOIN_TRY(plan_packing(context, desc, quoin::Data::kOptional, packing, error));
  *size = packing.weights.format.bytes.value();
  return QUOIN_OK;
}

quoin_status quoin_matmul_pack(const quoin_context* context, const quoin_matmul_desc* desc,
                               void* buffer, size_t size, quoin_error* error) {
  QUOIN_REQUIRE(buffer != nullptr, error, "buffer is NULL");
  quoin::Packing packing;
  QUOIN_TRY(plan_packing(context, desc, quoin::Data::kRequired, packing, error));
  const quoin::DescribedWeights& weights = packing.weights;
  QUOIN_REQUIRE(size >= weights.format.bytes.value(), error,
                "size is %zu; quoin_matmul_packed_size asks for %zu", size,
                weights.format.bytes.value());
  const auto move = quoin::select_kernels<quoin::MoveKernels>(packing.context.level);
  auto* blob = static_cast<uint8_t*>(buffer);
  write_header(weights.format, blob);
  quoin::MatrixPacker{packing.gemm, move, weights.source, weights.format}.pack(blob);
  return QUOIN_OK;
}

quoin_status quoin_matmul_describe_packed(const void* packed, size_t packed_size,
                                          quoin_matmul_desc* desc, quoin_error* error) {
  quoin_matmul_desc described = QUOIN_MATMUL_DESC_INIT;
  QUOIN_TRY(quoin::read_struct(desc, described, QUOIN_THROUGH(quoin_matmul_desc, packed_size),
                               "desc", error));
  quoin::PackedFormat format{};
  QUOIN_TRY(read_header(packed, packed_size, format, error));
  desc->weight_type = format.matrix.type;
  desc->k = format.matrix.k;
  desc->n = format.matrix.n;
  desc->packed = packed;
  desc->packed_size = packed_size;
  return QUOIN_OK;
}
