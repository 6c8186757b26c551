/* Each pixel becomes four. Convolutions look at its surroundings, one colour at a time, and say how
 * much lighter or darker each of the four is. */
#include "upscaler.h"

typedef struct layer {
  int64_t dims[4]; /* Of the weights: outputs, height, width, inputs. */
  const int8_t* weights;
  const float* weight_scales; /* One for each output. */
  float output_scale;
} layer;

#include "upscaler_weights.inc"

enum {
  LAYER_COUNT = sizeof layers / sizeof layers[0],
  BORDER = 5,     /* How many pixels the layers together reach to each side. */
  STRIP_ROWS = 64 /* Memory grows with the rows that run at once. */
};

/* It keeps the first failure, and does nothing after that, so that one check will do. */
typedef struct builder {
  quoin_graph* graph;
  quoin_status status;
  quoin_error* error;
} builder;

static quoin_value add_value(builder* b, const quoin_value_desc* desc) {
  quoin_value value = QUOIN_NO_VALUE;
  if (!b->status) b->status = quoin_graph_add_value(b->graph, desc, &value, b->error);
  return value;
}

/* Its shape is left open. */
static quoin_value add_codes(builder* b, quoin_type type, float scale) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = type;
  desc.quantization.scale = scale;
  return add_value(b, &desc);
}

/* A constant, unless `items` is NULL. */
static quoin_value add_list(builder* b, const int32_t* items, int64_t count) {
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = QUOIN_TYPE_S32;
  desc.rank = 1;
  desc.dims = &count;
  desc.data = items;
  return add_value(b, &desc);
}

/* Adds `output = op(first, second)`, where `second` may be QUOIN_NO_VALUE, and returns `output`. */
static quoin_value apply(builder* b, quoin_operation op, quoin_value first, quoin_value second,
                         quoin_value output) {
  const quoin_value inputs[2] = {first, second};
  op.inputs = inputs;
  op.input_count = second == QUOIN_NO_VALUE ? 1 : 2;
  op.outputs = &output;
  op.output_count = 1;
  if (!b->status) b->status = quoin_graph_add_operation(b->graph, &op, b->error);
  return output;
}

/* A pixel's code is its level, from 0 to 255. */
static quoin_value add_pixels(builder* b) { return add_codes(b, QUOIN_TYPE_U8, 1); }

static quoin_operation operation(quoin_op kind) {
  quoin_operation op = QUOIN_OPERATION_INIT;
  op.kind = kind;
  return op;
}

/* [1, height, width, channels] to [channels, height, width, 1], or back. */
static quoin_value swap_batch_and_channels(builder* b, quoin_value pixels) {
  const int32_t order[4] = {3, 1, 2, 0};
  return apply(b, operation(QUOIN_OP_TRANSPOSE), pixels, add_list(b, order, 4), add_pixels(b));
}

static quoin_value convolve(builder* b, quoin_value input, const layer* l, quoin_type output_type) {
  quoin_value_desc weights = QUOIN_VALUE_DESC_INIT;
  weights.type = QUOIN_TYPE_S8;
  weights.rank = 4;
  weights.dims = l->dims;
  weights.data = l->weights;
  weights.scales = l->weight_scales;
  weights.parameter_count = (size_t)l->dims[0];
  return apply(b, operation(QUOIN_OP_CONVOLUTION), input, add_value(b, &weights),
               add_codes(b, output_type, l->output_scale));
}

static quoin_value add_network(builder* b, quoin_value picture, quoin_value pads) {
  quoin_operation pad = operation(QUOIN_OP_PAD);
  pad.as.pad = QUOIN_PAD_EDGE;
  const quoin_value padded =
      apply(b, pad, swap_batch_and_channels(b, picture), pads, add_pixels(b));

  /* U8 codes with a zero point of 0 cannot be negative, which is a ReLU. */
  quoin_value detail = padded;
  for (int i = 0; i < LAYER_COUNT; ++i) {
    detail = convolve(b, detail, &layers[i], i + 1 < LAYER_COUNT ? QUOIN_TYPE_U8 : QUOIN_TYPE_S8);
  }

  const int32_t crop[8] = {0, -BORDER, -BORDER, 0, 0, -BORDER, -BORDER, 0};
  const quoin_value centres = apply(b, pad, padded, add_list(b, crop, 8), add_pixels(b));
  quoin_operation add = operation(QUOIN_OP_BINARY);
  add.as.binary = QUOIN_BINARY_ADD;
  const quoin_value fours = apply(b, add, detail, centres, add_pixels(b));

  quoin_operation spread = operation(QUOIN_OP_BLOCKS);
  spread.as.blocks.size = 2;
  return swap_batch_and_channels(b, apply(b, spread, fours, QUOIN_NO_VALUE, add_pixels(b)));
}

quoin_status upscaler_compile(quoin_program** program, quoin_error* error) {
  builder b = {NULL, QUOIN_OK, error};
  b.status = quoin_graph_create(NULL, &b.graph, error);
  const quoin_value picture = add_pixels(&b);
  const quoin_value pads = add_list(&b, NULL, 8);
  const quoin_value output = add_network(&b, picture, pads);

  const quoin_value inputs[2] = {picture, pads};
  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = inputs;
  desc.input_count = 2;
  desc.outputs = &output;
  desc.output_count = 1;
  if (!b.status) b.status = quoin_program_create(b.graph, &desc, program, error);
  quoin_graph_delete(b.graph);
  return b.status;
}

static int smaller(int a, int b) { return a < b ? a : b; }

quoin_status upscaler_run(const quoin_program* program, const uint8_t* input, int width, int height,
                          int channels, uint8_t* output, const quoin_executor* executor,
                          quoin_error* error) {
  quoin_session_desc desc = QUOIN_SESSION_DESC_INIT;
  if (executor != NULL) desc.max_threads = executor->width;
  quoin_session* session = NULL;
  quoin_status status = quoin_session_create(program, &desc, &session, error);

  const size_t row_bytes = (size_t)width * channels;
  for (int top = 0; !status && top < height; top += STRIP_ROWS) {
    /* A strip's border is the rows next to it. Past the picture's edges, the graph pads it. */
    const int rows = smaller(STRIP_ROWS, height - top);
    const int above = smaller(BORDER, top);
    const int below = smaller(BORDER, height - top - rows);
    const int32_t pads[8] = {0, BORDER - above, BORDER, 0, 0, BORDER - below, BORDER, 0};
    const int64_t strip_dims[4] = {1, above + rows + below, width, channels};
    const int64_t pad_count = 8;
    const quoin_tensor shapes[2] = {{4, strip_dims, NULL}, {1, &pad_count, pads}};
    status = quoin_session_reshape(session, shapes, 2, NULL, error);

    const void* inputs[2] = {input + row_bytes * (top - above), pads};
    void* outputs[1] = {output + 4 * row_bytes * top};
    quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
    buffers.inputs = inputs;
    buffers.input_count = 2;
    buffers.outputs = outputs;
    buffers.output_count = 1;
    buffers.executor = executor;
    if (!status) status = quoin_session_run(session, &buffers, error);
  }
  quoin_session_delete(session);
  return status;
}
