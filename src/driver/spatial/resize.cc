#include "driver/spatial/resize.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace quoin {
namespace {

// A strip's samples, and two of its lines in f32, stay in L1.
constexpr size_t kStripPixels = 512;
constexpr size_t kLineElements = 2048;
constexpr size_t kSampledRows = 256;
struct StripScratch {
  float lines[2][kLineElements + kAlignment / sizeof(float)];  // With a vector to spare.
  Sample samples[kStripPixels];
  Sample rows[kSampledRows];
  LaneSamples lanes;
};
static_assert(sizeof(StripScratch) <= kResizeScratchBytes);

bool blends(const ResizePlan& plan) { return plan.sampling.interpolation == QUOIN_RESIZE_BILINEAR; }

const Shuffler& shuffler_of(const ResizePlan& plan, const Elements& elements) {
  return plan.kernels.shufflers[blends(plan) ? 1 : 0][elements.size == 1 ? 1 : 0];
}

// Whether a vector could hold several pixels, on both sides of a shuffle. Blends go to dense lines.
bool may_shuffle(const ResizePlan& plan, const Elements& elements) {
  const size_t pixel_bytes = plan.channels * elements.size;
  return 2 * plan.channels <= shuffler_of(plan, elements).inputs &&
         plan.input.pixel_stride == pixel_bytes && plan.input.width * plan.channels <= INT32_MAX &&
         (plan.output.pixel_stride == pixel_bytes || blends(plan));
}

// Some columns and channels of the output, for any of its rows.
class Strip {
 public:
  Strip(const ResizePlan& plan, const Elements& elements, StripScratch& scratch, size_t first_pixel,
        size_t pixels, size_t channels)
      : plan_(plan), elements_(elements), scratch_(scratch), pixels_(pixels), channels_(channels) {
    const Images& in = plan.input;
    find_samples(plan.sampling, {in.width, plan.output.width, plan.scale_width, in.pixel_stride},
                 first_pixel, pixels, scratch.samples);
    if (channels == 3 && in.pixel_stride == 3 * elements.size) {
      const size_t last = (in.width - 1) * in.pixel_stride;
      while (widened_ < pixels && scratch.samples[widened_].offsets[1] < last) ++widened_;
    }
    if (may_shuffle(plan, elements)) plan_shuffle();
  }

  // Rows count through all the images, and both pointers are to the first image's.
  void resize(const uint8_t* input, uint8_t* output, size_t row, size_t end) {
    const Images& in = plan_.input;
    const Images& out = plan_.output;
    for (size_t count = 0, sampled = SIZE_MAX; row < end; row += count) {
      const size_t y = row % out.height;
      const size_t first = y - y % kSampledRows;
      const size_t held = std::min(kSampledRows, out.height - first);
      if (std::exchange(sampled, first) != first) {
        find_samples(plan_.sampling, {in.height, out.height, plan_.scale_height, in.row_stride},
                     first, held, scratch_.rows);
      }
      count = std::min(end - row, first + held - y);
      const Sample* rows = scratch_.rows + (y - first);
      const uint8_t* image = input + row / out.height * in.height * in.row_stride;
      uint8_t* to = output + row * out.row_stride;
      if (shuffle_ != nullptr && !blends(plan_)) {
        shuffle(image, rows, count, to);
        elements_.recode_in_place(to, out.row_stride, count, pixels_ * channels_);
        continue;
      }
      for (size_t i = 0; i < count; ++i, to += out.row_stride) {
        blends(plan_) ? blend_row(image, rows[i], to) : pick_row(image + rows[i].offsets[0], to);
      }
    }
  }

 private:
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
        {at<uint8_t>(scratch_.lines, 0), channels_ * sizeof(float), to, stride, pixels_, channels_},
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

