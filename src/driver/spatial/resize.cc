#include "driver/spatial/resize.h"

#include <algorithm>
#include <cstring>

namespace quoin {
namespace {

// A strip's samples, and two of its lines in f32, stay in L1.
constexpr size_t kStripPixels = 512;
constexpr size_t kLineElements = 2048;
struct StripScratch {
  float lines[2][kLineElements + kAlignment / 4];  // With a vector to spare.
  Sample samples[kStripPixels];
};
static_assert(sizeof(StripScratch) <= kResizeScratchBytes);

// The formulas of quoin_coordinates, for a scale of `grown` / `given`. With whole numbers for both,
// in double, only the division rounds, so a position on or halfway between pixels is exact.
template <class Real>
Real position_of(quoin_coordinates coordinates, Real i, Real inputs, Real outputs, Real grown,
                 Real given) {
  if (coordinates == QUOIN_COORDINATES_ASYMMETRIC) return i * given / grown;
  if (coordinates == QUOIN_COORDINATES_ALIGN_CORNERS)
    return outputs == 1 ? 0 : i * (inputs - 1) / (outputs - 1);
  if (coordinates == QUOIN_COORDINATES_PYTORCH_HALF_PIXEL && outputs == 1) return 0;
  const bool centres = coordinates == QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC;
  const Real shift = centres ? inputs / 2 * (1 - outputs * given / (grown * inputs)) : 0;
  return shift + (i + Real{0.5}) * given / grown - Real{0.5};
}

Sample sample_at(const ResizePlan& plan, size_t index, size_t inputs, size_t outputs, float scale,
                 size_t stride) {
  const double position =
      scale != 0 ? position_of<float>(plan.coordinates, index, inputs, outputs, scale, 1)
                 : position_of<double>(plan.coordinates, index, inputs, outputs, outputs, inputs);
  // An absurd scale can make the position NaN, which this turns into 0.
  const double inside = position > 0 ? std::min(position, static_cast<double>(inputs - 1)) : 0;
  auto first = static_cast<size_t>(static_cast<int32_t>(inside));
  const double fraction = inside - static_cast<double>(first);
  if (plan.interpolation == QUOIN_RESIZE_BILINEAR && fraction != 0) {
    return {{first * stride, (first + 1) * stride},
            {static_cast<float>(1 - fraction), static_cast<float>(fraction)}};
  }
  if ((plan.interpolation == QUOIN_RESIZE_NEAREST_CEIL && fraction > 0) ||
      (plan.interpolation == QUOIN_RESIZE_NEAREST_HALF_DOWN && fraction > 0.5) ||
      (plan.interpolation == QUOIN_RESIZE_NEAREST_HALF_UP && fraction >= 0.5)) {
    ++first;
  }
  // Half of one pixel twice, since a weight of 0 would turn an Inf into NaN.
  return {{first * stride, first * stride}, {0.5F, 0.5F}};
}

// Some columns and channels of the output, for any of its rows.
class Strip {
 public:
  Strip(const ResizePlan& plan, const Elements& elements, StripScratch& scratch, size_t first_pixel,
        size_t pixels, size_t channels)
      : plan_(plan), elements_(elements), scratch_(scratch), pixels_(pixels), channels_(channels) {
    const Images& in = plan.input;
    for (size_t i = 0; i < pixels; ++i) {
      scratch.samples[i] = sample_at(plan, first_pixel + i, in.width, plan.output.width,
                                     plan.scale_width, in.pixel_stride);
      const size_t pixels_end = scratch.samples[i].offsets[1] + in.pixel_stride;
      if (channels == 3 && in.pixel_stride == 3 * elements.size &&
          pixels_end < in.width * in.pixel_stride) {
        widened_ = i + 1;
      }
    }
  }

  void pick_row(const uint8_t* from, uint8_t* to) {
    const size_t stride = plan_.output.pixel_stride;
    const size_t bytes = channels_ * elements_.size;
    if (from != sources_[0]) {
      call_widest(plan_.kernels.pick,
                  {{from, 0, to, stride, pixels_, bytes}, scratch_.samples, {}});
      elements_.recode_in_place(to, stride, pixels_, bytes);
    } else if (stride == bytes) {
      memcpy(to, to - plan_.output.row_stride, pixels_ * bytes);
    } else {
      elements_.move.copy({to - plan_.output.row_stride, stride, to, stride, pixels_, bytes}, 0);
    }
    sources_[0] = from;
  }

