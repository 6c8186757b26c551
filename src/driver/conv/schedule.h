// Cuts a convolution's images into bands that fit the cache and feed the threads.
#pragma once

#include "driver/conv/convolution.h"

namespace quoin {

struct AxisExtent {
  int64_t input_size;
  int64_t output_size;
  int64_t padding;   // Before the input, if forward.
  int64_t cropping;  // Before the output, if transposed.
};

// In bytes. For NCHW, `pixel` is the size of an element.
struct TensorStrides {
  size_t image;
  size_t row;
  size_t pixel;
};

struct ConvSizes {
  size_t batch;
  AxisExtent y;
  AxisExtent x;
  TensorStrides input;
  TensorStrides output;
};

struct AxisBands {
  Range cells;
  int64_t band_cells;
  size_t count;
};

struct ConvSchedule {
  AxisBands y;
  AxisBands x;
  size_t slices;  // Of a band's groups, or of its columns if there is one group.
  size_t threads;
  bool clips;   // Border cells skip the taps in padding, so the input needs no border.
  bool stages;  // The input is copied, rather than read where it is.

  // Offsets into one thread's workspace.
  size_t gathered;  // An NCHW input's band, as NHWC.
  size_t staged;    // The band as the kernels read it.
  size_t row_sums;
  size_t folded;     // One group's GEMM output, before its cells are unfolded.
  size_t scattered;  // An NCHW output's band, as NHWC.
  size_t thread_bytes;
};

// Kernels may read this far past a staged band, into zeros.
constexpr size_t kStagingSlack = 128;

quoin_status schedule_convolution(const Convolution& conv, const ConvSizes& sizes,
                                  size_t max_threads, ConvSchedule& schedule, quoin_error* error);

}  // namespace quoin
