// The tables and arguments of the GEMM kernels. For each row i and column n, a kernel computes
//   out[i][n] = epilogue(initial[n] + sum over the window's taps and steps of a[i][...] *
//   w[...][n])
#pragma once

#include <quoin/base.h>

#include <cstddef>
#include <cstdint>

#include "config/tuning.h"
#include "ukernels/code_range.h"
#include "ukernels/move/types.h"

namespace quoin {

// What a kernel reads as `a`. kWidenedU8 is u8 codes in 16-bit elements.
enum class InputFormat : uint8_t { kF32, kU8, kS8, kWidenedU8, kBf16 };

static constexpr size_t input_size(InputFormat format) {
  if (format == InputFormat::kF32) return 4;
  return format == InputFormat::kWidenedU8 || format == InputFormat::kBf16 ? 2 : 1;
}

// Weights lie in panels of `panel_width` columns. Each step of a panel has `k_group` consecutive
// weights of its first column, then of its second, and so on.
struct PanelLayout {
  uint8_t panel_width;
  uint8_t k_group;
};

// Rows lie on a grid, row-major: output pixels, or a single line for a matmul. Strides in bytes.
struct GridStrides {
  size_t y;
  size_t x;
};

// A rectangle of taps. Each is `steps` contiguous groups of `k_group` elements. Only the height may
// be 0.
struct Window {
  size_t height;
  size_t width;
  size_t steps;
  GridStrides a;
  GridStrides w;  // Within a panel.
};

// The stages of the epilogue, in their order. With no store bit, accumulators are stored as is.
enum EpilogueStage : uint32_t {
  kResume = 1U << 0,            // f32 only: start from `out` rather than `initial`.
  kRowQuantization = 1U << 1,   // -= row zero point * column sum; later, scale by the row's too.
  kWeightZeroPoints = 1U << 2,  // -= weight zero point * row sum.
  kAddBias = 1U << 3,           // After scaling.
  kClamp = 1U << 4,
  kStoreF32 = 1U << 5,
  kStoreF16 = 1U << 6,
  kStoreCodes = 1U << 7,  // Needs kClamp, unless the scaled values are known to fit in int32.
};

// One 4-byte value for each column, readable to the end of the last panel. NULL where unused.
struct ColumnArrays {
  const void* initial;  // Of the accumulators' type. NULL stands for zeros.
  const void* sums;     // Of weight - zero point.
  const int32_t* zero_points;
  const float* scales;
  const float* bias;
};

struct Epilogue {
  uint32_t stages;
  CodeRange codes;
  float min;
  float max;
  ColumnArrays columns;
  const quoin_quantization* row_quantization;
  const int32_t* row_sums;
};

// What was taken off one weight; see BytePairKernels.
struct Excess {
  static constexpr size_t kMostDepth = 65536;

