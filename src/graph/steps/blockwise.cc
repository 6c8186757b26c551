#include "graph/steps/blockwise.h"

namespace quoin::graph {
namespace {

size_t bits_in(quoin_type type) { return is_4bit(type) ? 4 : 8; }

// Rows of codes, each padded to whole bytes.
template <typename Code>
std::vector<uint8_t> pack_codes(size_t rows, size_t length, size_t bits, const Code& code) {
  const size_t row_bytes = (length * bits + 7) / 8;
  std::vector<uint8_t> bytes(rows * row_bytes);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < length; ++i) {
      const auto field = static_cast<unsigned>(code(row, i)) & ((1U << bits) - 1);
      bytes[row * row_bytes + i * bits / 8] |= static_cast<uint8_t>(field << i * bits % 8);
    }
  }
  return bytes;
}

}  // namespace

BlockwiseWeights::BlockwiseWeights(const Value& weights, quoin_input_rounding rounding,
                                   quoin_matmul_desc& desc)
    : weights_(weights), k_axis_(desc.weight_layout == QUOIN_MATRIX_NK ? 1 : 0), columns_(desc.n) {
  const Grid* grid = weights.grid.get();
  support(grid == nullptr || (to_axis(grid->axis, 2) == k_axis_) == weights.is_blockwise(),
          "the weights' scales do not go by columns and by blocks of K");
  if (weights.is_blockwise()) {
    desc.block_size = grid->block_size;
    blocks_ = (desc.k + desc.block_size - 1) / desc.block_size;
  } else if (is_8bit(weights.type())) {
    desc.block_size =
        narrow(static_cast<int64_t>((desc.k + 31) / 32 * 32));  // One for each column.
  }
  const bool by_row = rounding == QUOIN_INPUT_BY_ROW && is_4bit(weights.type());
  desc.flags = rounding == QUOIN_INPUT_STAYS_FLOAT ? QUOIN_FLAG_FLOAT_ACTIVATIONS
               : by_row                            ? QUOIN_FLAG_QUANTIZE_BY_ROW
                                                   : QUOIN_FLAG_QUANTIZE_BY_BLOCK;
  const auto length = static_cast<size_t>(weights.dims[1]);
  desc.weight_row_stride =
      weights.row_stride != 0 ? weights.row_stride : (length * bits_in(weights.type()) + 7) / 8;
  // Whatever their order, the check sees that they are finite.
  desc.weight_quantization = {grid != nullptr ? grid->scales : nullptr, nullptr, columns_ * blocks_,
                              0};
  if (desc.weight_quantization.scales != nullptr) desc.scale_type = grid->scale_type;
}

size_t BlockwiseWeights::entry(size_t column, size_t block) const {
  return k_axis_ == 0 ? block * columns_ + column : column * blocks_ + block;
}

void BlockwiseWeights::rearrange(quoin_matmul_desc& desc) {
  if (desc.weight_quantization.scales == nullptr || (k_axis_ == 0 && blocks_ > 1)) {
    for (size_t i = 0; i < columns_ * blocks_; ++i) {
      scales_.push_back(weights_.parameters(entry(i / blocks_, i % blocks_)).scale);
    }
    desc.weight_quantization.scales = scales_.data();
    desc.scale_type = QUOIN_TYPE_F32;
  }
  rearrange_zero_points(desc);
  rearrange_codes(desc);
}

// The operator's default is the middle code. S4 takes no others, so with them it becomes U4.
void BlockwiseWeights::rearrange_zero_points(quoin_matmul_desc& desc) {
  const size_t bits = bits_in(weights_.type());
  const int32_t middle = is_signed(weights_.type()) ? 0 : 1 << (bits - 1);
  const bool varies = weights_.grid != nullptr && weights_.grid->zero_points != nullptr;
  bool is_default = true;
  for (size_t i = 0; i < (varies ? weights_.grid->count : 1) && is_default; ++i) {
    is_default = weights_.parameters(i).zero_point == middle;
  }
  if (is_default) return;
  const int32_t shift = weights_.type() == QUOIN_TYPE_S4 ? 8 : 0;
  if (shift != 0) desc.weight_type = QUOIN_TYPE_U4;
  zero_points_ = pack_codes(columns_, blocks_, bits, [&](size_t column, size_t block) {
    return weights_.parameters(entry(column, block)).zero_point + shift;
  });
  desc.weight_quantization.zero_points = zero_points_.data();
  desc.weight_quantization.zero_point_count = columns_ * blocks_;
}

// The operator's rows start on whole bytes.
void BlockwiseWeights::rearrange_codes(quoin_matmul_desc& desc) {
  const auto length = static_cast<size_t>(weights_.dims[1]);
  const bool is_shifted = desc.weight_type != weights_.type();
  const bool is_ragged = is_4bit(weights_.type()) && weights_.row_stride == 0 && length % 2 != 0;
  if (!is_shifted && !is_ragged) return;
  const size_t row_length = weights_.row_stride != 0 ? 2 * weights_.row_stride : length;
  codes_ = pack_codes(weights_.dims[0], length, 4, [&](size_t row, size_t i) {
    return integer_at(weights_.type(), weights_.data, row * row_length + i) + (is_shifted ? 8 : 0);
  });
  desc.weights = codes_.data();
  desc.weight_row_stride = (length + 1) / 2;
}

}  // namespace quoin::graph
