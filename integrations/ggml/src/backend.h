// What runs one context's graphs.
#pragma once

#include <ggml-backend-impl.h>

namespace quoin_ggml {

// The back end is on a device of its own: a copy of `listed` whose buffers are the CPU's. Results
// go in a device's buffers, so ggml copies nothing to it or from it. NULL if memory runs out.
ggml_backend_t make_backend(const ggml_backend_device& listed);

void set_threads(ggml_backend_t backend, int count);

// Views, and leaves such as weights: nodes with nothing to compute.
bool is_passive(const ggml_tensor* node);

}  // namespace quoin_ggml
