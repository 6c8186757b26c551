// The table of the kernels that convert between f16 and f32.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin {

using HalvesKernel = void (*)(const uint8_t* from, uint8_t* to, size_t count);

struct HalvesKernels {
  HalvesKernel widen;
  HalvesKernel narrow;  // Ties go to even.
};

}  // namespace quoin
