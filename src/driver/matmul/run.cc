#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/matmul/matmul.h"
#include "driver/qp8.h"

namespace quoin {
namespace {

// Where a band starts in each tensor.
struct Origin {
  size_t input_row;  // Counting the rows of all the matrices, as does the next.
  size_t output_row;
  size_t input;  // These three in bytes.
  size_t weights;
  size_t output;
};

Origin find_origin(const MatmulSizes& sizes, size_t matrix, size_t row) {
  Origin origin = {row, matrix * sizes.rows + row, row * sizes.input_row_stride, 0,
                   row * sizes.output_row_stride};
  for (const MatmulSizes::Axis* axis = sizes.axes; matrix != 0; matrix /= axis++->size) {
    const size_t index = matrix % axis->size;
    origin.input_row += index * axis->input_rows;
    origin.input += index * axis->input_stride;
    origin.weights += index * axis->weight_stride;
    origin.output += index * axis->output_stride;
  }
  return origin;
}

// Some rows of one matrix, on one thread.
class Band {
 public:
  Band(const MatmulJob& job, const MatmulSchedule& schedule, uint8_t* workspace,
       const Origin& origin, size_t rows)
      : matmul_(job.matmul),
        gemm_(matmul_.gemm),
        format_(matmul_.format),
        sizes_(job.sizes),
        tensors_(job.tensors),
        schedule_(schedule),
        workspace_(workspace),
        origin_(origin),
        input_(tensors_.input + origin.input),
        rows_(rows) {
    const bool stages = schedule.staged_stride != 0;
    args_.a = stages ? workspace + schedule.staged : input_;
    args_.a_strides = {0, stages ? schedule.staged_stride : sizes_.input_row_stride};
    if (matmul_.is_gguf()) {
      args_.a_strides.x = rows * kStretchSteps * sizeof(GgufStep);
    } else if (matmul_.activations == Activations::kByBlock) {
      args_.a_strides.x =
          std::min(rows, size_t{tallest(matmul_.blockwise).rows}) * sizeof(InputStep);
    }
    args_.grid_width = rows;
    args_.window = {format_.panels.steps != 0 ? 1U : 0U, 1, format_.panels.steps, {0, 0}, {0, 0}};
    args_.panel_stride = format_.panels.stride;
    if (matmul_.activations == Activations::kByRow) {
      row_quantization_ = at<quoin_quantization>(workspace, schedule.row_quantization);
    }
    if (matmul_.has_zero_points) row_sums_ = at<int32_t>(workspace, schedule.row_sums);
  }

  // Leaves in the workspace what the kernels need of the band.
  void read_input() {
    if (matmul_.stage_steps != nullptr) {
      if (schedule_.staged_stride == 0) return;
      return matmul_.stage_steps({input_, sizes_.input_row_stride,
                                  matmul_.input_type == QUOIN_TYPE_F16, rows_, format_.matrix.k,
                                  workspace_ + schedule_.staged, args_.a_strides.x});
    }
    if (matmul_.input_type == QUOIN_TYPE_QD8 || matmul_.input_type == QUOIN_TYPE_QDU8) {
      std::copy_n(tensors_.row_quantization + origin_.input_row, rows_, row_quantization_);
      flip_zero_points(matmul_.input_is_signed());
    }
    if (schedule_.staged_stride != 0) stage();
    if (matmul_.is_blockwise()) silence_zero_rows();
    if (matmul_.has_zero_points) gemm_.sum_rows(args_, rows_, row_sums_);
  }

  void write_output(size_t first, size_t end) {
    const size_t size = type_size(matmul_.output_stage.type);
    if (matmul_.chain.count == 0) {
      return multiply(first, end, tensors_.output + origin_.output + first * size,
                      sizes_.output_row_stride);
    }
    const PostChain& chain = matmul_.chain;
    uint8_t* scratch = workspace_ + schedule_.chain;
    // In the output itself, the tiles hide its misses of the cache.
    const bool in_place = !chain.reads_output && type_size(chain.output_type) == size;
    for (; first < end; first += schedule_.chain_columns) {
      const size_t count = std::min(schedule_.chain_columns, end - first);
      uint8_t* values =
          in_place ? tensors_.output + origin_.output + first * size : scratch + kPostScratchBytes;
      const size_t stride = in_place ? sizes_.output_row_stride : count * size;
      multiply(first, first + count, values, stride);
      run_post_chain(chain, {values, stride, origin_.output_row, rows_, first, count}, scratch);
    }
  }

