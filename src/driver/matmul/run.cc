#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/matmul/matmul.h"
#include "driver/qp8.h"

namespace quoin {
namespace {

// Some rows of one matrix, on one thread.
class Band {
 public:
  Band(const Matmul& matmul, const MatmulSizes& sizes, const MatmulSchedule& schedule,
       uint8_t* workspace, const uint8_t* input, size_t rows)
      : matmul_(matmul),
        gemm_(matmul.gemm),
        format_(matmul.format),
        sizes_(sizes),
        schedule_(schedule),
        workspace_(workspace),
        input_(input),
        rows_(rows) {
    const bool stages = schedule.staged_stride != 0;
    args_.a = stages ? workspace + schedule.staged : input;
    args_.a_strides = {0, stages ? schedule.staged_stride : sizes.input_row_stride};
    args_.grid_width = rows;
    args_.out_strides = {0, sizes.output_row_stride};
    args_.window = {format_.panels.steps != 0 ? 1U : 0U, 1, format_.panels.steps, {0, 0}, {0, 0}};
    args_.panel_stride = format_.panels.stride;
    if (matmul.activations == Activations::kByRow) {
      row_quantization_ = at<quoin_quantization>(workspace, schedule.row_quantization);
    }
    if (matmul.has_zero_points) row_sums_ = at<int32_t>(workspace, schedule.row_sums);
  }

  // Leaves in the workspace what the kernels need of the band, whose first row is number `first`.
  void read_input(const MatmulTensors& tensors, size_t first) {
    if (matmul_.input_type == QUOIN_TYPE_QD8 || matmul_.input_type == QUOIN_TYPE_QDU8) {
      std::copy_n(tensors.row_quantization + first, rows_, row_quantization_);
      flip_zero_points(matmul_.input_is_signed());
    }
    if (schedule_.staged_stride != 0) stage(tensors.input, first);
    if (matmul_.is_blockwise()) silence_zero_rows();
    if (matmul_.has_zero_points) gemm_.row_sums(args_, rows_, row_sums_);
  }

  void write_output(uint8_t* output, size_t weight_matrix, size_t first, size_t end) {
    args_.out = output;
    if (matmul_.weights_at_setup) return pack_and_multiply(weight_matrix, first, end);
    args_.w = matmul_.blob + format_.panels_offset;
    if (matmul_.is_blockwise()) return multiply_blocks(first, end);
    use(matmul_.epilogue);
    gemm_.multiply(args_, rows_, first, end, format_.bytes.value() > gemm_.l2_bytes / 2);
  }

 private:
  void use(const Epilogue& epilogue) {
    args_.epilogue = epilogue;
    args_.epilogue.row_quantization = row_quantization_;
    args_.epilogue.row_sums = row_sums_;
  }

  void multiply_blocks(size_t first, size_t end) {
    const Epilogue& epilogue = matmul_.epilogue;
    const quoin_type type = matmul_.output_stage.type;
    multiply_blockwise(matmul_.blockwise,
                       {args_.a, args_.a_strides.x, args_.w, format_.panels, 0, 0,
                        args_.out + first * type_size(type), sizes_.output_row_stride, 0,
                        row_quantization_, static_cast<const float*>(epilogue.columns.sums),
                        epilogue.columns.bias, epilogue.min, epilogue.max, type == QUOIN_TYPE_F16},
                       rows_, first, end);
  }

  void flip_zero_points(bool is_signed) {
    if (gemm_.input_flip(is_signed) == 0) return;
    for (size_t i = 0; i < rows_; ++i) {
      row_quantization_[i] = gemm_.staged(row_quantization_[i], is_signed);
    }
  }

  void stage(const uint8_t* tensor, size_t first) {
    const size_t k = format_.matrix.k;
    uint8_t* staged = workspace_ + schedule_.staged;
    const size_t stride = schedule_.staged_stride;
    // Rows are decoded straight into place, unless they are still to be widened.
    const bool widens = gemm_.tiles.input == InputFormat::kWidenedU8;
    uint8_t* codes = widens ? workspace_ + schedule_.codes : staged;
    const size_t codes_stride = widens ? k : stride;
    const MoveArgs decoded = {codes, codes_stride, staged, stride, rows_, k};
    if (matmul_.input_type == QUOIN_TYPE_QP8) {
      unpack_qp8_rows(matmul_.qp8, tensor, k, first, rows_, codes, codes_stride, row_quantization_);
      flip_zero_points(true);
      if (!gemm_.reads_directly(true)) gemm_.stage(matmul_.move, decoded, true);
    } else if (matmul_.input_type == QUOIN_TYPE_F32 || matmul_.input_type == QUOIN_TYPE_F16) {
      const auto quantize = matmul_.input_type == QUOIN_TYPE_F32 ? matmul_.quantize.from_f32
                                                                 : matmul_.quantize.from_f16;
      quantize({input_, sizes_.input_row_stride, codes, codes_stride, rows_, k, row_quantization_,
                gemm_.input_flip(false) == 0});
      if (widens) gemm_.stage(matmul_.move, decoded, false);
    } else {
      gemm_.stage(matmul_.move, {input_, sizes_.input_row_stride, staged, stride, rows_, k},
                  matmul_.input_is_signed());
    }
    const size_t size = gemm_.input_bytes();
    for (size_t i = 0; k != format_.padded_k && i < rows_; ++i) {
      memset(staged + i * stride + k * size, 0, (format_.padded_k - k) * size);
    }
  }