  void blend_row(const uint8_t* image, const Sample& rows, uint8_t* to) {
    const size_t stride = plan_.output.pixel_stride;
    BlendArgs args = {
        {at<uint8_t>(scratch_.lines, 0), 4 * channels_, to, stride, pixels_, channels_},
        rows,
        elements_.range};
    if (stride == channels_ * elements_.size) {
      args.block.rows = 1;
      args.block.columns *= pixels_;
    }
    for (size_t side = 0; side < 2; ++side) {
      const size_t line = line_of(image + rows.offsets[side], image + rows.offsets[1 - side]);
      args.sample.offsets[side] = line * sizeof scratch_.lines[0];
      if (elements_.size == 1) args.sample.weights[side] *= static_cast<float>(elements_.ratio);
    }
    (elements_.size == 1 ? plan_.kernels.blend_codes : plan_.kernels.blend_f32)(args);
  }

 private:
  // Which line holds the input row at `from`, stretched to the output's width. Keeps that of
  // `kept`.
  size_t line_of(const uint8_t* from, const uint8_t* kept) {
    if (sources_[0] == from || sources_[1] == from) return sources_[0] == from ? 0 : 1;
    const size_t line = sources_[0] == kept ? 1 : 0;
    sources_[line] = from;
    const auto stretch = [&](size_t first, size_t end, size_t columns) {
      call_widest(elements_.size == 1 ? plan_.kernels.stretch_codes : plan_.kernels.stretch_f32,
                  {{from, 0, at<uint8_t>(scratch_.lines[line], 4 * first * channels_),
                    4 * channels_, end - first, columns},
                   scratch_.samples + first,
                   elements_.origin});
    };
    if (widened_ != 0) stretch(0, widened_, 4);
    stretch(widened_, pixels_, channels_);
    // The blend reads the rest of its last vector, where stale bits could be slow subnormals.
    memset(scratch_.lines[line] + pixels_ * channels_, 0, kAlignment);
    return line;
  }

  const ResizePlan& plan_;
  const Elements& elements_;
  StripScratch& scratch_;
  size_t pixels_;
  size_t channels_;
  // These first pixels of an RGB picture fill a vector of four with the next pixel's red.
  size_t widened_ = 0;
  const uint8_t* sources_[2] = {};
};

}  // namespace

void run_resize(const ResizePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads) {
  const Images& in = plan.input;
  const Images& out = plan.output;
  const size_t channel_step = std::min(plan.channels, kLineElements);
  const size_t pixel_step = std::min(kLineElements / channel_step, kStripPixels);
  const size_t rows = plan.batch * out.height;
  // A band's first row stretches lines that the band above also needs, so bands are few.
  const size_t band_rows = divide_up(rows, threads.count() == 1 ? 1 : 2 * threads.count());
  const size_t strips = divide_up(out.width, pixel_step);
  threads.for_each(divide_up(rows, band_rows) * strips, [&](size_t item, size_t worker) {
    const size_t x = item % strips * pixel_step;
    const size_t first_row = item / strips * band_rows;
    for (size_t channel = 0; channel < plan.channels; channel += channel_step) {
      Strip strip(plan, elements, *at<StripScratch>(workspace, worker * kResizeScratchBytes), x,
                  std::min(pixel_step, out.width - x),
                  std::min(channel_step, plan.channels - channel));
      for (size_t row = first_row; row < std::min(rows, first_row + band_rows); ++row) {
        const uint8_t* image =
            input + row / out.height * in.height * in.row_stride + channel * elements.size;
        uint8_t* to =
            output + row * out.row_stride + x * out.pixel_stride + channel * elements.size;
        const Sample sample = sample_at(plan, row % out.height, in.height, out.height,
                                        plan.scale_height, in.row_stride);
        if (plan.interpolation == QUOIN_RESIZE_BILINEAR) {
          strip.blend_row(image, sample, to);
        } else {
          strip.pick_row(image + sample.offsets[0], to);
        }
      }
    }
  });
}

}  // namespace quoin
