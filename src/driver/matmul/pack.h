// Packs a matmul's weights. Nothing here allocates.
#pragma once

#include "driver/gemm.h"
#include "driver/matmul/source.h"

namespace quoin {

struct MatrixPacker {
  const Gemm& gemm;
  const MoveKernels& move;
  const WeightSource& source;
  const PackedFormat& format;

  // Writes every byte of a blob, at any alignment.
  void pack(uint8_t* blob) const;

  // One panel's weights, from column `first`. The arrays are for 8-bit weights.
  struct PanelArrays {
    uint32_t* sums;
    int32_t* zero_points;
    float* scales;
  };
  void pack_panel(size_t first, uint8_t* panel, const PanelArrays& arrays) const;

 private:
  void interleave(size_t first, uint8_t* panel, const int32_t* zero_points,
                  double* block_sums) const;
  void pack_blocks(size_t first, uint8_t* panel, uint32_t* sums) const;
  void add_block_sums(const uint8_t* panel, size_t column, const uint8_t* runs, size_t first_run,
                      size_t count, double& sum) const;
};

}  // namespace quoin
