// What requantize and PReLU share: parameters for each channel of [outer, channels, inner] tensors.
#pragma once

#include <quoin/base.h>

#include "core/operator.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

struct Channelwise : quoin_operator {
  ChannelKernel kernel;
  ChannelParameters parameters;
  size_t entries;  // The channels that the tables describe; 1 serves any number.
  size_t input_element_size;
  ChannelArgs args;
};

void run_channelwise(const quoin_operator& op, const Threads& threads);

// Allocates `count` tables of 32-bit entries, end to end, each table_length() long.
quoin_status allocate_tables(Channelwise& op, size_t entries, size_t count, uint8_t*& tables,
                             quoin_error* error);
inline size_t table_length(const Channelwise& op) { return op.entries + ChannelParameters::kWrap; }

// Checks the count and, unless they are NULL, the values of `name`, which multiply `input_scale`.
// With `in_f32`, each multiplier must be finite as f32.
quoin_status check_factors(const float* factors, size_t count, const char* name, float input_scale,
                           float output_scale, bool in_f32, quoin_error* error);

quoin_status plan_channelwise(Channelwise& op, const quoin_shape& shape, size_t max_threads,
                              quoin_plan* plan, quoin_error* error);

// `own` holds the defaults of the operator's struct.
template <class Sizes>
quoin_status reshape_channelwise(quoin_operator* op, const OperatorType& type, const Sizes* sizes,
                                 Sizes own, quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, type, error));
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(Sizes, inner), "sizes", error));
  return plan_channelwise(static_cast<Channelwise&>(*op), {3, {own.outer, own.channels, own.inner}},
                          own.max_threads, plan, error);
}

template <class Buffers>
quoin_status setup_channelwise(quoin_operator* op, const OperatorType& type, const Buffers* buffers,
                               Buffers own, quoin_error* error) {
  QUOIN_TRY(begin_setup(op, type, error));
  QUOIN_TRY(read_struct(buffers, own, QUOIN_THROUGH(Buffers, output), "buffers", error));
  auto& channelwise = static_cast<Channelwise&>(*op);
  const bool empty = channelwise.args.end == 0;
  QUOIN_TRY(check_pointer(own.input, empty, channelwise.input_element_size, "input", error));
  QUOIN_TRY(check_pointer(own.output, empty, 1, "output", error));
  QUOIN_REQUIRE(own.input != own.output || channelwise.input_element_size == 1 || empty, error,
                "output is input, but %s does not work in place", type.name);
  channelwise.args.input = own.input;
  channelwise.args.output = static_cast<uint8_t*>(own.output);
  return finish_setup(channelwise, own.workspace, own.workspace_size, error);
}

}  // namespace quoin
