// What requantize and PReLU share: parameters for each channel of [outer, channels, inner] tensors.
#pragma once

#include <quoin/base.h>

#include "operators/elementwise/step_operator.h"

namespace quoin {

// The step's inputs after the first are tables, with a 32-bit entry for each channel.
struct Channelwise : StepOperator {
  template <class Sizes>
  quoin_status reshape(const Sizes& sizes, quoin_plan* plan, quoin_error* error) {
    QUOIN_REQUIRE(entries == 1 || entries == sizes.channels, error,
                  "channels is %zu, but create was given parameters for %zu", sizes.channels,
                  entries);
    return reshape_step(*this,
                        {{{3, {sizes.outer, sizes.channels, sizes.inner}}, nullptr, "the input's "},
                         {{2, {entries, 1}}, nullptr, ""}},
                        nullptr, sizes.max_threads, plan, error);
  }

  size_t entries;  // 1 serves any number of channels.
};

// Allocates the step's tables, end to end.
quoin_status allocate_tables(Channelwise& op, size_t entries, uint8_t*& tables, quoin_error* error);

// Checks the count and, unless they are NULL, the values of `name`, which multiply `input_scale`.
// With `in_f32`, each multiplier must be finite as f32.
quoin_status check_factors(const float* factors, size_t count, const char* name, float input_scale,
                           float output_scale, bool in_f32, quoin_error* error);

}  // namespace quoin
