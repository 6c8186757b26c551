#include "operators/matmul_weights.h"

#include <algorithm>
#include <cstring>

#include "driver/matmul/gguf.h"
#include "ukernels/check.h"

namespace quoin {
namespace {

quoin_status describe_own_blocks(const quoin_matmul_desc& desc, Matrix& matrix,
                                 quoin_error* error) {
  const quoin_weight_quantization& given = desc.weight_quantization;
  const char* name = type_name(desc.weight_type);
  const size_t block = matrix.format->own.weights;
  QUOIN_REQUIRE(desc.k % block == 0, error, "k is %zu; %s needs a multiple of %zu", desc.k, name,
                block);
  QUOIN_SUPPORT(desc.weight_layout == QUOIN_MATRIX_NK, error, "weight_layout must be NK for %s",
                name);
  QUOIN_REQUIRE(given.scale_count == 0 && given.zero_point_count == 0, error,
                "weight_quantization does not apply to %s, which holds its own scales", name);
  QUOIN_REQUIRE(desc.block_size == 0 || desc.block_size == block, error,
                "block_size is %u; %s has blocks of %zu", desc.block_size, name, block);
  matrix.block_size = block;
  matrix.scale_type = QUOIN_TYPE_F16;
  return QUOIN_OK;
}

quoin_status describe_blocks(const quoin_matmul_desc& desc, Data data, WeightSource& source,
                             quoin_error* error) {
  const quoin_weight_quantization& given = desc.weight_quantization;
  Matrix& matrix = source.matrix;
  QUOIN_SUPPORT(desc.block_size % kStepWeights == 0, error,
                "block_size is %u; it must be a multiple of 32, or 0", desc.block_size);
  const size_t whole_column = std::max(kStepWeights, round_up(desc.k, kStepWeights));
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
  QUOIN_REQUIRE(given.zero_point_count == 0 || matrix.format->takes_zero_points, error,
                "weight_quantization.zero_points do not apply to %s", type_name(desc.weight_type));
  QUOIN_REQUIRE(given.zero_point_count == count || count == 0 ||
                    (given.zero_point_count == 0 && given.zero_points == nullptr),
                error, "weight_quantization.zero_point_count is %zu; it must be n * blocks, %zu",
                given.zero_point_count, count);
  matrix.has_block_zero_points = given.zero_point_count != 0 && count != 0;
  source.scales = {static_cast<const uint8_t*>(given.scales),
                   matrix.blocks() * type_size(desc.scale_type)};
  if (matrix.has_block_zero_points) {
    source.zero_points = {static_cast<const uint8_t*>(given.zero_points),
                          divide_up<size_t>(matrix.blocks() * matrix.format->bits, 8)};
  }
  const bool optional = data == Data::kOptional || count == 0;
  QUOIN_TRY(check_pointer(given.scales, optional, type_size(desc.scale_type),
                          "weight_quantization.scales", error));
  return check_pointer(given.zero_points, optional || !matrix.has_block_zero_points, 1,
                       "weight_quantization.zero_points", error);
}

quoin_status resolve_row_stride(const quoin_matmul_desc& desc, WeightSource& source,
                                quoin_error* error) {
  const WeightFormat& format = *source.matrix.format;
  const bool nk = source.rows_are_columns;
  size_t length = nk ? desc.k : desc.n;
  size_t stride = desc.weight_row_stride;
  if (format.own.weights != 0) {
    length = length / format.own.weights * format.own.bytes;
  } else if (format.family == Family::kBlockwise) {
    if (stride == 0 && nk && desc.block_size != 0) {
      stride = round_up<size_t>(length, desc.block_size) * format.bits / 8;
    }
    length = divide_up<size_t>(length * format.bits, 8);
  }
  QUOIN_TRY(resolve_stride(stride, length, "weight_row_stride", error));
  const Size bytes = Size(stride) * format.element_bytes();
  QUOIN_SUPPORT((bytes * (nk ? desc.n : desc.k)).fits(), error,
                "weight_row_stride overflows the address space");
  source.row_stride = bytes.value();
  return QUOIN_OK;
}

quoin_status describe_tensor(const quoin_matmul_desc& desc, Data data, WeightSource& source,
                             quoin_error* error) {
  Matrix& matrix = source.matrix;
  matrix.k = desc.k;
  matrix.n = desc.n;
  source.data = static_cast<const uint8_t*>(desc.weights);
  if (matrix.format->own.weights != 0) {
    QUOIN_TRY(describe_own_blocks(desc, matrix, error));
  } else if (matrix.family() == Family::kBlockwise) {
    QUOIN_TRY(describe_blocks(desc, data, source, error));
  } else {
    QUOIN_SUPPORT(desc.block_size == 0 && desc.scale_type == QUOIN_TYPE_F32, error,
                  "block_size and scale_type apply to blockwise weights only");
    QUOIN_TRY(describe_columns(desc.weight_quantization, data, source, error));
  }
  QUOIN_TRY(resolve_row_stride(desc, source, error));
  return check_pointer(desc.weights, data == Data::kOptional || desc.k == 0 || desc.n == 0,
                       matrix.format->element_bytes(), "weights", error);
}

quoin_status describe_blob(const quoin_matmul_desc& desc, DescribedWeights& weights,
                           quoin_error* error) {
  QUOIN_TRY(read_header(desc.packed, desc.packed_size, weights.stored, error));
  const Matrix& matrix = weights.stored.matrix;
  QUOIN_REQUIRE(matrix.format->type == desc.weight_type && matrix.k == desc.k && matrix.n == desc.n,
                error,
                "packed holds %s weights with k %zu and n %zu, not what weight_type, k and n say",
                type_name(matrix.format->type), matrix.k, matrix.n);
  weights.source.matrix = matrix;
  weights.source.data = static_cast<const uint8_t*>(desc.packed);
  weights.source.packed = &weights.stored;
  return QUOIN_OK;
}

// A blob's block scales were checked when it was packed, and reading them would page all of it in.
quoin_status check_scales(const WeightSource& source, quoin_error* error) {
  const Matrix& matrix = source.matrix;
  for (size_t column = 0; matrix.family() == Family::kInteger && column < matrix.n; ++column) {
    QUOIN_REQUIRE(__builtin_isfinite(source.scale(column)), error,
                  "weight_quantization.scales: channel %zu is NaN or Inf", column);
  }
  if (!matrix.format->has_blocks() || source.packed != nullptr) return QUOIN_OK;
  const OwnBlock own = matrix.format->own;
  const bool is_own = own.weights != 0;
  const ColumnValues scales = is_own ? ColumnValues{source.data, source.row_stride} : source.scales;
  if (scales.data == nullptr) return QUOIN_OK;
  // Each scale is read with what follows it, which in GGUF may be a second scale.
  const size_t size = is_own ? 2U * own.f16_scales : type_size(matrix.scale_type);
  const size_t stride = is_own ? own.bytes : size;
  const uint32_t exponents = matrix.scale_type == QUOIN_TYPE_F16 ? 0x7C007C00 : 0x7F800000;
  const uint32_t units = exponents & ~(exponents << 1);
  const size_t blocks = matrix.blocks();
  for (size_t column = 0; size != 0 && column < matrix.n; ++column) {
    const uint8_t* row = scales.of(column) + own.head_offset;
    for (size_t block = 0; block < blocks; ++block) {
      // Only the largest exponent carries out of its field.
      const uint32_t raised = (read_scale_bits(row + block * stride, size) & exponents) + units;
      QUOIN_REQUIRE((raised & ~exponents) == 0, error,
                    "the weights' scales: channel %zu, block %zu is NaN or Inf", column, block);
    }
  }
  return QUOIN_OK;
}

struct Packing {
  Context context;
  Matmul matmul{};
  DescribedWeights weights;
};

quoin_status plan_packing(const quoin_context* context, const quoin_matmul_desc* given, Data data,
                          Packing& packing, quoin_error* error) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  QUOIN_TRY(read_context(context, packing.context, error));
  QUOIN_TRY(read_matmul_desc(given, desc, error));
  QUOIN_TRY(describe_format(desc, packing.weights, error));
  return describe_weights(desc, packing.context.level, data, packing.weights, packing.matmul,
                          error);
}

}  // namespace

