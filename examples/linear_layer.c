/* A linear layer with int8 weights and f32 rows that are quantized on the fly. It runs once, saves
 * its packed weights, and runs again from the mapped file. Usage: linear_layer WEIGHTS_FILE */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <quoin/quoin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { M = 4, K = 384, N = 256 };

static float input[M][K];
static int8_t weights[N][K];
static float scales[N];
static float bias[N];

_Noreturn static void fail(const char* what, const char* why) {
  fprintf(stderr, "linear_layer: %s: %s\n", what, why);
  exit(1);
}

/* A model file would hold the weights, scales and bias. */
static void make_up_data(void) {
  for (int k = 0; k < K; ++k) {
    for (int m = 0; m < M; ++m) input[m][k] = sinf((float)(k * (m + 1)));
    for (int n = 0; n < N; ++n) weights[n][k] = (int8_t)((n * 31 + k * k * 17) % 255 - 127);
  }
  for (int n = 0; n < N; ++n) {
    scales[n] = (float)(n + N) * 1e-6f;
    bias[n] = cosf((float)n);
  }
}

/* All of the layer but its weights. */
static quoin_matmul_desc describe_layer(void) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  desc.input_type = desc.output_type = desc.bias_type = QUOIN_TYPE_F32;
  desc.bias = bias;
  return desc;
}

static void run_layer(const quoin_matmul_desc* desc, float output[M][N]) {
  quoin_error error;
  quoin_operator* op = NULL;
  if (quoin_matmul_create(NULL, desc, &op, &error)) fail("create", error.message);

  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = (quoin_shape){2, {M, K}};
  quoin_plan plan;
  if (quoin_matmul_reshape(op, &sizes, &plan, &error)) fail("reshape", error.message);

  quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
  buffers.input = input;
  buffers.output = output;
  buffers.workspace = malloc(plan.workspace_size); /* Setup refuses NULL if it needs any. */
  buffers.workspace_size = plan.workspace_size;
  if (quoin_matmul_setup(op, &buffers, &error)) fail("setup", error.message);
  if (quoin_run(op, NULL, &error)) fail("run", error.message);

  const int in_place = quoin_matmul_weight_source(op) == QUOIN_SOURCE_IN_PLACE;
  printf("Ran on %s, with weights %s\n", quoin_operator_kernels(op),
         in_place ? "used in place" : "in the operator's memory");
  free(buffers.workspace);
  quoin_delete(op);
}

static void save_weights(const quoin_matmul_desc* desc, const char* path) {
  quoin_error error;
  size_t size = 0;
  if (quoin_matmul_packed_size(NULL, desc, &size, &error)) fail("packed_size", error.message);
  void* blob = malloc(size);
  if (quoin_matmul_pack(NULL, desc, blob, size, &error)) fail("pack", error.message);
  FILE* file = fopen(path, "wb");
  if (!file || fwrite(blob, 1, size, file) != size || fclose(file)) fail(path, strerror(errno));
  free(blob);
  printf("Saved %zu bytes to %s\n", size, path);
}

static void run_from_file(const char* path, float output[M][N]) {
  const int file = open(path, O_RDONLY);
  struct stat info;
  if (file < 0 || fstat(file, &info)) fail(path, strerror(errno));
  const size_t size = (size_t)info.st_size;
  void* blob = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
  if (blob == MAP_FAILED) fail(path, strerror(errno));
  close(file);

  quoin_error error;
  quoin_matmul_desc desc = describe_layer();
  if (quoin_matmul_describe_packed(blob, size, &desc, &error)) fail(path, error.message);
  run_layer(&desc, output);
  munmap(blob, size); /* Only now: the operator read the mapping until it was deleted. */
}

static double exact_output(int m, int n) {
  double sum = 0;
  for (int k = 0; k < K; ++k) sum += (double)input[m][k] * weights[n][k];
  return sum * scales[n] + bias[n];
}

int main(int argc, char** argv) {
  if (argc != 2) fail("usage", "linear_layer WEIGHTS_FILE");
  make_up_data();

  quoin_matmul_desc desc = describe_layer();
  desc.weight_type = QUOIN_TYPE_S8;
  desc.k = K;
  desc.n = N;
  desc.weights = weights;
  desc.weight_quantization.scales = scales;
  desc.weight_quantization.scale_count = N;

  float first[M][N];
  float second[M][N];
  run_layer(&desc, first);
  save_weights(&desc, argv[1]);
  run_from_file(argv[1], second);

  double worst = 0;
  for (int m = 0; m < M; ++m) {
    for (int n = 0; n < N; ++n) {
      if (first[m][n] != second[m][n]) fail("check", "the two runs differ");
      worst = fmax(worst, fabs(first[m][n] - exact_output(m, n)));
    }
  }
  printf("The two runs agree, and are within %.4f of unquantized rows\n", worst);
  return worst < 0.02 ? 0 : 1;
}
