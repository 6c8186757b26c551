// What the cases of copy, pool, reduce and resize share.
#pragma once

#include "cases/case.h"

namespace quoin_cases {

// Codes change their scale only if `rescales`.
template <typename Desc>
void set_types(Desc& desc, quoin_type type, bool rescales) {
  desc.input_type = desc.output_type = type;
  desc.input_quantization = kInputQuantization;
  desc.output_quantization = rescales ? kOutputQuantization : kInputQuantization;
}

// From a strided tensor's first element to its last.
inline double strided_span(const quoin_shape& shape, const size_t* strides) {
  if (count(shape) == 0) return 0;
  double elements = 1;
  double dense = 1;
  for (size_t axis = shape.rank; axis-- > 0;) {
    const double stride = stride_or(strides[axis], dense);
    elements += stride * count(shape.dims[axis] - 1);
    dense = stride * count(shape.dims[axis]);
  }
  return elements;
}

template <typename Case>
void lend_tensors(Case& c, Memory& memory, const quoin_plan& plan, const quoin_shape& stored) {
  memory.input(c.buffers.input, c.desc.input_type, strided_span(stored, c.sizes.input_strides));
  memory.output(c.buffers.output, c.desc.output_type,
                strided_span(plan.output_shape, c.sizes.output_strides));
}

template <typename Case>
void lend_images(Case& c, Memory& memory, const quoin_plan& plan) {
  const size_t* out = plan.output_shape.dims;
  memory.input(c.buffers.input, c.desc.input_type,
               image_span(count(out[0]) * count(c.sizes.height), count(c.sizes.width),
                          count(out[3]), c.sizes.input_pixel_stride, c.sizes.input_row_stride));
  memory.output(c.buffers.output, c.desc.output_type,
                image_span(count(out[0]) * count(out[1]), count(out[2]), count(out[3]),
                           c.sizes.output_pixel_stride, c.sizes.output_row_stride));
}

}  // namespace quoin_cases
