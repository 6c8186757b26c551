// What requantize and PReLU share: parameters for each channel of [outer, channels, inner] tensors.
#pragma once

#include <quoin/base.h>

#include "operators/elementwise/step_operator.h"

namespace quoin {

// The step's inputs after the first are tables, with a 32-bit entry for each channel.
struct Channelwise : StepOperator {
  size_t entries;  // 1 serves any number of channels.
};

// Allocates the step's tables, end to end.
quoin_status allocate_tables(Channelwise& op, size_t entries, uint8_t*& tables, quoin_error* error);

// Checks the count and, unless they are NULL, the values of `name`, which multiply `input_scale`.
// With `in_f32`, each multiplier must be finite as f32.
quoin_status check_factors(const float* factors, size_t count, const char* name, float input_scale,
                           float output_scale, bool in_f32, quoin_error* error);

// `own` holds the defaults of the operator's struct.
template <class Sizes>
quoin_status reshape_channelwise(quoin_operator* op, const OperatorType& type, const Sizes* sizes,
                                 Sizes own, quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, type, error));
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(Sizes, inner), "sizes", error));
  const size_t entries = static_cast<Channelwise&>(*op).entries;
  QUOIN_REQUIRE(entries == 1 || entries == own.channels, error,
                "channels is %zu, but create was given parameters for %zu", own.channels, entries);
  return reshape_step(*op,
                      {{{3, {own.outer, own.channels, own.inner}}, nullptr, "the input's "},
                       {{2, {entries, 1}}, nullptr, ""}},
                      nullptr, own.max_threads, plan, error);
}

}  // namespace quoin