  // 4-bit kernels take the zero point off in f32. A row of zeros, whose scale is 1 rather than
  // tiny, would show the rounding errors of that.
  void silence_zero_rows() {
    for (size_t i = 0; i < rows_; ++i) {
      quoin_quantization& row = row_quantization_[i];
      if (row.scale != 1) continue;
      const uint8_t* codes = args_.a + i * args_.a_strides.x;
      size_t k = 0;
      while (k < format_.matrix.k && codes[k] == static_cast<uint8_t>(row.zero_point)) ++k;
      if (k == format_.matrix.k) row.scale = 0;
    }
  }

  void pack_and_multiply(size_t weight_matrix, size_t first, size_t end) {
    WeightSource source = matmul_.source;
    source.data += weight_matrix * sizes_.weight_matrix_bytes;
    const MatrixPacker packer = {gemm_, matmul_.move, source, format_};
    const OutputStage& stage = matmul_.output_stage;
    uint8_t* panels = workspace_ + schedule_.panels;
    args_.w = panels;
    uint8_t* output = args_.out;
    for (; first < end; first += args_.columns) {
      args_.columns = gemm_.block_columns(rows_, end - first);
      args_.out = output + first * type_size(stage.type);
      alignas(kAlignment) uint32_t bias[kMostTileColumns];
      alignas(kAlignment) uint8_t derived[kMostTileColumns * kDerivedBytes];
      MatrixPacker::BlockArrays arrays;
      const size_t padded = round_up(args_.columns, gemm_.panel_width());
      packer.pack_panels(first, padded, panels, arrays);
      std::fill_n(bias, padded, 0);
      for (size_t n = 0; matmul_.bias != nullptr && n < args_.columns; ++n) {
        bias[n] = bias_word(stage, matmul_.bias, first + n);
      }
      use(matmul_.make_epilogue({bias, arrays.scales, arrays.sums,
                                 matmul_.has_zero_points ? arrays.zero_points : nullptr},
                                padded, derived));
      gemm_.multiply_block(args_, rows_);
    }
  }

  const Matmul& matmul_;
  const Gemm& gemm_;
  const PackedFormat& format_;
  const MatmulSizes& sizes_;
  const MatmulSchedule& schedule_;
  uint8_t* workspace_;
  const uint8_t* input_;
  size_t rows_;
  quoin_quantization* row_quantization_ = nullptr;
  int32_t* row_sums_ = nullptr;
  GemmArgs args_{};
};

}  // namespace

Epilogue Matmul::make_epilogue(const ColumnSources& sources, size_t columns, void* derived) const {
  if (activations == Activations::kFloat) return float_epilogue(output_stage, sources);
  if (activations == Activations::kByRow) return dynamic_epilogue(output_stage, sources);
  return static_epilogue(output_stage, summary, staged_input, sources, columns, derived);
}

void run_matmul(const Matmul& matmul, const MatmulSizes& sizes, const MatmulSchedule& schedule,
                const MatmulTensors& tensors, uint8_t* workspace, const Threads& threads) {
  const size_t bands = sizes.batch * schedule.bands;
  // The first row of the band in each worker's workspace, which may serve several items.
  size_t held[kMostThreads];
  std::fill_n(held, threads.count(), SIZE_MAX);
  threads.for_each(bands * schedule.slices, [&](size_t item, size_t worker) {
    const size_t matrix = item % bands / schedule.bands;
    size_t input_matrix = 0;
    size_t weight_matrix = 0;
    for (size_t axis = 0, rest = matrix; rest != 0; rest /= sizes.batch_dims[axis++]) {
      input_matrix += rest % sizes.batch_dims[axis] * sizes.input_batch_strides[axis];
      weight_matrix += rest % sizes.batch_dims[axis] * sizes.weight_batch_strides[axis];
    }
    const size_t row = item % bands % schedule.bands * schedule.band_rows;
    const Share columns =
        share_of(matmul.format.matrix.n, matmul.column_unit(), item / bands, schedule.slices);
    const size_t first = input_matrix * sizes.rows + row;
    Band band(matmul, sizes, schedule, workspace + worker * schedule.thread_bytes.value(),
              tensors.input + first * sizes.input_row_stride,
              std::min(schedule.band_rows, sizes.rows - row));
    if (held[worker] != first) {
      band.read_input(tensors, first);
      held[worker] = first;
    }
    band.write_output(tensors.output + (matrix * sizes.rows + row) * sizes.output_row_stride,
                      weight_matrix, columns.begin, columns.end);
  });
}

}  // namespace quoin
