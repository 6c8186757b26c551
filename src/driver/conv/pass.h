// Runs the GEMM of one pass and one group over a rectangle of cells.
#pragma once

#include "driver/conv/image.h"

namespace quoin {

// The cells of one axis, in stretches that have the same taps inside the image.
struct Segments {
  struct Segment {
    Range cells;
    Range taps;
  };
  Segment list[2 * kMostClippedTaps + 1];
  size_t count;
};

class PassRunner {
 public:
  PassRunner(const Convolution& conv, const ConvSizes& sizes, bool clips, const Pass& pass,
             const Rectangle& cells, const InputImage& input, int32_t* row_sums);

  // `output` is addressed by cell.
  void run(size_t group, Share columns, const OutputImage& output) const;

 private:
  using Segment = Segments::Segment;

  template <class Visit>
  void for_each_region(const GemmArgs& whole, const Visit& visit) const;
  void restore_skipped_taps(const Segment& y, const Segment& x, const int32_t* tap_sums,
                            GemmArgs& args, uint32_t* initial) const;

  const Convolution& conv_;
  const ConvSizes& sizes_;
  const Pass& pass_;
  const Rectangle& cells_;
  const InputImage& input_;
  int32_t* row_sums_;
  Segments y_;
  Segments x_;
};

}  // namespace quoin