 private:
  // `out` starts at column `first`.
  void multiply(size_t first, size_t end, uint8_t* out, size_t out_stride) {
    args_.out = out;
    args_.out_strides = {0, out_stride};
    if (matmul_.weights_at_setup) return pack_and_multiply(first, end);
    if (matmul_.is_blockwise()) return multiply_blocks(first, end);
    args_.w = matmul_.blob + format_.panel_offset(first);
    use(matmul_.epilogue);
    skip_columns(args_.epilogue.columns, first);
    const bool prefetch = format_.bytes.value() > gemm_.l2_bytes / 2;
    if (!matmul_.has_halves()) return gemm_.multiply(args_, rows_, 0, end - first, prefetch);
    multiply_halves(gemm_, matmul_.half, args_, rows_, end - first, prefetch,
                    workspace_ + schedule_.panels);
  }

  void use(const Epilogue& epilogue) {
    args_.epilogue = epilogue;
    args_.epilogue.row_quantization = row_quantization_;
    args_.epilogue.row_sums = row_sums_;
  }

  void multiply_blocks(size_t first, size_t end) {
    const Epilogue& epilogue = matmul_.epilogue;
    const void* sums = row_quantization_ != nullptr ? epilogue.columns.sums : nullptr;
    multiply_blockwise(
        matmul_.blockwise,
        {args_.a, args_.a_strides.x, matmul_.blob + format_.panels_offset, format_.panels, 0, 0,
         workspace_ + schedule_.panels, args_.out, args_.out_strides.x, format_.matrix.n,
         row_quantization_, static_cast<const float*>(sums), epilogue.columns.bias, epilogue.min,
         epilogue.max, matmul_.output_stage.type == QUOIN_TYPE_F16, matmul_.panel_lead},
        rows_, first, end);
  }

  void flip_zero_points(bool is_signed) {
    if (gemm_.input_flip(is_signed) == 0) return;
    for (size_t i = 0; i < rows_; ++i) {
      row_quantization_[i] = gemm_.staged(row_quantization_[i], is_signed);
    }
  }