  int8_t value;
  uint8_t byte;  // Where the weight lies in its step.
  uint16_t k;    // Where that step begins in a row of `a`.
};

constexpr size_t kWholeShare = 256;

struct GemmArgs {
  const uint8_t* a;
  GridStrides a_strides;
  uint8_t* out;
  GridStrides out_strides;
  size_t grid_width;
  size_t columns;  // They end within the tile's last panel.
  Window window;
  const uint8_t* w;
  size_t panel_stride;
  size_t next_w;  // From `w` to the weights that follow these, to prefetch. 0 if unknown.
  // For a job that streams its weights, what each row fetches of those: out of kWholeShare, and in
  // bytes of a panel. Otherwise 0.
  size_t row_share;
  size_t row_share_bytes;
  // From `out` to where post-operations will put its values, which tiles then prefetch instead.
  size_t final_out;
  Epilogue epilogue;
  // For BytePairKernels: where the list of each of the tile's panels begins, and the last one ends.
  const Excess* const* excess;
};

struct Tile {
  uint8_t rows;
  uint8_t columns;
  // Any number of rows; the last tile of them may be partial.
  void (*run)(const GemmArgs& args, size_t first_row, size_t end_row);
};

constexpr size_t kMostTileColumns = 128;
// Tiles of so few rows take no turns at prefetching.
constexpr size_t kStreamingRows = 2;

// The kernels that share one layout of weights.
struct TileSet {
  // By falling columns and then falling rows. The last is one panel wide.
  const Tile* tiles;
  uint8_t count;
  uint16_t main_columns;  // Wider tiles are only for jobs of as few rows as they have.
  uint8_t lanes;
  InputFormat input;
  uint8_t weight_size;  // In bytes, as packed.
  PanelLayout layout;
  Blocking blocking;
};

// Sums each row's window of `a`, for whole lines of the grid.
using RowSums = void (*)(const GemmArgs& args, size_t rows, int32_t* sums);

struct GemmKernels {
  TileSet f32;
  TileSet int8;
  RowSums row_sums;  // In int8's input format.
};

// Only where has_bf16() allows. The tiles take both operands as bf16, and their sums are f32.
struct Bf16Kernels {
  TileSet tiles;
  RoundRows round;
};

// Optional, for levels whose 8-bit tiles widen. pmaddubsw multiplies twice as many bytes at once,
// but adds each two products in 16 bits, with saturation. Inputs are at most 255, and 255 * 128
// fits, so only a *large pair* can saturate: two weights whose sum is above 128 in size. Trained
// weights have few. So each is cut down to 128 beforehand, and what it lost goes in a list, whose
// products the tile adds in one further step each. The sums are exact for any input.
//
// Where weights are smaller still, the pairs of two steps can be added in 16 bits too, which saves
// a quarter of the multiplies. Such a *quad* is large if its positive weights, or its negative
// ones, add up to more than 128 in size. Below, `steps` is 1 for pairs and 2 for quads.
struct BytePairKernels {
  // By `steps` less 1; those for quads are optional. The window is one tap.
  TileSet tiles[2];
  // For one panel of `depth` weights a column, as the widening tiles read it. `depth` is a multiple
  // of 4 * steps.
  size_t (*count_large)(const uint8_t* panel, size_t depth, size_t steps);
  // Rewrites such a panel for `tiles`, and returns the end of its list. A large pair takes one
  // entry, and a large quad up to three.
  Excess* (*split_large)(uint8_t* panel, size_t depth, size_t steps, Excess* list);
};

// Optional: for groups of 4, 8 or 16 inputs and as many outputs, which fill no dense tile. A
// panel is one vector, whose columns read the same channels of each tap's `a`, readable to the end
// of the last panel. Panels have the dense layout, but lane n takes the `k_group` channels from n *
// k_group % 16 at every step, and works for small_group_column().
struct SmallGroupKernels {
  TileSet f32;
  TileSet symmetric_int8[3];  // By rising size, for weights whose signed zero points are all 0.
};

// The column that a lane works for at one of a tap's `steps` steps. Inputs never move between
// lanes, so over the steps each lane's inputs must meet every column of their group once.
//
// f32: lane n holds channel n, and a group has `steps` channels, a power of two. So n ^ step stays
// within the group, and visits all of it.
//
// Bytes: lane n holds quad n % 4 of the 16 channels, and a group has `steps` quads and 4 * steps
// columns. The quad's group starts at column n % 4 / steps * 4 * steps. Four lanes hold that quad,
// and the one numbered n / 4 takes `steps` of the columns, in the order that n ^ step gives.
//
// With XOR, the lanes that share a column are neighbours, so cheap shuffles add them up.
static constexpr size_t small_group_column(size_t lane, size_t step, size_t steps, size_t k_group) {
  const size_t n = lane ^ step;
  return k_group == 1 ? n : n % 4 / steps * 4 * steps + n / 4 * steps + n % steps;
}

}  // namespace quoin
