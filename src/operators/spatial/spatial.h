// What copy, pool, reduce and resize share: one input, one output, and how their codes relate.
#pragma once

#include <quoin/base.h>

#include "core/define_operator.h"
#include "driver/spatial/elements.h"

namespace quoin {

// The fields that all four descriptors begin with.
struct Conversion {
  template <class Desc>
  Conversion(const Desc& desc)  // NOLINT(google-explicit-constructor)
      : input_type(desc.input_type),
        output_type(desc.output_type),
        input(desc.input_quantization),
        output(desc.output_quantization),
        flags(desc.flags) {}

  quoin_type input_type;
  quoin_type output_type;
  quoin_quantization input;
  quoin_quantization output;
  uint32_t flags;
};

// With `only_moves`, the operator does no arithmetic, and takes F16 and S32 too.
quoin_status check_conversion(const Conversion& conversion, bool only_moves, quoin_error* error);

// Checks the sizes and strides of `images`, and turns the strides into bytes. `name` is "input" or
// "output".
quoin_status read_images(size_t batch, size_t channels, size_t element_size, const char* name,
                         Images& images, quoin_error* error);

struct Spatial : quoin_operator {
  // Fills in `elements`, and names the kernels.
  void start(const Conversion& conversion, const Level& level);

  template <class Buffers>
  quoin_status setup(const Buffers& buffers, quoin_error* error) {
    return bind(buffers.input, buffers.output, error);
  }
  quoin_status bind(const void* given_input, void* given_output, quoin_error* error);

  Elements elements;
  bool input_is_empty;
  bool output_is_empty;
  const uint8_t* input;
  uint8_t* output;
};

}  // namespace quoin
