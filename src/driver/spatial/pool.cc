#include "driver/spatial/pool.h"

#include <cstring>

#include "driver/elementwise/spans.h"
#include "driver/spatial/pool_lines.h"

namespace quoin {
namespace {

constexpr size_t kSpareBytes = 4096;
constexpr size_t kLongSumTile = 128;  // Outputs.

// With few channels, vectors are better filled by treating a row of the image as one run of
// elements. That pools at every input pixel, so a stride leaves results to throw away.
bool flat_rows_pay(const PoolPlan& plan, size_t pixel_bytes) {
  const auto stride = static_cast<size_t>(plan.horizontal.stride);
  if (plan.input.pixel_stride != pixel_bytes) return false;
  if (stride == 1 && plan.output.pixel_stride == pixel_bytes) return true;
  if (pixel_bytes > kSpareBytes / 16 / stride) return false;
  const auto& kernels = plan.combiner.of_inputs;
  const size_t vectors = divide_up(plan.channels, size_t{1} << widest(kernels, plan.channels));
  // Dropping the spare results costs about half of what a vector's window does.
  return 2 * plan.channels * stride <= (2 * vectors - 1) << widest(kernels, SIZE_MAX);
}

// Sums the taps of some f32 outputs in blocks, and the blocks in double.
void pool_long_tile(const PoolPlan& plan, const WindowArgs& args) {
  const MoveArgs& tile = args.block;
  double totals[kLongSumTile] = {};
  float sums[kLongSumTile] = {};
  WindowArgs part = args;
  part.block.to = at<uint8_t>(sums, 0);
  part.block.to_stride = tile.columns * sizeof(float);
  part.finish.factor = 1;
  const size_t width = std::min(args.inner.count, kMostTermsInF32);
  const size_t height = kMostTermsInF32 / width;
  for (size_t y = 0; y < args.outer.count; y += height) {
    for (size_t x = 0; x < args.inner.count; x += width) {
      part.block.from = tile.from + y * args.outer.stride + x * args.inner.stride;
      part.inner.count = std::min(width, args.inner.count - x);
      part.outer.count = std::min(height, args.outer.count - y);
      call_widest(plan.combiner.of_inputs, part);
      for (size_t i = 0; i < kLongSumTile; ++i) totals[i] += sums[i];
    }
  }
  for (size_t i = 0; i < kLongSumTile; ++i)
    sums[i] = static_cast<float>(totals[i]) / args.finish.factor;
  for (size_t row = 0; row < tile.rows; ++row) {
    memcpy(tile.to + row * tile.to_stride, sums + row * tile.columns, part.block.to_stride);
  }
}

void pool_block(const PoolPlan& plan, const Elements& elements, const WindowArgs& args) {
  if (!plan.combiner.sums || elements.size == 1 ||
      args.inner.count * args.outer.count <= kMostTermsInF32) {
    return call_widest(plan.combiner.of_inputs, args);
  }
  const MoveArgs& block = args.block;
  const size_t width = std::min(block.columns, kLongSumTile);
  const size_t height = kLongSumTile / width;
  WindowArgs tile = args;
  for (size_t row = 0; row < block.rows; row += height) {
    for (size_t column = 0; column < block.columns; column += width) {
      tile.block.from = block.from + row * block.from_stride + column * sizeof(float);
      tile.block.to = block.to + row * block.to_stride + column * sizeof(float);
      tile.block.rows = std::min(height, block.rows - row);
      tile.block.columns = std::min(width, block.columns - column);
      pool_long_tile(plan, tile);
    }
  }
}

void pool_flat_row(const PoolPlan& plan, const Elements& elements, WindowArgs args) {
  const MoveArgs pixels = args.block;
  const size_t pixel_bytes = plan.channels * elements.size;
  if (pixels.from_stride == pixel_bytes && pixels.to_stride == pixel_bytes) {
    args.block = {pixels.from, 0, pixels.to, 0, 1, pixels.rows * plan.channels};
    return pool_block(plan, elements, args);
  }
  alignas(kAlignment) uint8_t all[kSpareBytes];
  const size_t step = sizeof all / pixels.from_stride;
  for (size_t first = 0; first < pixels.rows; first += step) {
    const size_t count = std::min(step, pixels.rows - first);
    const size_t spanned = (count - 1) * static_cast<size_t>(plan.horizontal.stride) + 1;
    args.block = {pixels.from + first * pixels.from_stride, 0, all, 0, 1, spanned * plan.channels};
    pool_block(plan, elements, args);
    elements.move.copy({all, pixels.from_stride, pixels.to + first * pixels.to_stride,
                        pixels.to_stride, count, pixel_bytes},
                       0);
  }
}

}  // namespace

PoolWindow PoolAxis::window(size_t index, size_t size, size_t bytes, bool counts_padding) const {
  const int64_t start = static_cast<int64_t>(index) * stride - pad_before;
  const auto taps_before = [&](int64_t position) {
    const int64_t room = std::max<int64_t>(position - start, 0);
    return std::min(dilation == 1 ? room : divide_up(room, dilation), kernel);
  };
  const auto end = static_cast<int64_t>(size);
  const int64_t first = taps_before(0);
  const int64_t count = taps_before(end) - first;
  const int64_t counted = counts_padding ? taps_before(end + pad_after) : count;
  return {count == 0 ? 0 : static_cast<size_t>(start + first * dilation) * bytes,
          {static_cast<size_t>(count), static_cast<size_t>(dilation) * bytes},
          static_cast<size_t>(std::max<int64_t>(counted, 1)),
          count == kernel ? static_cast<size_t>((end - start - span()) / stride + 1) : 1};
}

void run_pool(const PoolPlan& plan, const Elements& elements, const uint8_t* input, uint8_t* output,
              const Threads& threads) {
  if (suits_lines(plan)) return pool_lines(plan, input, output, threads);
  const Images& in = plan.input;
  const Images& out = plan.output;
  const PoolAxis& across = plan.horizontal;
  const bool flat = flat_rows_pay(plan, plan.channels * elements.size);

  const auto pool_piece = [&](size_t row, size_t first, size_t count) {
    const PoolWindow down =
        plan.vertical.window(row % out.height, in.height, in.row_stride, plan.counts_padding);
    const uint8_t* from = input + row / out.height * in.height * in.row_stride + down.offset;
    uint8_t* to = output + row * out.row_stride;
    for (size_t x = first; x < first + count;) {
      const PoolWindow along = across.window(x, in.width, in.pixel_stride, plan.counts_padding);
      const size_t pixels = std::min(along.alike, first + count - x);
      WindowArgs args = {{from + along.offset, static_cast<size_t>(across.stride) * in.pixel_stride,
                          to + x * out.pixel_stride, out.pixel_stride, pixels, plan.channels},
                         along.taps,
                         down.taps,
                         elements.origin.flip,
                         {}};
      if (plan.combiner.sums) {
        args.finish =
            finish_for(elements, along.taps.count * down.taps.count, along.divisor * down.divisor);
      }
      if (flat && pixels > 1) {
        pool_flat_row(plan, elements, args);
      } else {
        pool_block(plan, elements, args);
      }
      x += pixels;
    }
    if (plan.combiner.sums) return;
    elements.recode_in_place(to + first * out.pixel_stride, out.pixel_stride, count, plan.channels);
  };
  for_each_row_span(threads, plan.batch * out.height, out.width, pool_piece);
}

}  // namespace quoin
