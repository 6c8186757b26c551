/* An app in C: app MODEL. It links the static delegate, lends it a pthreadpool, and compares a
 * float model's result with that of TensorFlow Lite's own kernels, at two batch sizes. */
#include <quoin/litert.h>
#include <quoin/pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorflow/lite/c/c_api.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

static size_t jobs;

static void count_job(void* pool, quoin_task task, void* task_data, size_t count) {
  ++jobs;
  quoin_pthreadpool_parallel_for(pool, task, task_data, count);
}

static TfLiteInterpreter* load(const TfLiteModel* model, struct TfLiteDelegate* delegate) {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  if (delegate != NULL) TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteInterpreterOptionsDelete(options);
  CHECK(interpreter != NULL);
  return interpreter;
}

static const TfLiteTensor* run(TfLiteInterpreter* interpreter, int batch) {
  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  int dims[4] = {batch};
  for (int axis = 1; axis < 4; ++axis) dims[axis] = TfLiteTensorDim(input, axis);
  CHECK(TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, 4) == kTfLiteOk);
  CHECK(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
  input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  float* pixels = TfLiteTensorData(input);
  for (size_t i = 0; i < TfLiteTensorByteSize(input) / sizeof(float); ++i) {
    pixels[i] = sinf((float)i);
  }
  CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk);
  return TfLiteInterpreterGetOutputTensor(interpreter, 0);
}

static void check_refusals(void) {
  quoin_litert_options options;
  quoin_executor no_function = QUOIN_EXECUTOR_INIT;
  quoin_error error;
  CHECK(quoin_litert_options_init(&options, 1, NULL) == QUOIN_INVALID_ARGUMENT);
  CHECK(quoin_litert_options_init(&options, sizeof(options), &error) == QUOIN_OK);
  options.executor = &no_function;
  CHECK(quoin_litert_delegate_create(&options, &error) == NULL);
  CHECK(error.status == QUOIN_INVALID_ARGUMENT);
  quoin_litert_delegate_delete(NULL);
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  check_refusals();
  pthreadpool_t pool = pthreadpool_create(2);
  quoin_executor executor = quoin_pthreadpool_executor(pool);
  executor.parallel_for = count_job;
  quoin_litert_options options = QUOIN_LITERT_OPTIONS_INIT;
  options.executor = &executor;
  struct TfLiteDelegate* delegate = quoin_litert_delegate_create(&options, NULL);
  TfLiteModel* model = TfLiteModelCreateFromFile(arguments[1]);
  CHECK(delegate != NULL && model != NULL);

  TfLiteInterpreter *ours = load(model, delegate), *theirs = load(model, NULL);
  for (int batch = 1; batch <= 2; ++batch) {
    const TfLiteTensor *got = run(ours, batch), *want = run(theirs, batch);
    const float *a = TfLiteTensorData(got), *b = TfLiteTensorData(want);
    CHECK(TfLiteTensorByteSize(got) == TfLiteTensorByteSize(want));
    for (size_t i = 0; i < TfLiteTensorByteSize(got) / sizeof(float); ++i) {
      CHECK(fabsf(a[i] - b[i]) <= 1e-3f);
    }
  }
  CHECK(jobs > 0);
  TfLiteInterpreterDelete(ours);
  TfLiteInterpreterDelete(theirs);
  TfLiteModelDelete(model);
  quoin_litert_delegate_delete(delegate);
  pthreadpool_destroy(pool);
  return 0;
}
