// The rules for a matmul's shapes and strides.
#pragma once

#include <quoin/matmul.h>

#include "driver/matmul/matmul.h"

namespace quoin {

struct MatmulShapes {
  MatmulSizes sizes;
  quoin_shape output;
  size_t input_rows;  // Of all its matrices.
  bool has_weights;   // Whether weights that come at setup have any element.
};

// For weights that come at setup, also sets their format and source in `matmul`.
quoin_status resolve_matmul_sizes(const quoin_matmul_sizes& given, Matmul& matmul,
                                  MatmulShapes& shapes, quoin_error* error);

}  // namespace quoin