quoin_status read_matmul_desc(const quoin_matmul_desc* given, quoin_matmul_desc& desc,
                              quoin_error* error) {
  return read_struct(given, desc, offsetof(quoin_matmul_desc, weight_row_stride), "desc", error);
}

quoin_status describe_format(const quoin_matmul_desc& desc, DescribedWeights& weights,
                             quoin_error* error) {
  const bool at_setup = (desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0;
  const WeightFormat* format =
      find_weight_format(desc.weight_type, desc.block_size != 0 && !at_setup);
  if (format == nullptr) return check_type(desc.weight_type, {}, "weight_type", error);
  QUOIN_REQUIRE(desc.weight_layout <= QUOIN_MATRIX_KN, error,
                "weight_layout is %u, which is not a quoin_matrix_layout", desc.weight_layout);
  weights.source.matrix = {format, 0, 0, 0, QUOIN_TYPE_F32, false};
  weights.source.rows_are_columns = desc.weight_layout == QUOIN_MATRIX_NK;
  if (desc.packed == nullptr) return QUOIN_OK;
  QUOIN_TRY(check_matrix_size(desc.k, desc.n, error));
  return describe_blob(desc, weights, error);
}

PanelLayout choose_kernels(const Matrix& matrix, const Level& level, Matmul& matmul) {
  matmul.gemm = dense_gemm(level, matrix.family() == Family::kFloat);
  if (matrix.format->type == QUOIN_TYPE_F16) matmul.half = select_kernels<HalfKernels>(level);
  if (!matrix.format->has_blocks()) return matmul.gemm.tiles.layout;
  const auto use = [&](const StagedTiles& staged) {
    matmul.stage_steps = staged.stage;
    matmul.step_bytes = staged.step_bytes;
    matmul.blockwise = staged.tiles;
  };
  if (matrix.family() == Family::kGguf) {
    use(select_kernels<GgufKernels>(level).tiles_for(matrix.format->type));
    return matmul.gemm.tiles.layout = matmul.blockwise.layout;
  }
  const auto by_row = select_kernels<ByRowKernels>(level);
  matmul.gemm.tiles.input = by_row.input;
  matmul.blockwise = by_row.tiles[matrix.has_block_zero_points ? 1 : 0];
  const size_t index = matrix.format->bits / 8;
  if (matmul.activations == Activations::kByBlock) {
    use(select_kernels<ByBlockKernels>(level).of_bits[index]);
  } else if (matmul.activations == Activations::kFloat) {
    use(select_kernels<FloatBlockKernels>(level).of_bits[index]);
  }
  QUOIN_CHECK(matmul.blockwise.layout.k_group == by_row.tiles[0].layout.k_group);
  return matmul.gemm.tiles.layout = matmul.blockwise.layout;
}

quoin_status describe_columns(const quoin_weight_quantization& given, Data data,
                              WeightSource& source, quoin_error* error) {
  QUOIN_REQUIRE(source.matrix.format->type != QUOIN_TYPE_F16 ||
                    (given.scale_count == 0 && given.zero_point_count == 0),
                error, "weight_quantization does not apply to F16 weights");
  QUOIN_TRY(
      check_weight_quantization(given, source.matrix.format->type, source.matrix.n, data, error));
  const auto values = [](const void* array, size_t count, size_t size) {
    return ColumnValues{count != 0 ? static_cast<const uint8_t*>(array) : nullptr,
                        count > 1 ? size : 0};
  };
  source.scales = values(given.scales, given.scale_count, 4);
  source.zero_points = values(given.zero_points, given.zero_point_count, 1);
  return QUOIN_OK;
}

quoin_status check_matrix_size(size_t k, size_t n, quoin_error* error) {
  QUOIN_SUPPORT(k <= kMostChannels && n <= kMostChannels, error,
                "k is %zu and n is %zu; the limit of each is %zu", k, n, kMostChannels);
  QUOIN_SUPPORT((Size(k) * n).value() <= kMostWeights, error,
                "k times n is past the limit of %zu weights", kMostWeights);
  return QUOIN_OK;
}

quoin_status describe_weights(const quoin_matmul_desc& desc, const Level& level, Data data,
                              DescribedWeights& weights, Matmul& matmul, quoin_error* error) {
  QUOIN_TRY(check_matrix_size(desc.k, desc.n, error));
  if (desc.packed == nullptr) QUOIN_TRY(describe_tensor(desc, data, weights.source, error));
  const Matrix& matrix = weights.source.matrix;
  matmul.format = PackedFormat(matrix, choose_kernels(matrix, level, matmul));
  QUOIN_SUPPORT(matmul.format.bytes.fits(), error, "the packed weights overflow the address space");
  return check_scales(weights.source, error);
}

}  // namespace quoin

