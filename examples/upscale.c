/* Doubles a picture's size with the network of upscaler.c. Usage: upscale PICTURE OUTPUT.png */
#include <quoin/pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "picture.h"
#include "upscaler.h"
#include "write_png.h"

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static picture upscale(picture input, const quoin_executor* executor) {
  const picture output = new_picture(2 * input.width, 2 * input.height, input.channels);
  quoin_program* program = NULL;
  quoin_error error;
  const double start = now_ms();
  if (upscaler_compile(&program, &error)) fail("compile", error.message);
  const double compiled = now_ms();
  if (upscaler_run(program, input.pixels, input.width, input.height, input.channels, output.pixels,
                   executor, &error)) {
    fail("run", error.message);
  }
  printf("Time:    %.2f ms to compile, %.2f ms to run (threads: %zu)\n", compiled - start,
         now_ms() - compiled, executor->width);
  quoin_program_delete(program);
  return output;
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage", "upscale PICTURE OUTPUT.png");
  const picture input = read_picture(argv[1]);
  printf("Read:    %s (%d x %d x %d)\n", argv[1], input.width, input.height, input.channels);
  weight_by_alpha(input, 0);

  pthreadpool_t pool = pthreadpool_create(0);
  const quoin_executor executor = quoin_pthreadpool_executor(pool);
  const picture output = upscale(input, &executor);
  pthreadpool_destroy(pool);

  weight_by_alpha(output, 1);
  const int error = write_png(argv[2], output.width, output.height, output.channels, output.pixels);
  if (error != 0) fail(argv[2], strerror(error));
  printf("Wrote:   %s (%d x %d x %d)\n", argv[2], output.width, output.height, output.channels);

  free(output.pixels);
  free(input.pixels);
  return 0;
}
