// Checks the post-operations of a convolution or matmul, and translates them for the driver.
#pragma once

#include <quoin/post_ops.h>

#include "driver/elementwise/post_chain.h"

namespace quoin {

using PostLinks = PostChain::Link[QUOIN_MAX_POST_OPS];

// For check and create. `first_type` is the descriptor's output_type; `count` may be 0. From here
// on, the output tensor has chain.output_type. The chain points at `links`.
quoin_status read_post_ops(const quoin_post_op* post_ops, size_t count, quoin_type first_type,
                           PostLinks& links, PostChain& chain, quoin_error* error);

// For create: moves the links into that many bytes of the operator's shared memory.
inline size_t link_bytes(const PostChain& chain) { return chain.listed * sizeof(PostChain::Link); }
void keep_links(PostChain& chain, uint8_t* memory);

// For reshape: uses only the first `most` links.
void limit_post_ops(PostChain& chain, size_t most);

// For setup, after the operator has checked its own output. `shape` is what reshape reported, and
// `output_strides` has its axes' strides in elements, with 0 for dense. Passes without a chain.
quoin_status bind_post_tensors(PostChain& chain, const quoin_post_tensor* tensors,
                               const quoin_shape& shape, const size_t* output_strides, void* output,
                               quoin_error* error);

}  // namespace quoin