quoin_status quoin_matmul_packed_size(const quoin_context* context, const quoin_matmul_desc* desc,
                                      size_t* size, quoin_error* error) {
  QUOIN_REQUIRE(size != nullptr, error, "size is NULL");
  quoin::Packing packing;
  QUOIN_TRY(plan_packing(context, desc, quoin::Data::kOptional, packing, error));
  *size = packing.matmul.format.bytes.value();
  return QUOIN_OK;
}

quoin_status quoin_matmul_pack(const quoin_context* context, const quoin_matmul_desc* desc,
                               void* buffer, size_t size, quoin_error* error) {
  QUOIN_REQUIRE(buffer != nullptr, error, "buffer is NULL");
  quoin::Packing packing;
  QUOIN_TRY(plan_packing(context, desc, quoin::Data::kRequired, packing, error));
  const quoin::PackedFormat& format = packing.matmul.format;
  QUOIN_REQUIRE(size >= format.bytes.value(), error,
                "size is %zu; quoin_matmul_packed_size asks for %zu", size, format.bytes.value());
  const auto move = quoin::select_kernels<quoin::MoveKernels>(packing.context.level);
  auto* blob = static_cast<uint8_t*>(buffer);
  const quoin::DescribedWeights& weights = packing.weights;
  // A new checksum must not vouch for old damage.
  if (weights.source.packed != nullptr) {
    QUOIN_TRY(verify_payload(weights.stored, weights.source.data, error));
  }
  quoin::MatrixPacker{packing.matmul.gemm, move, weights.source, format}.pack(blob);
  write_header(format, blob);
  return QUOIN_OK;
}

