// The rules for a matmul's shapes and strides.
#pragma once

#include <quoin/matmul.h>

#include "driver/matmul/matmul.h"

namespace quoin {

struct MatmulShapes {
  quoin_shape output;
  size_t output_strides[QUOIN_MAX_RANK];  // As they were given.
  size_t input_rows;                      // Of all its matrices.
  bool has_weights;                       // Whether weights that come at setup have any element.
};

// For weights that come at setup, also sets their format and source in `job.matmul`.
quoin_status resolve_matmul_sizes(const quoin_matmul_sizes& given, MatmulJob& job,
                                  MatmulShapes& shapes, quoin_error* error);

}  // namespace quoin
