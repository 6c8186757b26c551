#pragma once
namespace quoin {
struct GemmKernels {};
struct Int4Kernels {};
struct DepthwiseKernels {};
}  // namespace quoin
