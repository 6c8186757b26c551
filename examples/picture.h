/* Pictures for upscale.c. A function that fails ends the program with a message. */
#ifndef QUOIN_EXAMPLES_PICTURE_H
#define QUOIN_EXAMPLES_PICTURE_H

#include <stdint.h>

typedef struct picture {
  int width, height, channels; /* With 2 or 4 channels, the last is alpha. */
  uint8_t* pixels;             /* From malloc. */
} picture;

_Noreturn void fail(const char* what, const char* why);

picture new_picture(int width, int height, int channels);

/* Reads a PNG or a JPEG, and turns it upright. */
picture read_picture(const char* path);

/* Weights colours by alpha, or undoes that, so that invisible pixels lend no colour to others. */
void weight_by_alpha(picture p, int undo);

#endif
