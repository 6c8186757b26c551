// What copy, pool, reduce and resize share: one input, one output, and how their codes relate.
#pragma once

#include <quoin/base.h>

#include "core/operator.h"
#include "driver/spatial/elements.h"

namespace quoin {

struct Spatial : quoin_operator {
  Elements elements;
  bool input_is_empty;
  bool output_is_empty;
  const uint8_t* input;
  uint8_t* output;
};

// The fields that all four descriptors begin with.
struct Conversion {
  quoin_type input_type;
  quoin_type output_type;
  quoin_quantization input;
  quoin_quantization output;
};

template <class Desc>
Conversion conversion_of(const Desc& desc) {
  return {desc.input_type, desc.output_type, desc.input_quantization, desc.output_quantization};
}

// With `only_moves`, the operator does no arithmetic, and takes F16 and S32 too.
quoin_status check_conversion(const Conversion& conversion, bool only_moves, quoin_error* error);

// `desc` holds the defaults.
template <class Desc>
quoin_status read_spatial_desc(const quoin_context* given_context, const Desc* given,
                               bool only_moves, Context& context, Desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(Desc, output_type), "desc", error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  return check_conversion(conversion_of(desc), only_moves, error);
}

// Fills in `elements`, and names the kernels.
void start_spatial(Spatial& op, const Conversion& conversion, const Level& chosen);

// Checks the sizes and strides of `images`, and turns the strides into bytes. `name` is "input" or
// "output".
quoin_status read_images(size_t batch, size_t channels, size_t element_size, const char* name,
                         Images& images, quoin_error* error);

quoin_status bind_tensors(Spatial& op, const void* input, void* output, quoin_error* error);

// `own` holds the defaults, and then the caller's buffers.
template <class Buffers>
quoin_status setup_spatial(quoin_operator* op, const OperatorType& type, const Buffers* buffers,
                           Buffers& own, quoin_error* error) {
  QUOIN_TRY(begin_setup(op, type, error));
  QUOIN_TRY(read_struct(buffers, own, QUOIN_THROUGH(Buffers, output), "buffers", error));
  QUOIN_TRY(bind_tensors(static_cast<Spatial&>(*op), own.input, own.output, error));
  return finish_setup(*op, own.workspace, own.workspace_size, error);
}

}  // namespace quoin
