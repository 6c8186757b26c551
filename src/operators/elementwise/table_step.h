// Any function from 8 bits to 8 bits, as a table of its 256 results.
#pragma once

#include <algorithm>

#include "operators/elementwise/scaling.h"
#include "operators/elementwise/step_operator.h"

namespace quoin {

// `desc` is checked, and has the types and the clamp. `codes` are the results for the input's codes
// from lowest to highest.
template <class Desc>
Step make_table_step(const Desc& desc, const void* codes, const Level& chosen) {
  const auto kernels = select_kernels<TableKernels>(chosen);
  const bool vbmi = kernels.look_up_vbmi != nullptr && (chosen.features & kAvx512Vbmi) != 0;
  Step step = make_step(vbmi ? kernels.look_up_vbmi : kernels.look_up,
                        {desc.output_type, desc.input_type}, chosen);
  const uint8_t input_flip = code_origin(desc.input_type, 0).flip;
  const CodeRange range = code_range(desc.output_type, 0, desc.output_min, desc.output_max);
  for (size_t i = 0; i < 256; ++i) {
    const uint8_t from_lowest = *at<uint8_t>(codes, i) ^ range.flip;
    step.table[i ^ input_flip] = std::clamp(from_lowest, range.min, range.max) ^ range.flip;
  }
  return step;
}

}  // namespace quoin
