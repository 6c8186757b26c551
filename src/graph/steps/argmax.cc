// A max pool that notes where its maxima were, and the unpooling that puts elements back there.
// Few networks have them, so they are loops for the compiler to make vectors of.
#include "graph/ir/window.h"
#include "graph/steps/steps.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

void keep_larger(const float* __restrict pixel, int32_t place, float* __restrict maxima,
                 int32_t* __restrict places, int64_t channels) {
  for (int64_t i = 0; i < channels; ++i) {
    const bool is_larger = pixel[i] > maxima[i];
    places[i] += (place - places[i]) & -static_cast<int32_t>(is_larger);
    maxima[i] = is_larger ? pixel[i] : maxima[i];
  }
}

void keep_at(const float* __restrict pixel, const int32_t* __restrict places, int32_t place,
             float* __restrict output, int64_t channels) {
  for (int64_t i = 0; i < channels; ++i) {
    const float element = pixel[i];
    output[i] = places[i] == place ? element : 0;
  }
}

class ArgmaxStep final : public Step {
 public:
  explicit ArgmaxStep(const Operation& its_operation)
      : Step(its_operation),
        height_(pool_window(operation.as.pool, 0)),
        width_(pool_window(operation.as.pool, 1)) {
    require_f32(operation);
  }

  void plan(Planner& planner) const override {
    if (planner.output().count() == 0) return;
    const Tensor input = planner.fitted(planner.input(0), Strides::kDense);
    const Tensor output = planner.staged(planner.output(), Strides::kDense);
    require(input.count() != 0, "the input is empty");
    const bool pools = operation.kind == QUOIN_OP_ARGMAX_POOL;
    const Tensors tensors = {pools ? input : output, pools ? output : input,
                             pools ? planner.staged(planner.output(1), Strides::kDense)
                                   : planner.fitted(planner.input(1), Strides::kDense)};
    const int64_t rows = tensors.small.dims[0] * tensors.small.dims[1];
    const int64_t lanes = std::clamp<int64_t>(tensors.large.count() / kFloatsWorthSharing, 1,
                                              narrow(planner.max_threads()));
    planner.plan_lanes(static_cast<size_t>(lanes), [&](Planner& single, size_t lane) {
      const int64_t share = (rows + lanes - 1) / lanes;
      const int64_t first = share * static_cast<int64_t>(lane);
      single.add(
          [this, tensors, pools, first, end = std::min(first + share, rows)](const Frame& frame) {
            for (int64_t row = first; row < end; ++row) {
              pools ? pool_row(frame, tensors, row) : unpool_row(frame, tensors, row);
            }
          });
    });
  }

 private:
  struct Tensors {
    Tensor large;
    Tensor small;
    Tensor places;
  };

  int32_t place_of(int64_t y, int64_t x) const {
    return static_cast<int32_t>(x * height_.kernel + y);
  }

  // Rows are those of the small tensor, and count through the batch.
  void pool_row(const Frame& frame, const Tensors& tensors, int64_t row) const {
    const Dims& large = tensors.large.dims;
    const Dims& small = tensors.small.dims;
    const int64_t channels = small[3];
    const float* image =
        frame.data<float>(tensors.large) + row / small[1] * large[1] * large[2] * channels;
    const int64_t top = row % small[1] * height_.stride - height_.padding(large[1]).begin;
    int64_t left = -int64_t{width_.padding(large[2]).begin};
    const auto pixel = [&](int64_t y, int64_t x) {
      return image + (std::clamp<int64_t>(top + y, 0, large[1] - 1) * large[2] +
                      std::clamp<int64_t>(left + x, 0, large[2] - 1)) *
                         channels;
    };
    float* maxima = frame.data<float>(tensors.small) + row * small[2] * channels;
    int32_t* places = frame.data<int32_t>(tensors.places) + row * small[2] * channels;
    std::fill_n(places, small[2] * channels, 0);
    for (int64_t column = 0; column < small[2]; ++column) {
      std::copy_n(pixel(0, 0), channels, maxima);
      for (int64_t x = 0; x < width_.kernel; ++x) {
        for (int64_t y = x == 0 ? 1 : 0; y < height_.kernel; ++y) {
          keep_larger(pixel(y, x), place_of(y, x), maxima, places, channels);
        }
      }
      left += width_.stride;
      maxima += channels;
      places += channels;
    }
  }

  void unpool_row(const Frame& frame, const Tensors& tensors, int64_t row) const {
    const int64_t channels = tensors.small.dims[3];
    const int64_t length = tensors.small.dims[2] * channels;
    const float* input = frame.data<float>(tensors.small) + row * length;
    const int32_t* places = frame.data<int32_t>(tensors.places) + row * length;
    float* output =
        frame.data<float>(tensors.large) + row * length * height_.kernel * width_.kernel;
    for (int64_t y = 0; y < height_.kernel; ++y) {
      for (int64_t at = 0; at < length; at += channels) {
        for (int64_t x = 0; x < width_.kernel; ++x, output += channels) {
          keep_at(input + at, places + at, place_of(y, x), output, channels);
        }
      }
    }
  }

  Window height_;
  Window width_;
};

}  // namespace

StepPointer make_argmax(const Operation& operation, const Settings& /*settings*/) {
  return std::make_unique<ArgmaxStep>(operation);
}

}  // namespace quoin::graph
