/* Runs one small transposed convolution, and succeeds if the result is right. */
#include <quoin/quoin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  const uint8_t input[] = {1, 200};
  const int8_t weights[] = {3, -5, 7};
  const int32_t expected[] = {3, -5, 7 + 600, -1000, 1400};
  int32_t output[5] = {0};

  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
  desc.input_type = QUOIN_TYPE_U8;
  desc.weight_type = QUOIN_TYPE_S8;
  desc.output_type = QUOIN_TYPE_S32;
  desc.input_channels = desc.output_channels = 1;
  desc.kernel_width = 3;
  desc.stride_width = 2;
  desc.weights = weights;
  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  sizes.height = 1;
  sizes.width = 2;
  quoin_conv2d_buffers buffers = QUOIN_CONV2D_BUFFERS_INIT;
  buffers.input = input;
  buffers.output = output;

  quoin_operator* op = NULL;
  quoin_plan plan;
  quoin_error error = {QUOIN_OK, "wrong output or version"};
  if (!quoin_conv2d_transpose_create(NULL, &desc, &op, &error) &&
      !quoin_conv2d_reshape(op, &sizes, &plan, &error)) {
    buffers.workspace = malloc(plan.workspace_size);
    buffers.workspace_size = plan.workspace_size;
    if (!quoin_conv2d_setup(op, &buffers, &error)) quoin_run(op, NULL, &error);
  }
  quoin_delete(op);
  free(buffers.workspace);
  if (memcmp(output, expected, sizeof output) == 0 && quoin_version() == QUOIN_VERSION) return 0;
  fprintf(stderr, "%s\n", error.message);
  return 1;
}
