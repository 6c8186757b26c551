// `Simd`: the wrapper of vector.h for the level being compiled. Include this before any intrinsics.
#pragma once

// clang-format off
#if defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/portable/simd.h"
#define QUOIN_WRAPPER Scalar
#elif defined(__AVX512BW__)
#include "ukernels/x86/simd512.h"
#define QUOIN_WRAPPER Zmm
#elif defined(__AVX2__)
#include "ukernels/x86/simd256.h"
#define QUOIN_WRAPPER Ymm
#elif defined(__x86_64__)
#include "ukernels/x86/simd128.h"
#define QUOIN_WRAPPER Xmm
#else
#include "ukernels/arm/simd.h"
#define QUOIN_WRAPPER Neon
#endif
// clang-format on
#include "ukernels/families.h"

namespace quoin {
namespace {

using Simd = QUOIN_WRAPPER;

}  // namespace
}  // namespace quoin
