#include "driver/spatial/pool_lines.h"

#include <cmath>

#include "driver/elementwise/spans.h"
#include "driver/image.h"

namespace quoin {
namespace {

// In floats. All of it lies on the stack.
constexpr size_t kLongestLine = 512;
constexpr size_t kAllLines = 4 * kLongestLine;
constexpr size_t kSpare = kAlignment / sizeof(float);
constexpr size_t kMostLines = 128;

// Some columns of the output, for any of its rows.
class Strip {
 public:
  Strip(const PoolPlan& plan, size_t first, size_t pixels) : plan_(plan), first_(first) {
    const PoolAxis& across = plan.horizontal;
    const int64_t left = static_cast<int64_t>(first) * across.stride - across.pad_before;
    const Range read = {left,
                        left + static_cast<int64_t>(pixels - 1) * across.stride + across.span()};
    inside_ = within(read, static_cast<int64_t>(plan.input.width));
    skipped_ = inside_.size() == 0 ? 0 : static_cast<size_t>(inside_.begin - left);
    columns_ = pixels * plan.channels;
    line_bytes_ = read.count() * plan.input.pixel_stride;
    // What stands for padding is never overwritten.
    const float nothing = plan.combiner.sums ? 0 : -INFINITY;
    for (float& element : lines_) element = nothing;
    if (!plan.combiner.sums) return;
    float* divisor = column_divisors_;
    for (size_t x = 0, count = 0; x < pixels; x += count) {
      const PoolWindow along = across.window(first + x, plan.input.width, 0, plan.counts_padding);
      count = std::min(along.alike, pixels - x);
      divisor = std::fill_n(divisor, count * plan.channels, static_cast<float>(along.divisor));
    }
    std::fill_n(divisor, kSpare, 1.0F);
  }

  // Rows count through all the images.
  void pool(const uint8_t* input, uint8_t* output, size_t row, size_t end) {
    const Images& out = plan_.output;
    const PoolAxis& across = plan_.horizontal;
    const size_t most = std::min(kAllLines * sizeof(float) / line_bytes_ / 4 * 4, kMostLines);
    for (; row < end; row += most) {
      const size_t count = std::min(most, end - row);
      make_lines(input, row, count);
      plan_.combiner.of_lines({{at<uint8_t>(lines_, 0), line_bytes_,
                                output + row * out.row_stride + first_ * out.pixel_stride,
                                out.row_stride, count, columns_},
                               plan_.channels,
                               static_cast<size_t>(across.stride),
                               {static_cast<size_t>(across.kernel),
                                static_cast<size_t>(across.dilation) * out.pixel_stride},
                               row_divisors_,
                               column_divisors_});
    }
  }

 private:
  void make_lines(const uint8_t* input, size_t row, size_t count) {
    const Images& in = plan_.input;
    const size_t height = plan_.output.height;
    // One call makes the lines of a run of rows or, if images are small, of one row in each.
    const bool by_image = height * height <= 3 * count && height <= count;
    const size_t apart = by_image ? height : 1;
    const size_t image_bytes = in.height * in.row_stride;
    for (size_t line = 0, lines = 0; line < (by_image ? height : count);
         line += by_image ? 1 : lines) {
      const size_t y = (row + line) % height;
      const PoolWindow down =
          plan_.vertical.window(y, in.height, in.row_stride, plan_.counts_padding);
      lines = by_image ? divide_up(count - line, height)
                       : std::min({down.alike, count - line, height - y});
      for (size_t i = 0; plan_.combiner.sums && i < lines; ++i) {
        row_divisors_[line + i * apart] = static_cast<float>(down.divisor);
      }
      if (inside_.size() == 0) continue;
      const uint8_t* image = input + (row + line) / height * image_bytes;
      call_widest(
          plan_.combiner.of_inputs,
          {{image + down.offset + static_cast<size_t>(inside_.begin) * in.pixel_stride,
            by_image ? image_bytes : static_cast<size_t>(plan_.vertical.stride) * in.row_stride,
            at<uint8_t>(lines_, line * line_bytes_ + skipped_ * in.pixel_stride),
            apart * line_bytes_, lines, inside_.count() * plan_.channels},
           down.taps,
           {1, 0},
           0,
           {1, false, 0, {}}});
    }
  }

  alignas(kAlignment) float lines_[kAllLines + kSpare];
  float row_divisors_[kMostLines];
  float column_divisors_[kLongestLine + kSpare];
  const PoolPlan& plan_;
  size_t first_;
  size_t columns_;
  size_t line_bytes_;
  Range inside_;    // The input pixels that a line holds.
  size_t skipped_;  // The pixels of padding before those.
};

}  // namespace

bool suits_lines(const PoolPlan& plan) {
  const PoolAxis& across = plan.horizontal;
  const size_t pixel_bytes = plan.channels * sizeof(float);
  // The kernel takes four lines at once. With one tap down, either way adds in the same order.
  if (plan.vertical.kernel == 1 && plan.batch * plan.output.height < 4) return false;
  // Lines are made of every column, which a stride far past the window would waste.
  return plan.combiner.of_lines != nullptr && plan.channels <= kMostLineChannels &&
         plan.input.pixel_stride == pixel_bytes && plan.output.pixel_stride == pixel_bytes &&
         plan.vertical.kernel <= int64_t{kMostTermsInF32} &&
         across.span() <= static_cast<int64_t>(kMostTermsInF32 / plan.channels) &&
         std::max(across.stride, across.span()) <= 8 * across.kernel;
}

void pool_lines(const PoolPlan& plan, const uint8_t* input, uint8_t* output,
                const Threads& threads) {
  const size_t width = plan.output.width;
  const size_t most = (kLongestLine / plan.channels - static_cast<size_t>(plan.horizontal.span())) /
                          static_cast<size_t>(plan.horizontal.stride) +
                      1;
  const size_t pixels = divide_up(width, divide_up(width, most));
  for_each_row_span(threads, divide_up(width, pixels), plan.batch * plan.output.height,
                    [&](size_t index, size_t row, size_t count) {
                      Strip strip(plan, index * pixels, std::min(pixels, width - index * pixels));
                      strip.pool(input, output, row, row + count);
                    });
}

}  // namespace quoin
