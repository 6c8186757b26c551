/* A trained int8 network that doubles a picture's size. It needs only C99 and quoin::graph. */
#ifndef QUOIN_EXAMPLES_UPSCALER_H
#define QUOIN_EXAMPLES_UPSCALER_H

#include <quoin/graph.h>

/* One program serves pictures of every size, from any number of threads. */
quoin_status upscaler_compile(quoin_program** program, quoin_error* error);

/* `input` is [height, width, channels], and `output` is [2 * height, 2 * width, channels].
 * `executor` may be NULL. */
quoin_status upscaler_run(const quoin_program* program, const uint8_t* input, int width, int height,
                          int channels, uint8_t* output, const quoin_executor* executor,
                          quoin_error* error);

#endif
