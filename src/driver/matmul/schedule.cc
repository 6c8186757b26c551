#include <algorithm>

#include "core/arguments.h"
#include "driver/matmul/matmul.h"

namespace quoin {
namespace {

constexpr size_t kSmallestBandBytes = size_t{96} << 10;
constexpr size_t kLargestStagedBytes = size_t{1} << 20;
constexpr size_t kRowsToRepayWeights = 96;  // Fewer rows would wait for weights from memory.
constexpr size_t kRowMultiple = 24;         // Of the heights of all main tiles.
constexpr size_t kItemsPerThread = 4;
// Post-operations take blocks of about so many values, which are still in a cache.
constexpr size_t kChainValues = 8192;
constexpr size_t kMostChainRows = 288;

// Evens the bands out, none much larger than `most_rows`.
void cut(const Matmul& matmul, size_t rows, size_t most_rows, MatmulSchedule& schedule) {
  schedule.band_rows = divide_up(rows, divide_up(rows, most_rows));
  if (schedule.band_rows >= 2 * kRowMultiple) {
    size_t tile = matmul.is_blockwise() ? size_t{tallest(matmul.blockwise).rows} : kRowMultiple / 4;
    if (matmul.is_gguf()) tile = kRowMultiple / 2;  // Its tile of two rows runs taller ones.
    schedule.band_rows = std::min(rows, round_up(schedule.band_rows, tile));
  }
  schedule.bands = divide_up(rows, schedule.band_rows);
}

size_t count_threads(const Matmul& matmul, const MatmulSizes& sizes, size_t max_threads) {
  // Reading or packing the weights takes about as long as a few more rows would.
  const double rows = static_cast<double>(sizes.rows) + (matmul.weights_at_setup ? 8 : 2);
  const double depth = static_cast<double>(matmul.format.padded_k + 4 * matmul.gemm.k_group());
  // Blockwise weights that are widened to f32 are multiplied one at a time, not four.
  const double cost = matmul.is_blockwise() && matmul.activations == Activations::kFloat ? 4 : 1;
  return useful_threads(max_threads,
                        matmul.gemm.cycles(cost * static_cast<double>(sizes.batch) * rows * depth *
                                           static_cast<double>(matmul.format.matrix.n)));
}

// Threads share the larger of the two, weights or input, by splitting it.
void cut_for_threads(const Matmul& matmul, const MatmulSizes& sizes, MatmulSchedule& schedule) {
  const size_t items = sizes.batch * schedule.bands;
  const size_t threads = schedule.threads;
  if (items >= 2 * kItemsPerThread * threads || items % threads == 0) return;
  const size_t wanted = divide_up(kItemsPerThread * threads, items);
  const Size band_bytes =
      Size(schedule.band_rows) * matmul.format.matrix.k * type_size(matmul.input_type);
  if (matmul.format.bytes.value() > band_bytes.value() || matmul.weights_at_setup) {
    schedule.slices =
        std::min(wanted, divide_up<size_t>(matmul.format.matrix.n, matmul.column_unit()));
    if (items * schedule.slices >= threads) return;
  }
  cut(matmul, sizes.rows, std::max(divide_up(schedule.band_rows, wanted), kRowMultiple / 4),
      schedule);
}

// What the kernels read of each row.
size_t bytes_of_row(const Matmul& matmul) {
  const PackedFormat& format = matmul.format;
  if (matmul.stage_steps == nullptr) return format.padded_k * matmul.gemm.input_bytes();
  return round_up(format.panels.steps, matmul.is_gguf() ? kStretchSteps : 1) * matmul.step_bytes;
}

}  // namespace

MatmulSchedule schedule_matmul(const Matmul& matmul, const MatmulSizes& sizes, size_t max_threads) {
  const Gemm& gemm = matmul.gemm;
  const PackedFormat& format = matmul.format;
  const bool decodes = matmul.quantizes_input() || matmul.input_type == QUOIN_TYPE_QP8;
  const bool reads_directly = matmul.activations == Activations::kFloat
                                  ? matmul.input_type == QUOIN_TYPE_F32 && !gemm.is_bf16()
                                  : gemm.reads_directly(matmul.input_is_signed());
  const bool stages = decodes || format.padded_k != format.matrix.k || !reads_directly;
  const size_t row_bytes = std::max(kAlignment, round_up(bytes_of_row(matmul), kAlignment));

  MatmulSchedule schedule{};
  schedule.staged_stride = stages ? spaced_panel_stride(row_bytes).value() : 0;
  // Every band reads all the weights, so the more of them, the larger the bands.
  const size_t most = gemm.band_bytes();
  const size_t budget = matmul.weights_at_setup
                            ? most
                            : std::clamp((format.bytes * 4).value(), kSmallestBandBytes, most);
  const size_t least_rows =
      stages ? std::clamp<size_t>(kLargestStagedBytes / row_bytes, 1, kRowsToRepayWeights)
             : 2 * kRowsToRepayWeights;
  const size_t most_rows = matmul.chain.count != 0 ? kMostChainRows : SIZE_MAX;
  cut(matmul, sizes.rows, std::min(std::max(budget / row_bytes, least_rows), most_rows), schedule);
  schedule.slices = 1;
  schedule.threads = count_threads(matmul, sizes, max_threads);
  if (schedule.threads > 1) cut_for_threads(matmul, sizes, schedule);

  const Size rows = schedule.band_rows;
  const bool widens = gemm.tiles.input == InputFormat::kWidenedU8;
  const bool may_have_zero_points =
      matmul.has_zero_points ||
      (matmul.weights_at_setup && format.matrix.family() == Family::kInteger);
  BlockLayout layout;
  schedule.codes = layout.add(decodes && widens ? rows * format.matrix.k : 0);
  const size_t group = matmul.activations == Activations::kByBlock
                           ? std::min(schedule.band_rows, size_t{tallest(matmul.blockwise).rows})
                           : 1;
  schedule.staged = layout.add(Size(round_up(schedule.band_rows, group)) * schedule.staged_stride);
  schedule.row_quantization =
      layout.add(matmul.activations == Activations::kByRow ? rows * sizeof(quoin_quantization) : 0);
  schedule.row_sums = layout.add(may_have_zero_points ? rows * 4 : 0);
  const size_t panels = std::min(divide_up(format.matrix.n, gemm.panel_width()),
                                 gemm.tiles.tiles[0].columns / gemm.panel_width());
  schedule.panels =
      layout.add(matmul.weights_at_setup ? Size(panels) * format.panels.stride + 1 : 0);
  if (matmul.is_blockwise()) {
    const Size many = rows * (4 * main_columns(matmul.blockwise)) + kUnpackedBytes;
    layout.add((tallest(matmul.blockwise).takes_many ? many : 0) + kMostSumBytes);
  }
  if (matmul.has_halves() && schedule.band_rows >= kRowsToRepayWidening) {
    layout.add(widened_bytes(gemm));
  }
  schedule.thin_sums = layout.add(matmul.thin.along != nullptr ? kThinScratchBytes : 0);
  if (matmul.chain.count != 0) {
    const size_t columns =
        std::clamp<size_t>(kChainValues / schedule.band_rows, 1, format.matrix.n);
    schedule.chain_columns = round_up(columns, kMostTileColumns);
    schedule.chain = layout.add(rows * (4 * schedule.chain_columns) + kPostScratchBytes);
  }
  schedule.thread_bytes = layout.size();
  return schedule;
}

}  // namespace quoin
