// Runs a product of any size on a set of tile kernels.
#pragma once

#include <quoin/base.h>

#include <algorithm>

#include "config/levels.h"
#include "core/size.h"
#include "ukernels/gemm/types.h"
#include "ukernels/move/types.h"

namespace quoin {

// The most input or output channels of any layer.
constexpr size_t kMostChannels = size_t{1} << 24;

struct Gemm {
  TileSet tiles;
  RowSums row_sums;
  size_t l2_bytes;
  bool depthwise;
  bool is_early_zen = false;
  bool is_later_zen = false;
  // Set by PairSplitter: the first panel of the weights, and the lists of all panels.
  const uint8_t* split_weights = nullptr;
  const Excess* const* excess = nullptr;
  const char* byte_sums = "";  // Ends the kernels' name.
  RoundRows round = nullptr;   // For tiles of bf16.

  size_t panel_width() const { return tiles.layout.panel_width; }
  size_t k_group() const { return tiles.layout.k_group; }
  bool is_bf16() const { return tiles.input == InputFormat::kBf16; }
  bool is_float() const { return tiles.input == InputFormat::kF32 || is_bf16(); }
  size_t input_bytes() const { return input_size(tiles.input); }
  size_t weight_bytes() const { return tiles.weight_size; }

  // What a band of rows may take of L2, beside a block of weights.
  size_t band_bytes() const { return std::min<size_t>(l2_bytes / 2, 512 << 10); }

  // What turns 8-bit codes, signed or not, into the kernels' own.
  uint8_t input_flip(bool is_signed) const {
    return !is_float() && is_signed != (tiles.input == InputFormat::kS8) ? 0x80 : 0;
  }
  quoin_quantization staged(quoin_quantization input, bool is_signed) const {
    if (input_flip(is_signed) != 0) {
      const auto shift = static_cast<uint32_t>(is_signed ? 128 : -128);
      input.zero_point = static_cast<int32_t>(static_cast<uint32_t>(input.zero_point) + shift);
    }
    return input;
  }
  // Whether the kernels read such elements as they are.
  bool reads_directly(bool is_signed) const {
    return input_flip(is_signed) == 0 && tiles.input != InputFormat::kWidenedU8 && !is_bf16();
  }
  // Copies rows into the kernels' format. `rows.columns` counts elements.
  void stage(const MoveKernels& move, MoveArgs rows, bool is_signed) const;

  // A rough time, for choosing how many threads to use.
  double cycles(double multiply_adds) const;

  // How many of the columns that are left the next block should take.
  size_t block_columns(size_t rows, size_t columns_left) const;

  // Narrows `args` to `count` columns from `first`, which starts a panel. `prefetch` is for weights
  // that L2 cannot hold.
  void select_columns(GemmArgs& args, size_t rows, size_t first, size_t count, bool prefetch) const;

  // As RowSums.
  void sum_rows(GemmArgs args, size_t rows, int32_t* sums) const {
    if (excess != nullptr) args.window.steps /= 2;  // The input is not widened.
    row_sums(args, rows, sums);
  }

  // For at most block_columns() columns.
  void multiply_block(const GemmArgs& args, size_t rows) const;

  // For any range of columns that starts a panel.
  void multiply(GemmArgs args, size_t rows, size_t first, size_t end, bool prefetch) const;

 private:
  void run_tiles(const GemmArgs& args, size_t rows) const;
  void split_depth(const GemmArgs& args, size_t rows) const;
};

// A level's dense tiles, for floats or for 8-bit codes.
Gemm dense_gemm(const Level& level, bool is_float);

// Gives dense tiles of f32 those of bf16 instead, if the level has them and they are faster for
// sums of `depth` products.
void prefer_bf16(const Level& level, size_t depth, Gemm& gemm);

struct Share {
  size_t begin;
  size_t end;
};

// Share number `index` of `total`, cut evenly at multiples of `unit`.
Share share_of(size_t total, size_t unit, size_t index, size_t shares);

void skip_columns(ColumnArrays& arrays, size_t count);

// Panels a multiple of 1 KiB apart would fall on the same few sets of the L1 cache.
inline Size spaced_panel_stride(Size bytes) {
  return bytes.value() != 0 && bytes.value() % 1024 == 0 ? bytes + kAlignment : bytes;
}

// Whole panels of 8-bit weights.
struct Panels {
  const uint8_t* data;
  size_t stride;
  size_t columns;
};

// Sums weight - zero point over the first `steps` steps of each column. Several panels at once are
// faster than one.
void sum_columns(const Gemm& gemm, const Panels& panels, size_t steps, const int32_t* zero_points,
                 uint32_t* sums);

// Interleaves rows of weights, one for each column of a panel, in groups of `group_bytes`.
inline void interleave_panel(const MoveKernels& move, const uint8_t* rows, size_t row_stride,
                             size_t panel_width, size_t group_bytes, size_t groups,
                             uint8_t* panel) {
  move.transpose({rows, row_stride, panel, panel_width * group_bytes, panel_width, groups},
                 group_bytes);
}

}  // namespace quoin
