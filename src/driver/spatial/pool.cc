#include "driver/spatial/pool.h"

#include "driver/elementwise/spans.h"

namespace quoin {
namespace {

constexpr size_t kSpareBytes = 4096;

// One output's window along one axis, without the taps that miss the image.
struct Window {
  size_t offset;
  Taps taps;
  size_t divisor;
};

Window clip_window(const PoolAxis& axis, size_t index, size_t size, size_t stride,
                   bool counts_padding) {
  const int64_t start = static_cast<int64_t>(index) * axis.stride - axis.pad_before;
  const auto taps_before = [&](int64_t position) {
    const int64_t room = std::max<int64_t>(position - start, 0);
    return std::min(axis.dilation == 1 ? room : divide_up(room, axis.dilation), axis.kernel);
  };
  const auto end = static_cast<int64_t>(size);
  const int64_t first = taps_before(0);
  const int64_t count = taps_before(end) - first;
  return {count == 0 ? 0 : static_cast<size_t>(start + first * axis.dilation) * stride,
          {static_cast<size_t>(count), static_cast<size_t>(axis.dilation) * stride},
          static_cast<size_t>(counts_padding ? taps_before(end + axis.pad_after) : count)};
}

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

void pool_flat_row(const PoolPlan& plan, const Elements& elements, WindowArgs args) {
  const MoveArgs pixels = args.block;
  const size_t pixel_bytes = plan.channels * elements.size;
  if (pixels.from_stride == pixel_bytes && pixels.to_stride == pixel_bytes) {
    args.block = {pixels.from, 0, pixels.to, 0, 1, pixels.rows * plan.channels};
    return call_widest(plan.combiner.of_inputs, args);
  }
  alignas(kAlignment) uint8_t all[kSpareBytes];
  const size_t step = sizeof all / pixels.from_stride;
  for (size_t first = 0; first < pixels.rows; first += step) {
    const size_t count = std::min(step, pixels.rows - first);
    const size_t spanned = (count - 1) * static_cast<size_t>(plan.horizontal.stride) + 1;
    args.block = {pixels.from + first * pixels.from_stride, 0, all, 0, 1, spanned * plan.channels};
    call_widest(plan.combiner.of_inputs, args);
    elements.move.copy({all, pixels.from_stride, pixels.to + first * pixels.to_stride,
                        pixels.to_stride, count, pixel_bytes},
                       0);
  }
}

}  // namespace

void run_pool(const PoolPlan& plan, const Elements& elements, const uint8_t* input, uint8_t* output,
              const Threads& threads) {
  const Images& in = plan.input;
  const Images& out = plan.output;
  const PoolAxis& across = plan.horizontal;
  const bool flat = flat_rows_pay(plan, plan.channels * elements.size);
  // The windows of the outputs before this one end within the image.
  const int64_t room =
      static_cast<int64_t>(in.width) + across.pad_before - (across.kernel - 1) * across.dilation;
  const auto whole_end = static_cast<size_t>(divide_up(std::max<int64_t>(room, 0), across.stride));

  const auto pool_piece = [&](size_t row, size_t first, size_t count) {
    const Window down =
        clip_window(plan.vertical, row % out.height, in.height, in.row_stride, plan.counts_padding);
    const uint8_t* from = input + row / out.height * in.height * in.row_stride + down.offset;
    uint8_t* to = output + row * out.row_stride;
    for (size_t x = first; x < first + count;) {
      const Window along = clip_window(across, x, in.width, in.pixel_stride, plan.counts_padding);
      const bool whole = static_cast<int64_t>(along.taps.count) == across.kernel;
      const size_t pixels = whole ? std::min(whole_end, first + count) - x : 1;
      WindowArgs args = {{from + along.offset, static_cast<size_t>(across.stride) * in.pixel_stride,
                          to + x * out.pixel_stride, out.pixel_stride, pixels, plan.channels},
                         along.taps,
                         down.taps,
                         elements.origin.flip,
                         {}};
      if (plan.combiner.sums) {
        args.finish = finish_for(elements, along.taps.count * down.taps.count,
                                 std::max<size_t>(along.divisor * down.divisor, 1));
      }
      if (flat && pixels > 1) {
        pool_flat_row(plan, elements, args);
      } else {
        call_widest(plan.combiner.of_inputs, args);
      }
      x += pixels;
    }
    if (plan.combiner.sums) return;
    elements.recode_in_place(to + first * out.pixel_stride, out.pixel_stride, count, plan.channels);
  };
  for_each_span(threads, plan.batch * out.height * out.width, 1, [&](size_t begin, size_t end) {
    for (size_t row = begin / out.width, x = begin % out.width; begin < end; ++row, x = 0) {
      const size_t count = std::min(out.width - x, end - begin);
      pool_piece(row, x, count);
      begin += count;
    }
  });
}

}  // namespace quoin
