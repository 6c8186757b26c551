// What reshape decides about a convolution: it cuts the images into bands that fit the cache and
// the workspace, and that feed the threads.
#pragma once

#include "driver/conv/convolution.h"

namespace quoin {

struct AxisExtent {
  int64_t input_size;
  int64_t output_size;
  int64_t padding;   // Before the input, if forward.
  int64_t cropping;  // Before the output, if transposed.
};

enum class Preference : uint8_t { kIfFaster, kAlways, kNever };

struct ConvSizes {
  size_t batch;
  AxisExtent y;
  AxisExtent x;
  ImageStrides input;
  ImageStrides output;
  Preference winograd;
};

struct AxisBands {
  Range cells;
  int64_t unit;  // Bands begin at multiples of this many cells.
  int64_t band_cells;
  int64_t parts;  // If one cell's outputs are too many for the workspace, bands share a cell.
  size_t count;
};

// The channels of a band: some groups, or some columns if there is one group.
struct Slice {
  Share groups;
  Share columns;
  Share inputs;  // The channels that those read and write.
  Share outputs;
};

struct Band;

struct ConvSchedule {
  // Set by the algorithm, as is each axis's `unit` if it is not 1.
  const char* method;
  void (*run_band)(const Band& band);
  bool clips;              // Border cells skip the taps in padding, so the input needs no border.
  bool stages;             // The input is copied, rather than read where it is.
  bool reads_whole_spans;  // It must not be staged in strips.
  bool wants_large_bands;  // Each has a cost of its own, and is cut further to fit the cache.
  bool measures_input;     // It keeps a magnitude for each pixel that an image of a band reads.
  StagedForm form;
  WinogradSchedule winograd;
  size_t own_bytes;  // The workspace that run_band wants for itself, whatever the band.

  AxisBands y;
  AxisBands x;
  size_t images;  // In a band. More than one only if they are whole.
  size_t slices;
  size_t threads;

  // Offsets into one thread's workspace.
  size_t own;
  size_t gathered;  // For the Stager.
  size_t staged;    // The band as the kernels read it.
  size_t row_sums;
  size_t magnitudes;
  size_t folded;   // One group's GEMM output, before its cells are unfolded.
  size_t results;  // The band as NHWC, before it is transposed or post-operations run.
  size_t planes;   // The band as NCHW, before post-operations run.
  size_t post_scratch;
  size_t thread_bytes;
};

// Kernels may read this far past a staged band, into zeros.
constexpr size_t kStagingSlack = 128;

// docs/embedding.md promises less than 2 MiB.
constexpr size_t kMostThreadBytes = (size_t{2} << 20) - 4096;

// The cells that have an output.
Range cells_of(const Axis& axis, const AxisExtent& extent);

// From the first input that a run of cells reads to the last; with `clips`, within the image.
int64_t span_of(const Axis& axis, const AxisExtent& extent, int64_t cells, bool clips);

// Whether any window reaches outside the input.
bool reads_padding(const Convolution& conv, const ConvSizes& sizes);

// The inputs that a run of cells reads along an axis. They are staged as one stretch, unless the
// taps lie so far apart that a strip for each tap takes less memory.
struct Stretch {
  bool by_tap;
  int64_t strips;
  int64_t length;  // Of each.
};
Stretch stretch_of(const Axis& axis, const AxisExtent& extent, int64_t cells,
                   const ConvSchedule& schedule);

Slice slice_of(const Convolution& conv, size_t index, size_t slices);

void schedule_convolution(const Convolution& conv, const ConvSizes& sizes, size_t max_threads,
                          ConvSchedule& schedule);

}  // namespace quoin
