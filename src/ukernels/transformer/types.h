// The tables of the kernels of attention, softmax, the norms and rotary embedding. Strides count
// elements, unless their names say bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ukernels/move/types.h"

namespace quoin {

// c = a * b, or c += a * b, for small row-major matrices. Each element adds its products in order
// of depth, so its bits depend neither on the tile it falls in nor on where a call cuts the depth.
struct ProductArgs {
  const float* a;
  size_t a_stride;
  const float* b;
  size_t b_stride;
  float* c;
  size_t c_stride;
  size_t rows, columns, depth;  // The columns are whole vectors, and the depth is at least 1.
  bool accumulates;
};

// Rows that will be read later. For each line that a kernel reads, it fetches one of theirs.
struct Ahead {
  const uint8_t* data;
  size_t row_bytes;
};

// Copies a matrix of f32 or f16 into rows of f32, and fills the last vector of each with anything.
struct StageArgs {
  const uint8_t* from;
  size_t row_bytes, column_bytes;  // The source's strides.
  size_t element_size;
  size_t rows, columns;
  float* to;
  size_t to_stride;
  Ahead ahead;
};

// From `begin` to before `end`.
struct KeyRange {
  size_t begin, end;
};

// Keys between two updates of a query's sums. Changing it changes results in their last bits.
constexpr size_t kBlockKeys = 256;

// Rows whose scores are held at once. Measured on Ice Lake, at avx2 and avx512.
constexpr size_t kStripRows = 24;

// Added to a product, this or less leaves a key no weight beside an ordinary one.
constexpr float kNegligible = -0x1p100F;

// What turns products into scores.
struct ScoreRule {
  float softcap;  // Or 0.
  float fill;
  bool fill_where_true;
  bool mask_hides;
  size_t mask_element_size;
  size_t mask_bytes, condition_bytes;  // From key to key.
};

// A query within one block, whose keys are counted from 0.
struct QueryView {
  const uint8_t* mask;  // Each is the entry of the block's first key, or null.
  const uint8_t* condition;
  KeyRange keys;  // Any other gets the weight 0.
};

// A query's sums over some keys lie in one row: the weighted values, padded to whole vectors, and
// then this.
struct Weights {
  float total;
  float highest;  // The score whose weight is 1.
};

struct WeighArgs {
  const ScoreRule* rule;
  const QueryView* queries;
  size_t query_step;  // 1, or 0 if all the rows have one view.
  size_t rows;        // At most kStripRows.
  KeyRange keys;      // Holds those of all the queries, and is not empty.
  float* scores;      // Rows of whole vectors.
  size_t score_stride;
  float* weights;  // Where each row's Weights go.
  size_t sum_stride;
};

// Divides rows of sums by their totals.
struct DivideArgs {
  const float* sums;
  size_t sum_stride;
  float* to;
  size_t row_stride, column_stride;
  size_t rows, columns;
};

// A product of up to kFewRows rows with keys or values where the host has them. Their rows are
// whole vectors of neighbouring elements. The bits are those of staging and then multiplying.
constexpr size_t kFewRows = 4;
struct DirectArgs {
  const float* a;
  size_t a_stride;
  const uint8_t* cache;
  size_t row_bytes, element_size;
  float* c;
  size_t c_stride;
  size_t rows, keys, columns;  // The columns are those of the cache.
  bool accumulates;
  Ahead ahead;
};

struct AttentionKernels {
  size_t lanes;
  void (*stage)(const StageArgs& args);
  void (*multiply)(const ProductArgs& args);
  // c = a * cache^T for whole vectors of keys, and c = a * cache. A level may lack either.
  void (*multiply_keys)(const DirectArgs& args);
  void (*multiply_values)(const DirectArgs& args);
  // Turns products into weights.
  void (*weigh)(const WeighArgs& args);
  // The query's keys, less those at either end that its mask hides; or if the rule's mask hides
  // none, less those to which mask and fill give a kNegligible score.
  KeyRange (*trim)(const ScoreRule& rule, const QueryView& query);
  // Adds rows of sums over later keys to those over earlier ones.
  void (*merge)(float* sums, const float* later, size_t rows, size_t columns, size_t stride);
  // Multiplies whole vectors in place.
  void (*scale)(float* values, size_t count, float factor);
  // Returns whether all the quotients are finite.
  bool (*divide)(const DivideArgs& args);
  // Whether every magnitude is below 2^40. No product of such queries and keys reaches 2^96.
  bool (*is_moderate)(const float* from, size_t stride, size_t rows, size_t columns);
  float (*inverse_root)(float x);
};

// Only where has_bf16() allows. A *pair* is two bf16 values, neighbours in depth, in a float's
// place.
struct Bf16AttentionKernels {
  void (*multiply)(const ProductArgs& args);  // `a` and `b` hold pairs, and `depth` counts them.
  RoundRows round;  // Makes an `a`. A last value that has no partner gets a zero.
  // Makes a `b` in place: rows 2 * i and 2 * i + 1 become row i. Any outside `rows` counts as
  // zeros.
  void (*pair_rows)(float* matrix, size_t stride, KeyRange rows, size_t columns);
};

struct SoftmaxArgs {
  const float* input;
  const float* residual;  // Or null.
  float* output;
  size_t count;  // The length of the axis.
  // Where the axis is not the last: its strides, and how many softmaxes lie side by side.
  size_t input_stride, residual_stride, output_stride, columns;
  bool hidden_rows_nan;
};

struct SoftmaxKernels {
  void (*row)(const SoftmaxArgs& args);
  void (*columns)(const SoftmaxArgs& args);
};

// Of a row times `factor`. The mean is kept as two floats, `centre + offset`: the rounding error of
// one float can be as large as the spread of a row that lies far from zero.
struct Moments {
  float factor;
  float centre;
  float offset;
  float variance;
};

struct Norm {
  const float *input_bias, *scale, *bias;  // Each may be null, as may `residual` and `sum`.
  size_t count;
  float epsilon;
  bool centres;  // Layer norm rather than RMS norm.
  bool plain_edges;
};

struct NormRow {
  const float *x, *residual;
  float *output, *sum;
};

struct NormKernels {
  static constexpr size_t kMostRows = 8;
  // A short row mostly waits for its own sums, so several take each pass in turn.
  void (*rows)(const Norm& norm, const NormRow* rows, size_t count);
};

// output = ((input * factor - centre) * inverse + shift) * scale + bias. Each points to one number
// for a plane, or to one for each channel of a pixel.
struct GroupNormTerms {
  const float *factor, *centre, *inverse, *shift, *scale, *bias;
};

// The Moments of some neighbouring channels, each over some pixels.
struct ChannelMoments {
  static constexpr size_t kMostChannels = 128;
  float centre[kMostChannels], offset[kMostChannels], variance[kMostChannels];
};

struct GroupNormKernels {
  size_t lanes;
  Moments (*measure_plane)(const float* x, size_t pixels);
  void (*measure_pixels)(const float* x, size_t stride, size_t pixels, size_t channels,
                         ChannelMoments& moments);
  void (*normalize_plane)(const GroupNormTerms& terms, const float* x, float* to, size_t pixels);
  void (*normalize_pixel)(const GroupNormTerms& terms, const float* x, float* to, size_t channels);
  float (*inverse_root)(float x);
};

// The pairs of one head.
using RotaryKernel = void (*)(const float* input, const float* cosines, const float* sines,
                              float* output, size_t pairs);

struct RotaryKernels {
  RotaryKernel halves;
  RotaryKernel interleaved;
};

}  // namespace quoin
