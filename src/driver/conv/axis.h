// One spatial axis of a convolution, lowered to plain windows over the input.
//
// The axis is cut into cells, each of them one row of the GEMM. In a phase, cell q reads inputs
//   q * input_step + input_origin + t * tap_step     for t below `taps`
// and writes outputs
//   q * output_step + output_origin + j              for j below `outputs`.
// Positions count from before any padding or cropping. A forward axis has one phase. A transposed
// one has a phase for each step of the stride, so no stuffed zero is multiplied. Folding makes a
// single phase whose cell holds several outputs, as further columns of the GEMM.
#pragma once

#include "driver/image.h"

namespace quoin {

struct AxisGeometry {
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  bool transposed;
};

struct Phase {
  int64_t taps;
  int64_t input_origin;
  int64_t output_origin;
};

class Axis {
 public:
  Axis() = default;
  // A folded cell covers `fold` outputs if forward, and `fold` inputs if transposed. 0: no folding.
  Axis(const AxisGeometry& geometry, int64_t fold);

  const AxisGeometry& geometry() const { return geometry_; }
  int64_t input_step() const { return input_step_; }
  int64_t tap_step() const { return tap_step_; }
  int64_t output_step() const { return output_step_; }
  int64_t outputs() const { return outputs_; }
  int64_t phases() const { return phases_; }
  int64_t phases_with_taps() const {
    return geometry_.kernel < period_ ? geometry_.kernel : period_;
  }
  Phase phase(int64_t index) const;
  int64_t most_taps() const;
  int64_t total_taps() const;
  // Whether some outputs of a cell skip some of its taps, and so have zeros for those weights.
  bool has_absent_taps() const {
    return outputs_ > 1 && most_taps() * outputs_ !=
                               geometry_.kernel * (geometry_.transposed ? input_step_ : outputs_);
  }

  // The inputs that cell 0 reads in any phase.
  Range reach() const { return reach_; }

  // Which of the kernel's taps joins a phase's tap to its output `j`, or -1 if none does.
  int64_t kernel_index(const Phase& phase, int64_t tap, int64_t j) const;

 private:
  AxisGeometry geometry_;
  int64_t input_step_;
  int64_t tap_step_;
  int64_t output_step_;
  int64_t outputs_;
  int64_t phases_;
  Range reach_;
  // With several phases, every `period_`-th tap of the kernel belongs to one phase.
  int64_t period_;
  int64_t inverse_;  // Of tap_step_, modulo period_.
};

}  // namespace quoin
