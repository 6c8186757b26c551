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
  void (*of_lines)(const LineArgs& args);  // NULL for codes.

  static Combiner choose(const Level& chosen, const Elements& elements, bool sums) {
    const auto kernels = select_kernels<WindowKernels>(chosen);
    if (elements.size != 1) {
      const auto& own = sums ? kernels.sum_f32 : kernels.max_f32;
      return {sums, own, own, sizeof(float), sums ? kernels.average_lines : kernels.max_lines};
    }
    if (sums) return {sums, kernels.sum_codes, kernels.sum_s32, sizeof(int32_t), nullptr};
    return {sums, kernels.max_codes, kernels.max_codes, 1, nullptr};
  }
};

// For a sum of `count` inputs that is divided by `divisor`.
inline Finish finish_for(const Elements& elements, size_t count, size_t divisor) {
  if (elements.size != 1) return {static_cast<float>(divisor), false, 0, {}};
  return {static_cast<float>(elements.ratio / static_cast<double>(std::max<size_t>(divisor, 1))),
          true, static_cast<int32_t>(count * elements.origin.zero_point), elements.range};
}

}  // namespace quoin
