#include "driver/gemm.h"

#include <algorithm>

#include "config/tuning.h"

namespace quoin {
namespace {

size_t output_bytes(const Epilogue& epilogue) {
  if ((epilogue.stages & kStoreCodes) != 0) return 1;
  return (epilogue.stages & kStoreF16) != 0 ? sizeof(uint16_t) : sizeof(float);
}

template <class T>
void skip_words(const T*& array, size_t count) {
  if (array != nullptr) array = at<T>(array, count * sizeof(int32_t));
}

// Panel widths are powers of two, and this runs too often for a division.
size_t panels_in(size_t columns, size_t panel_width) {
  return (columns + panel_width - 1) >> __builtin_ctzl(panel_width);
}

}  // namespace

Share share_of(size_t total, size_t unit, size_t index, size_t shares) {
  if (shares == 1) return {0, total};
  const uint64_t units = divide_up(total, unit);
  const auto bound = [&](size_t i) {
    return std::min(total, static_cast<size_t>(units * i / shares) * unit);
  };
  return {bound(index), bound(index + 1)};
}

void skip_columns(ColumnArrays& arrays, size_t count) {
  skip_words(arrays.initial, count);
  skip_words(arrays.sums, count);
  skip_words(arrays.zero_points, count);
  skip_words(arrays.scales, count);
  skip_words(arrays.bias, count);
}

Gemm dense_gemm(const Level& level, bool is_float) {
  const auto kernels = select_kernels<GemmKernels>(level);
  return {is_float ? kernels.f32 : kernels.int8,
          kernels.row_sums,
          level.l2_bytes,
          false,
          is_early_zen(level.features),
          is_later_zen(level.features)};
}

void prefer_bf16(const Level& level, size_t depth, Gemm& gemm) {
  constexpr size_t kShallowest = 16;  // Timed on AMD Zen 5.
  if (!has_bf16(level) || depth < kShallowest) return;
  const auto kernels = select_kernels<Bf16Kernels>(level);
  gemm.tiles = kernels.tiles;
  gemm.round = kernels.round;
}

void Gemm::stage(const MoveKernels& move, MoveArgs rows, bool is_signed) const {
  if (is_bf16()) return round(rows);
  if (tiles.input == InputFormat::kWidenedU8) return move.widen(rows, input_flip(is_signed));
  rows.columns *= input_bytes();
  move.copy(rows, input_flip(is_signed));
}

double Gemm::cycles(double multiply_adds) const {
  return multiply_adds / static_cast<double>(tiles.lanes * k_group());
}

size_t Gemm::block_columns(size_t rows, size_t columns_left) const {
  size_t wanted = panels_in(columns_left, panel_width()) * panel_width();
  // Two middling blocks run faster than a full one and a single vector.
  if (wanted == size_t{tiles.main_columns} + tiles.lanes && tiles.main_columns > 2 * tiles.lanes) {
    wanted = std::max<size_t>(tiles.main_columns - tiles.lanes, panel_width());
  }
  // Seven or eight rows would pass over a main block twice, and wait for its weights the first
  // time. AVX-512's narrower tiles take them at once.
  if (tiles.lanes == 16 && (rows == 7 || rows == 8)) wanted = std::min<size_t>(wanted, 32);
  const Tile* tile = tiles.tiles;
  while (tile->columns > wanted || (tile->columns > tiles.main_columns && tile->rows < rows))
    ++tile;
  return std::min<size_t>(tile->columns, columns_left);
}

void Gemm::select_columns(GemmArgs& args, size_t rows, size_t first, size_t count,
                          bool prefetch) const {
  if (is_early_zen && rows <= tuning::kMostRowsWithoutPrefetchOnEarlyZen) prefetch = false;
  // Zen 5 streams a lone row's f32 or 8-bit panels fastest by itself, if they are 16 wide.
  if (is_later_zen && rows == 1 && tiles.lanes == 16 && weight_bytes() != 2) prefetch = false;
  const bool streams = prefetch && rows <= tuning::kMostStreamingRows &&
                       (!is_early_zen || rows > tiles.blocking.few_rows);
  args.row_share = streams ? divide_up(kWholeShare, rows) : 0;
  args.row_share_bytes = streams ? args.panel_stride / rows : 0;
  args.columns = count;
  args.next_w = prefetch ? panels_in(count, panel_width()) * args.panel_stride : 0;
  if (first == 0) return;
  if (depthwise) args.a += first * input_bytes();
  args.out += first * output_bytes(args.epilogue);
  args.w += panels_in(first, panel_width()) * args.panel_stride;
  skip_columns(args.epilogue.columns, first);
}

void Gemm::run_tiles(const GemmArgs& args, size_t rows) const {
  const Tile* end = tiles.tiles + tiles.count;
  const Tile* tallest = tiles.tiles;
  while (tallest->columns >= args.columns + panel_width()) ++tallest;
  // After a short window, the tallest tile's burst of stores leaves the multipliers idle.
  const bool is_short =
      args.window.height * args.window.width * args.window.steps <= tiles.blocking.short_window;
  while (is_short && !depthwise && rows > tallest->rows && tallest + 1 != end &&
         tallest[1].columns == tallest->columns &&
         tallest[1].rows * tallest->columns >= tiles.blocking.fewest_busy_vectors * tiles.lanes) {
    ++tallest;
  }
  // A slightly shorter tile may leave no rows over, as in an image of 7x7.
  if (!is_short && tallest + 1 != end && tallest[1].rows + 1 == tallest->rows &&
      tallest[1].columns == tallest->columns && rows < size_t{tallest->rows} * tallest[1].rows &&
      rows % tallest[1].rows == 0) {
    ++tallest;
  }
  size_t whole = rows - rows % tallest->rows;
  const Tile* shortest = tallest;
  while (whole != rows && shortest + 1 != end && shortest[1].columns == tallest->columns &&
         shortest[1].rows >= rows - whole) {
    ++shortest;
  }
  if (shortest == tallest) return tallest->run(args, 0, rows);
  // A small tile of floats waits for its own sums, so two middling tiles take the last rows sooner.
  if (is_float() && whole != 0 && shortest == tallest + 2 && tallest->columns == 2 * tiles.lanes &&
      2 * tallest[1].rows <= tallest->rows + shortest->rows) {
    --shortest;
    whole -= tallest->rows;
  }
  if (whole != 0) tallest->run(args, 0, whole);
  shortest->run(args, whole, rows);
}

// Halves the window until a block of its weights, and the next as it is prefetched, stay in L2.
// NOLINTNEXTLINE(misc-no-recursion): each call halves the window.
void Gemm::split_depth(const GemmArgs& args, size_t rows) const {
  const Window& window = args.window;
  const size_t step_bytes = k_group() * weight_bytes();
  if (window.height * window.width * window.steps * args.columns * step_bytes <= l2_bytes / 8) {
    return run_tiles(args, rows);
  }
  size_t Window::*side = &Window::steps;
  size_t a_stride = k_group() * input_bytes();
  size_t w_stride = step_bytes * panel_width();
  if (window.height > 1 || window.width > 1) {
    side = window.height > 1 ? &Window::height : &Window::width;
    a_stride = window.height > 1 ? window.a.y : window.a.x;
    w_stride = window.height > 1 ? window.w.y : window.w.x;
  }
  const size_t half = window.*side / 2;
  GemmArgs part = args;
  part.window.*side = half;
  part.next_w = half * w_stride;
  part.row_share_bytes /= 2;
  part.epilogue.stages &= ~kClamp;
  split_depth(part, rows);

  part.window.*side = window.*side - half;
  part.a += half * a_stride;
  part.w += half * w_stride;
  part.next_w = args.next_w != 0 ? args.next_w - half * w_stride : 0;
  part.epilogue.stages = args.epilogue.stages | kResume;
  split_depth(part, rows);
}

void Gemm::multiply_block(const GemmArgs& args, size_t rows) const {
  if (is_float() && !depthwise && rows > tiles.blocking.few_rows) return split_depth(args, rows);
  if (excess == nullptr || args.window.height == 0) return run_tiles(args, rows);
  GemmArgs split = args;
  split.excess = excess + static_cast<size_t>(args.w - split_weights) / args.panel_stride;
  run_tiles(split, rows);
}

void Gemm::multiply(GemmArgs args, size_t rows, size_t first, size_t end, bool prefetch) const {
  // The widest tile would prefetch so deep a block further ahead than L2 holds.
  const bool is_deep = prefetch && args.panel_stride > l2_bytes / 16;
  for (size_t left = end - first, done = first; left != 0; left -= done) {
    const size_t count = block_columns(is_deep ? std::max(rows, kStreamingRows) : rows, left);
    select_columns(args, rows, done, count, prefetch);
    multiply_block(args, rows);
    done = count;
  }
}

// A product with a row of ones, a stretch of which is read again and again.
void sum_columns(const Gemm& gemm, const Panels& panels, size_t steps, const int32_t* zero_points,
                 uint32_t* sums) {
  constexpr size_t kOnes = 64;
  alignas(kAlignment) uint16_t ones[kOnes];
  std::fill_n(ones, kOnes, gemm.input_bytes() == 2 ? 1 : 0x0101);
  const size_t stretch = kOnes / gemm.k_group();
  const size_t stretch_bytes = kOnes * gemm.panel_width();

  const auto depth = static_cast<uint32_t>(steps * gemm.k_group());
  for (size_t n = 0; n < panels.columns; ++n) {
    sums[n] = 0 - depth * static_cast<uint32_t>(zero_points[n]);
  }

  GemmArgs args{};
  args.epilogue.columns.initial = sums;
  args.a = reinterpret_cast<const uint8_t*>(ones);
  args.out = reinterpret_cast<uint8_t*>(sums);
  args.grid_width = 1;
  args.w = panels.data;
  args.panel_stride = panels.stride;
  args.window = {steps / stretch, 1, stretch, {0, 0}, {stretch_bytes, 0}};
  if (steps >= stretch) gemm.multiply(args, 1, 0, panels.columns, false);
  if (steps % stretch == 0) return;
  args.w += steps / stretch * stretch_bytes;
  args.window = {1, 1, steps % stretch, {0, 0}, {0, 0}};
  gemm.multiply(args, 1, 0, panels.columns, false);
}

}  // namespace quoin
