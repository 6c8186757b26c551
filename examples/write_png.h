#ifndef QUOIN_EXAMPLES_WRITE_PNG_H
#define QUOIN_EXAMPLES_WRITE_PNG_H

#include <stdint.h>

/* Returns 0, or the errno of what failed; a file that is cut short is then removed. */
int write_png(const char* path, int width, int height, int channels, const uint8_t* pixels);

#endif
