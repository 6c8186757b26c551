#include "driver/conv/axis.h"

#include <numeric>

namespace quoin {

Axis::Axis(const AxisGeometry& geometry, int64_t fold)
    : geometry_(geometry), phases_(1), period_(1), inverse_(0) {
  const int64_t span = (geometry.kernel - 1) * geometry.dilation;
  const int64_t common = std::gcd(geometry.stride, geometry.dilation);
  const int64_t cell = fold == 0 ? 1 : fold;
  if (!geometry.transposed) {
    input_step_ = cell * geometry.stride;
    tap_step_ = cell == 1 ? geometry.dilation : common;
    output_step_ = outputs_ = cell;
    reach_ = {0, (cell - 1) * geometry.stride + span + 1};
    return;
  }
  input_step_ = cell;
  tap_step_ = 1;
  output_step_ = outputs_ = cell * geometry.stride;
  reach_ = {-(span / geometry.stride), cell};
  if (fold != 0) return;
  tap_step_ = geometry.dilation / common;
  outputs_ = 1;
  phases_ = geometry.stride;
  period_ = geometry.stride / common;
  while (inverse_ * tap_step_ % period_ != 1 % period_) ++inverse_;
}

// Tap k of a transposed axis joins input i to output i * stride + k * dilation. So it belongs to
// the phase p for which k * dilation = p, modulo the stride.
//
// With `common` the greatest common divisor of stride and dilation, that needs p to be a multiple
// of `common`; other phases have no taps. Dividing by it leaves k * tap_step = p / common, modulo
// `period`. Those two share no factor, so tap_step has an inverse modulo `period`, and multiplying
// by it gives the phase's first tap. Every `period`-th tap after that follows.
//
// Later taps meet earlier inputs, so the window starts at the input of the phase's last tap.
Phase Axis::phase(int64_t index) const {
  if (phases_ == 1) return {ceiling(reach_.size(), tap_step_), reach_.begin, 0};
  const int64_t common = geometry_.stride / period_;
  const int64_t first = index / common * inverse_ % period_;
  if (index % common != 0 || first >= geometry_.kernel) return {0, 0, index};
  const int64_t taps = ceiling(geometry_.kernel - first, period_);
  const int64_t last = first + (taps - 1) * period_;
  return {taps, (index - last * geometry_.dilation) / geometry_.stride, index};
}

int64_t Axis::most_taps() const { return phase(0).taps; }

int64_t Axis::total_taps() const { return phases_ == 1 ? most_taps() : geometry_.kernel; }

int64_t Axis::kernel_index(const Phase& phase, int64_t tap, int64_t j) const {
  const int64_t input = phase.input_origin + tap * tap_step_;
  const int64_t output = phase.output_origin + j;
  const int64_t distance =
      geometry_.transposed ? output - input * geometry_.stride : input - output * geometry_.stride;
  const int64_t index = distance / geometry_.dilation;
  return distance >= 0 && distance % geometry_.dilation == 0 && index < geometry_.kernel ? index
                                                                                         : -1;
}

}  // namespace quoin
