// The elementwise kernels of the level being compiled.
#pragma once

#include "ukernels/elementwise/types.h"

namespace quoin {
namespace {

template <class Simd, class Family>
void install_elementwise(Family& /*kernels*/) {}

}  // namespace
}  // namespace quoin