  void stage() {
    const size_t k = format_.matrix.k;
    uint8_t* staged = workspace_ + schedule_.staged;
    const size_t stride = schedule_.staged_stride;
    // Rows are decoded straight into place, unless they are still to be widened.
    const bool widens = gemm_.tiles.input == InputFormat::kWidenedU8;
    uint8_t* codes = widens ? workspace_ + schedule_.codes : staged;
    const size_t codes_stride = widens ? k : stride;
    const MoveArgs decoded = {codes, codes_stride, staged, stride, rows_, k};
    if (matmul_.input_type == QUOIN_TYPE_QP8) {
      unpack_qp8_rows(matmul_.qp8, tensors_.input, k, origin_.input_row, rows_, codes, codes_stride,
                      row_quantization_);
      flip_zero_points(true);
      if (!gemm_.reads_directly(true)) gemm_.stage(matmul_.move, decoded, true);
    } else if (matmul_.quantizes_input()) {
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

  bool multiply_unpacked(const WeightSource& source, size_t first, size_t end) {
    if (source.matrix.k == 0) return false;  // The weights may be NULL.
    const auto* bias = static_cast<const float*>(matmul_.bias);
    const Epilogue limits = float_epilogue(matmul_.output_stage, {});
    return multiply_thin(
        gemm_, matmul_.thin,
        {args_.a, args_.a_strides.x,
         source.data + first * (source.rows_are_columns ? source.row_stride : 4), source.row_stride,
         source.rows_are_columns, bias != nullptr ? bias + first : nullptr, args_.out,
         args_.out_strides.x, rows_, source.matrix.k, end - first, limits.min, limits.max},
        workspace_ + schedule_.thin_sums, workspace_ + schedule_.panels);
  }

  void pack_and_multiply(size_t first, size_t end) {
    WeightSource source = matmul_.source;
    source.data += origin_.weights;
    const MatrixPacker packer = {gemm_, matmul_.move, source, format_};
    const OutputStage& stage = matmul_.output_stage;
    uint8_t* panels = workspace_ + schedule_.panels;
    if (matmul_.thin.along != nullptr && multiply_unpacked(source, first, end)) return;
    args_.w = panels;
    uint8_t* output = args_.out;
    for (; first < end; first += args_.columns) {
      args_.columns = gemm_.block_columns(rows_, end - first);
      args_.out = output;
      output += args_.columns * type_size(stage.type);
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
  const MatmulTensors& tensors_;
  const MatmulSchedule& schedule_;
  uint8_t* workspace_;
  Origin origin_;
  const uint8_t* input_;
  size_t rows_;
  quoin_quantization* row_quantization_ = nullptr;
  int32_t* row_sums_ = nullptr;
  GemmArgs args_{};
};

}  // namespace

Epilogue Matmul::make_epilogue(const ColumnSources& sources, size_t columns, void* derived) const {
  if (format.matrix.family() == Family::kFloat) return float_epilogue(output_stage, sources);
  if (activations != Activations::kByTensor) return dynamic_epilogue(output_stage, sources);
  return static_epilogue(output_stage, summary, staged_input, sources, columns, derived);
}

bool can_follow(const MatmulJob& first, const MatmulJob& next) {
  const Matmul& a = first.matmul;
  const Matmul& b = next.matmul;
  const bool same_rows = first.tensors.input == next.tensors.input &&
                         a.input_type == b.input_type && a.format.matrix.k == b.format.matrix.k &&
                         first.sizes.rows == next.sizes.rows && first.sizes.batch == 1 &&
                         next.sizes.batch == 1 &&
                         first.sizes.input_row_stride == next.sizes.input_row_stride;
  const bool same_staging = a.activations == b.activations && a.stage_steps == b.stage_steps &&
                            a.is_blockwise() == b.is_blockwise() &&
                            a.gemm.tiles.input == b.gemm.tiles.input &&
                            a.format.padded_k == b.format.padded_k;
  const bool has_room =
      (a.has_zero_points || !b.has_zero_points) && (a.chain.count != 0 || b.chain.count == 0);
  return same_rows && same_staging && has_room && a.quantizes_input() && !a.weights_at_setup &&
         !b.weights_at_setup;
}

void run_matmuls(const MatmulJob* const* jobs, size_t count, uint8_t* workspace,
                 const Threads& threads) {
  const MatmulSizes& sizes = jobs[0]->sizes;
  const MatmulSchedule& schedule = jobs[0]->schedule;
  const size_t bands = sizes.batch * schedule.bands;
  // The first row of the band in each worker's workspace, which may serve several items.
  size_t held[kMostThreads];
  std::fill_n(held, threads.count(), SIZE_MAX);
  threads.for_each(bands * schedule.slices, [&](size_t item, size_t worker) {
    const size_t matrix = item % bands / schedule.bands;
    const size_t row = item % bands % schedule.bands * schedule.band_rows;
    for (size_t i = 0; i < count; ++i) {
      const MatmulJob& job = *jobs[i];
      const Origin origin = find_origin(job.sizes, matrix, row);
      Band band(job, schedule, workspace + worker * schedule.thread_bytes.value(), origin,
                std::min(schedule.band_rows, sizes.rows - row));
      if (held[worker] != origin.input_row) {
        band.read_input();
        held[worker] = origin.input_row;
      }
      const Share columns = share_of(job.matmul.format.matrix.n, job.matmul.column_unit(),
                                     item / bands, schedule.slices);
      if (columns.begin != columns.end) band.write_output(columns.begin, columns.end);
    }
  });
}

}  // namespace quoin
