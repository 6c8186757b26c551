#include "driver/spatial/samples.h"

#include <algorithm>

namespace quoin {
namespace {

// Every formula of quoin_coordinates has this form.
template <class Real>
struct Formula {
  Real shift;
  Real half;
  Real factor;
  Real divisor;

  Real operator()(Real i) const { return shift + (i + half) * factor / divisor - half; }
};

// For a scale of `grown` / `given`. With whole numbers for both, in double, only the division
// rounds, so a position on or halfway between pixels is exact.
template <class Real>
Formula<Real> formula_of(quoin_coordinates coordinates, Real inputs, Real outputs, Real grown,
                         Real given) {
  const bool aligns = coordinates == QUOIN_COORDINATES_ALIGN_CORNERS;
  if (inputs == outputs && grown == given) return {0, 0, 1, 1};
  if (outputs == 1 && (aligns || coordinates == QUOIN_COORDINATES_PYTORCH_HALF_PIXEL)) {
    return {0, 0, 0, 1};
  }
  if (aligns) return {0, 0, inputs - 1, outputs - 1};
  if (coordinates == QUOIN_COORDINATES_ASYMMETRIC) return {0, 0, given, grown};
  const bool centres = coordinates == QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC;
  return {centres ? inputs / 2 * (1 - outputs * given / (grown * inputs)) : 0, 0.5, given, grown};
}

// A position goes to the next pixel if its fraction is above this.
double rounding_threshold(const Sampling& sampling) {
  const double tolerance = sampling.tie_tolerance;
  if (sampling.interpolation == QUOIN_RESIZE_NEAREST_CEIL) return 0;
  if (sampling.interpolation == QUOIN_RESIZE_NEAREST_HALF_DOWN) return 0.5 + tolerance;
  if (sampling.interpolation == QUOIN_RESIZE_NEAREST_HALF_UP) return 0.5 - tolerance - 0x1p-54;
  return 1;
}

}  // namespace

void find_samples(Sampling sampling, ResizedAxis axis, size_t first, size_t count,
                  Sample* samples) {
  const bool blends = sampling.interpolation == QUOIN_RESIZE_BILINEAR;
  const double threshold = rounding_threshold(sampling);
  const auto last = static_cast<int32_t>(axis.inputs - 1);
  const auto fill = [&](const auto& position_of) {
    for (size_t i = 0; i < count; ++i) {
      const double position = position_of(static_cast<int32_t>(first + i));
      // An absurd scale can make the position NaN, which this turns into 0.
      const double inside = std::min<double>(position > 0 ? position : 0, last);
      const auto pixel = static_cast<int32_t>(inside);
      const double fraction = inside - pixel;
      const size_t offset =
          static_cast<size_t>(pixel + (fraction > threshold ? 1 : 0)) * axis.stride;
      if (blends && (fraction != 0 || (sampling.multiplies_zero_weights && pixel < last))) {
        samples[i] = {{offset, offset + axis.stride},
                      {static_cast<float>(1 - fraction), static_cast<float>(fraction)}};
      } else {
        // Half of one pixel twice, since a weight of 0 would turn an Inf into NaN.
        samples[i] = {{offset, offset}, {0.5F, 0.5F}};
      }
    }
  };
  const quoin_coordinates coordinates = sampling.coordinates;
  const size_t inputs = axis.inputs;
  const size_t outputs = axis.outputs;
  if (axis.scale == 0)
    return fill(formula_of<double>(coordinates, inputs, outputs, outputs, inputs));
  const auto formula = formula_of<float>(coordinates, inputs, outputs, axis.scale, 1);
  const bool last_bit_matters = !blends || sampling.multiplies_zero_weights;
  if (!last_bit_matters || coordinates != QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC)
    return fill(formula);
  // ONNX Runtime works this one out in double from its shift on, which decides the pixels read.
  const Formula<double> wide = {formula.shift, formula.half, formula.factor, formula.divisor};
  fill([&](float i) { return static_cast<float>(wide(i)); });
}

}  // namespace quoin
