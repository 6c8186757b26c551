// The dense tiles of the scalar level.
#pragma once

#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/portable/dots.h"

namespace quoin {
namespace {

class ScalarSummer {
 public:
  void add(const uint8_t* from, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) total_ = add_wrapping(total_, load<int8_t>(from + i));
  }
  int32_t total() const { return total_; }

 private:
  int32_t total_ = 0;
};

inline void install(GemmKernels& kernels) {
  kernels.f32 = tile_set<Dense<FloatDot<Scalar, Tuning::kPanelVectors>>>(Tuning::DenseF32{});
  kernels.int8 = tile_set<Dense<ScalarDot>>(Tuning::DenseInt8{});
  kernels.row_sums = row_sums<ScalarDot, ScalarSummer>;
}

}  // namespace
}  // namespace quoin
