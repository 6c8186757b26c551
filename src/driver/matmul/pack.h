// Packs a matmul's weights. Nothing here allocates.
#pragma once

#include "driver/gemm.h"
#include "driver/matmul/source.h"
#include "ukernels/floats/types.h"

namespace quoin {

struct MatrixPacker {
  const Gemm& gemm;
  const MoveKernels& move;
  const WeightSource& source;
  const PackedFormat& format;
  bool skips_block_sums = false;                 // Leaves them 0, where no product will read them.
  decltype(HalfKernels::widen) widen = nullptr;  // For f16 weights that are packed as bf16.

  // Writes every byte of a blob but its header, at any alignment.
  void pack(uint8_t* blob) const;

  // Sums are for quantized weights, and the other two for Family::kInteger.
  struct BlockArrays {
    alignas(kAlignment) uint32_t sums[kMostTileColumns];
    int32_t zero_points[kMostTileColumns];
    float scales[kMostTileColumns];
  };
  // Up to kMostTileColumns columns from `first`, which make whole panels.
  void pack_panels(size_t first, size_t count, uint8_t* panels, BlockArrays& arrays) const;

 private:
  void interleave(size_t first, uint8_t* panel, const int32_t* zero_points,
                  double* block_sums) const;
  void pack_bf16_panel(size_t first, uint8_t* panel) const;
  bool pack_q8_0_panel(size_t first, uint8_t* panel) const;
  void pack_blockwise_panel(size_t first, uint8_t* panel, uint32_t* sums) const;
  void add_block_sums(const uint8_t* panel, size_t column, const uint8_t* nibbles,
                      size_t first_step, size_t steps, double& sum) const;
};

}  // namespace quoin
