/* Post-operations: a chain of binary and function operators that a convolution or matmul applies to
 * its results while they are still in cache. The bits are those of running each operator in turn.
 *
 * The descriptor's own output type, quantization and clamp describe the chain's first value. The
 * tensor given to setup as `output` has the last stage's output type. `max_post_ops` in
 * the sizes cuts the chain short, for a host that learns only then which stages fit. */
#ifndef QUOIN_POST_OPS_H
#define QUOIN_POST_OPS_H

#include "base.h"

#define QUOIN_MAX_POST_OPS 6

/* Where a stage finds an operand. It must have the type that the stage was created for. */
typedef uint32_t quoin_post_source;
enum {
  QUOIN_POST_PREVIOUS = 0, /* The result of the stage before, or the first value for stage 0. */
  QUOIN_POST_FIRST = 1,    /* The convolution's or matmul's own result, as in x * sigmoid(x). */
  QUOIN_POST_TENSOR = 2    /* The stage's quoin_post_tensor. For one operand of a binary stage. */
};

/* A stage, listed in the descriptor as `post_ops`. */
typedef struct quoin_post_op {
  /* From quoin_binary_create or quoin_function_create. Create copies what it needs, so this may be
   * deleted or used for something else afterwards. It needs no reshape or setup. */
  const quoin_operator* op;
  quoin_post_source a; /* A function's input, or a binary operator's `a`. */
  quoin_post_source b; /* Ignored for a function. */
} quoin_post_op;

/* A stage's second tensor, listed in the buffers as `post_tensors`. That array has an entry for
 * every stage, and those of stages without QUOIN_POST_TENSOR are ignored. If no stage has one, the
 * array may be NULL. */
typedef struct quoin_post_tensor {
  /* May be the output itself, if it has the output's size of element, shape and strides. */
  const void* data;
  /* Broadcasts onto the output's shape as in NumPy. For NHWC, rank 0 is a scalar, [C] has a value
   * for each channel, [N, 1, 1, C] those for each image, and [N, H, W, C] is a residual. */
  quoin_shape shape;
  /* 0 is the next axis's size times its stride, or 1 for the last axis. */
  size_t strides[QUOIN_MAX_RANK];
} quoin_post_tensor;

#endif
