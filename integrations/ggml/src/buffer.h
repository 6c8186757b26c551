// The type of buffer that llama.cpp puts Quoin's weights in. It is not host memory to ggml, so they
// arrive through set_tensor, which packs them. Tensors of other types lie there as ggml has them.
#pragma once

#include <ggml-backend-impl.h>

#include "weights.h"

namespace quoin_ggml {

ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device);
bool is_own_buffer_type(ggml_backend_buffer_type_t type);

// Also for a view of such a tensor.
bool is_in_own_buffer(const ggml_tensor* tensor);

// For a tensor in such a buffer, or a view of one. NULL if it is of a kind that is never packed.
Weights* weights_of(const ggml_tensor* tensor);

}  // namespace quoin_ggml