  // Finds the most output pixels whose inputs always lie within one vector.
  void plan_shuffle() {
    const Shuffler& shuffler = shuffler_of(plan_, elements_);
    const size_t held = shuffler.inputs / channels_;
    const Sample* samples = scratch_.samples;
    size_t step = shuffler.outputs / channels_;
    for (size_t i = 0; step > 1 && i < pixels_;) {
      const size_t reach =
          samples[std::min(i + step, pixels_) - 1].offsets[1] - samples[i].offsets[0];
      const bool fits = reach < held * plan_.input.pixel_stride;
      i = fits ? i + step : 0;
      if (!fits) --step;
    }
    // The kernels that take a pixel at a time do one of 2^n channels in a single step.
    if (step <= ((channels_ & (channels_ - 1)) == 0 && channels_ >= 4 ? 2 : 1)) return;
    shuffle_ = shuffler.run;
    shuffle_step_ = step * channels_;
    const int shift = __builtin_ctzll(elements_.size);
    for (size_t side = 0; side < (blends(plan_) ? 2 : 1); ++side) {
      int32_t* indices = scratch_.lanes.indices[side];
      float* weights = scratch_.lanes.weights[side];
      for (size_t channel = 0; channel < channels_; ++channel) {
        for (size_t i = 0, lane = channel; i < pixels_; ++i, lane += channels_) {
          indices[lane] = static_cast<int32_t>((samples[i].offsets[side] >> shift) + channel);
          weights[lane] = samples[i].weights[side];
        }
      }
      std::fill_n(indices + pixels_ * channels_, LaneSamples::kSpare, 0);
      std::fill_n(weights + pixels_ * channels_, LaneSamples::kSpare, 0.0F);
    }
    if (elements_.size != 1) return;
    for (size_t i = 0; i < pixels_ * channels_ + LaneSamples::kSpare; ++i) {
      scratch_.lanes.low_bytes[i] = static_cast<uint8_t>(scratch_.lanes.indices[0][i]);
    }
  }

  void shuffle(const uint8_t* image, const Sample* rows, size_t count, uint8_t* to) const {
    shuffle_({{image, 0, to, plan_.output.row_stride, count, pixels_ * channels_},
              rows,
              plan_.input.width * channels_,
              shuffle_step_,
              &scratch_.lanes,
              elements_.origin});
  }

  // Which line holds the input row at `from`, stretched to the output's width. Keeps that of
  // `kept`.
  size_t line_of(const uint8_t* from, const uint8_t* kept) {
    if (sources_[0] == from || sources_[1] == from) return sources_[0] == from ? 0 : 1;
    const size_t line = sources_[0] == kept ? 1 : 0;
    sources_[line] = from;
    const auto stretch = [&](size_t first, size_t end, size_t columns) {
      call_widest(elements_.size == 1 ? plan_.kernels.stretch_codes : plan_.kernels.stretch_f32,
                  {{from, 0, at<uint8_t>(scratch_.lines[line], first * channels_ * sizeof(float)),
                    channels_ * sizeof(float), end - first, columns},
                   scratch_.samples + first,
                   elements_.origin});
    };
    if (shuffle_ != nullptr) {
      const Sample itself{};
      shuffle(from, &itself, 1, at<uint8_t>(scratch_.lines[line], 0));
    } else {
      if (widened_ != 0) stretch(0, widened_, 4);
      stretch(widened_, pixels_, channels_);
    }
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
  void (*shuffle_)(const ShuffleArgs& args) = nullptr;
  size_t shuffle_step_ = 0;
  const uint8_t* sources_[2] = {};
};

}  // namespace

void run_resize(const ResizePlan& plan, const Elements& elements, const uint8_t* input,
                uint8_t* output, uint8_t* workspace, const Threads& threads) {
  const Images& out = plan.output;
  const size_t channel_step = std::min(plan.channels, kLineElements);
  const size_t line = may_shuffle(plan, elements) ? LaneSamples::kCount : kLineElements;
  const size_t pixel_step = std::min(line / channel_step, kStripPixels);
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
      strip.resize(input + channel * elements.size,
                   output + x * out.pixel_stride + channel * elements.size, first_row,
                   std::min(rows, first_row + band_rows));
    }
  });
}

}  // namespace quoin