quoin_status quoin_matmul_describe_packed(const void* packed, size_t packed_size,
                                          quoin_matmul_desc* desc, quoin_error* error) {
  quoin_matmul_desc described = QUOIN_MATMUL_DESC_INIT;
  QUOIN_TRY(quoin::read_struct(desc, described, QUOIN_THROUGH(quoin_matmul_desc, packed_size),
                               "desc", error));
  quoin::PackedFormat format{};
  QUOIN_TRY(read_header(packed, packed_size, format, error));
  desc->weight_type = format.matrix.format->type;
  desc->k = format.matrix.k;
  desc->n = format.matrix.n;
  desc->packed = packed;
  desc->packed_size = packed_size;
  return QUOIN_OK;
}

quoin_status quoin_matmul_unpack(const void* packed, size_t packed_size, void* weights, size_t size,
                                 quoin_error* error) {
  quoin::Context context;
  QUOIN_TRY(read_context(nullptr, context, error));
  quoin::PackedFormat format{};
  QUOIN_TRY(read_header(packed, packed_size, format, error));
  const quoin::Matrix& matrix = format.matrix;
  const quoin::OwnBlock own = matrix.format->own;
  QUOIN_SUPPORT(own.weights != 0, error, "packed holds %s weights, which are not blocks of GGUF",
                quoin::type_name(matrix.format->type));
  const size_t bytes = (quoin::Size(matrix.blocks() * own.bytes) * matrix.n).value();
  QUOIN_REQUIRE(size >= bytes, error, "size is %zu; the weights take %zu", size, bytes);
  QUOIN_TRY(quoin::check_pointer(weights, bytes == 0, 1, "weights", error));
  const auto* blob = static_cast<const uint8_t*>(packed);
  QUOIN_TRY(verify_payload(format, blob, error));
  unpack_gguf(quoin::select_kernels<quoin::MoveKernels>(context.level),
              {matrix, blob, &format, true, 0, {}, {}}, static_cast<uint8_t*>(weights));
  return QUOIN_OK;
}

quoin_status quoin_matmul_verify_packed(const void* packed, size_t packed_size,
                                        quoin_error* error) {
  quoin::PackedFormat format{};
  QUOIN_TRY(read_header(packed, packed_size, format, error));
  QUOIN_SUPPORT(format.has_checksum, error,
                "packed has no checksum of its payload; packing it again adds one");
  return verify_payload(format, static_cast<const uint8_t*>(packed), error);
}
