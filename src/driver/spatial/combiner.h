// The window kernels of one operator, and how their sums become its results.
#pragma once

#include <algorithm>

#include "config/levels.h"
#include "driver/spatial/elements.h"

namespace quoin {

// So that 255 times as much fits int32.
constexpr size_t kMostSummedCodes = size_t{1} << 23;

struct Combiner {
  bool sums;  // Or else takes maxima.
  KernelsByWidth<WindowArgs> of_inputs;
  KernelsByWidth<WindowArgs> of_partials;  // Combines results that were not finished.
  size_t partial_size;

  static Combiner choose(const Level& chosen, const Elements& elements, bool sums) {
    const auto kernels = select_kernels<WindowKernels>(chosen);
    if (elements.size == 1 && sums) return {sums, kernels.sum_codes, kernels.sum_s32, 4};
    const auto& own = sums                 ? kernels.sum_f32
                      : elements.size == 1 ? kernels.max_codes
                                           : kernels.max_f32;
    return {sums, own, own, elements.size};
  }
};

// For a sum of `count` inputs that is divided by `divisor`.
inline Finish finish_for(const Elements& elements, size_t count, size_t divisor) {
  if (elements.size != 1) return {static_cast<float>(divisor), false, 0, {}};
  return {static_cast<float>(elements.ratio / static_cast<double>(std::max<size_t>(divisor, 1))),
          true, static_cast<int32_t>(count * elements.origin.zero_point), elements.range};
}

}  // namespace quoin
