// The float products that the dense tiles do not take as they are: f16 weights, and f32 ones that
// come at setup for a product too thin to repay packing them. The bits are those of the tiles.
#pragma once

#include "driver/gemm.h"
#include "ukernels/floats/types.h"

namespace quoin {

// So many rows widen f16 weights once, into scratch memory, a stretch of K at a time.
constexpr size_t kRowsToRepayWidening = 64;
constexpr size_t kWidenedDepth = 256;

inline size_t widened_bytes(const Gemm& gemm) {
  return gemm.tiles.main_columns * (4 * kWidenedDepth + kAlignment);
}

// As Gemm::multiply, from the first column. `gemm` is that of f32.
void multiply_halves(const Gemm& gemm, const HalfKernels& half, GemmArgs args, size_t rows,
                     size_t columns, bool prefetch, uint8_t* scratch);

// Strides are in bytes.
struct ThinProduct {
  const uint8_t* a;
  size_t a_stride;
  const uint8_t* w;
  size_t w_stride;
  bool rows_are_columns;  // Of `w`.
  const float* bias;      // Or NULL.
  uint8_t* out;
  size_t out_stride;
  size_t rows;
  size_t depth;
  size_t columns;
  float min;
  float max;
};

constexpr size_t kThinScratchBytes = ThinArgs::kMostVectors * ThinArgs::kSumsStride * 4;

// False, with nothing done, unless the product has few rows or few columns. `panel` has room for
// one panel of the weights.
bool multiply_thin(const Gemm& gemm, const ThinKernels& kernels, const ThinProduct& product,
                   uint8_t* scratch, uint8_t* panel);

}  // namespace quoin
