// Running post-operations on a block of results that a convolution or matmul has just finished.
#pragma once

#include <quoin/post_ops.h>

#include "core/size.h"
#include "driver/elementwise/walk.h"

namespace quoin {

// Part of an operator: plain bytes, empty when zeroed. operators/post_ops.h fills it in.
struct PostChain {
  struct Link {
    Step step;
    quoin_post_source sources[2];  // Of the step's inputs.
    quoin_type output_type;
  };

  size_t listed;          // The links that create was given.
  quoin_type first_type;  // Of the operator's own results.
  size_t first_size;      // Their bytes an element.
  const Link* links;      // In memory that clones share.

  size_t count;            // The links in use. With none, nothing else here is called.
  quoin_type output_type;  // Of the tensor that the operator writes, with or without a chain.

  // From setup. Tensor i is that of link i, and tensor `count` is the output.
  const uint8_t* tensors[QUOIN_MAX_POST_OPS + 1];
  // Innermost first: the columns, and then the rows' axes, merged as far as all tensors allow.
  using Axis = StridedAxis<QUOIN_MAX_POST_OPS + 1>;
  Axis axes[QUOIN_MAX_RANK];
  bool reads_output;  // A second tensor is the output, which must hold its old values until then.
};

// First values for part of the output. The output's last axis counts as its columns, and all other
// axes together as its rows: NHWC pixel (n, y, x) is row (n * height + y) * width + x.
struct PostBlock {
  // Usually in the workspace. They may also lie at their own place in the output, unless
  // `reads_output` is set or the first value and the output differ in size.
  const void* values;
  size_t row_stride;  // Of `values`, in bytes. Dense rows of all the columns are fastest.
  size_t first_row;
  size_t rows;
  size_t first_column;
  size_t columns;
};

// The workspace that each thread needs, aligned to kAlignment, for two tiles of the values between
// links, and the links' walks.
constexpr size_t kPostTileBytes = 8192;
constexpr size_t kPostScratchBytes =
    2 * kPostTileBytes + round_up(QUOIN_MAX_POST_OPS * sizeof(Walk), kAlignment);

// Applies the chain and writes the block's part of the output. A call costs about as much as a
// thousand elements, so blocks of 16 KiB or more serve best.
void run_post_chain(const PostChain& chain, const PostBlock& block, uint8_t* scratch);

}  // namespace quoin
