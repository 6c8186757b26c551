/* Doubles a picture's size with an int8 transposed convolution whose kernel is bicubic.
 * Usage: upscale PICTURE OUTPUT.png */
#include <errno.h>
#include <libexif/exif-data.h>
#include <math.h>
#include <quoin/pthreadpool.h>
#include <quoin/quoin.h>
#include <stb_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "write_png.h"

enum {
  SCALE = 2,
  BORDER = 2,                /* How many pixels the cubic reaches to each side. */
  TAPS = 2 * BORDER * SCALE, /* The kernel's height and width. */
  ONE = 128,                 /* The code of a weight of 1. */
  MAX_CHANNELS = 4,
  MAX_FILE_BYTES = 1 << 30,
  MAX_PIXELS = 1 << 26 /* stb counts the bytes of a PNG in an int. */
};

typedef struct picture {
  int width, height, channels; /* With 2 or 4 channels, the last is alpha. */
  uint8_t* pixels;
} picture;

_Noreturn static void fail(const char* what, const char* why) {
  fprintf(stderr, "upscale: %s: %s\n", what, why);
  exit(1);
}

static void* allocate(size_t size) {
  void* block = malloc(size + 1);
  if (block == NULL) fail("malloc", "out of memory");
  return block;
}

static picture new_picture(int width, int height, int channels) {
  return (picture){width, height, channels, allocate((size_t)width * height * channels)};
}

static uint8_t* pixel(picture p, int x, int y) {
  return p.pixels + ((size_t)y * p.width + x) * p.channels;
}

static int clamp(int value, int low, int high) {
  return value < low ? low : value > high ? high : value;
}

/* Reads to the end, so that a pipe works too. */
static uint8_t* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  if (file == NULL) fail(path, strerror(errno));
  uint8_t* bytes = NULL;
  *size = 0;
  for (size_t capacity = 1 << 16; !feof(file); capacity *= 2) {
    if (capacity > MAX_FILE_BYTES) fail(path, "has 1 GiB or more");
    bytes = realloc(bytes, capacity);
    if (bytes == NULL) fail("realloc", "out of memory");
    *size += fread(bytes + *size, 1, capacity - *size, file);
    if (ferror(file)) fail(path, strerror(errno));
  }
  fclose(file);
  return bytes;
}

/* A JPEG's EXIF orientation, from 1 to 8. A camera stores its sensor's rows, and says here how it
 * was held. */
static int read_orientation(const uint8_t* bytes, size_t size) {
  ExifData* exif = exif_data_new_from_data(bytes, (unsigned)size);
  if (exif == NULL) fail("libexif", "out of memory");
  const ExifEntry* entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  int orientation = 1;
  if (entry != NULL && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
    orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
  }
  exif_data_unref(exif);
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

static picture turn_upright(picture stored, int orientation) {
  const int transposed = orientation >= 5;
  const int from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const int from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const picture upright = transposed ? new_picture(stored.height, stored.width, stored.channels)
                                     : new_picture(stored.width, stored.height, stored.channels);
  for (int y = 0; y < stored.height; ++y) {
    for (int x = 0; x < stored.width; ++x) {
      const int column = from_right ? stored.width - 1 - x : x;
      const int row = from_bottom ? stored.height - 1 - y : y;
      memcpy(transposed ? pixel(upright, y, x) : pixel(upright, x, y), pixel(stored, column, row),
             stored.channels);
    }
  }
  return upright;
}

static picture read_picture(const char* path) {
  size_t size = 0;
  uint8_t* bytes = read_file(path, &size);
  picture p;
  p.pixels = stbi_load_from_memory(bytes, (int)size, &p.width, &p.height, &p.channels, 0);
  if (p.pixels == NULL) fail(path, "cannot be decoded as a PNG or JPEG picture");
  if ((int64_t)p.width * p.height > MAX_PIXELS) fail(path, "has more than 2^26 pixels");
  const picture upright = turn_upright(p, read_orientation(bytes, size));
  stbi_image_free(p.pixels);
  free(bytes);
  return upright;
}

/* Weights colours by alpha, or undoes that, so that invisible pixels lend no colour to others. */
static void weight_by_alpha(picture p, int undo) {
  if (p.channels % 2 != 0) return;
  for (uint8_t* at = p.pixels; at != pixel(p, 0, p.height); at += p.channels) {
    const int alpha = at[p.channels - 1];
    for (int c = 0; c < p.channels - 1; ++c) {
      const int value =
          undo && alpha ? (at[c] * 255 + alpha / 2) / alpha : (at[c] * alpha + 127) / 255;
      at[c] = (uint8_t)clamp(value, 0, 255);
    }
  }
}

/* Repeats the outermost pixels. Without them the convolution would see black past the edges. */
static picture add_border(picture p) {
  const picture padded = new_picture(p.width + 2 * BORDER, p.height + 2 * BORDER, p.channels);
  for (int y = 0; y < padded.height; ++y) {
    for (int x = 0; x < padded.width; ++x) {
      memcpy(pixel(padded, x, y),
             pixel(p, clamp(x - BORDER, 0, p.width - 1), clamp(y - BORDER, 0, p.height - 1)),
             p.channels);
    }
  }
  return padded;
}

/* The Catmull-Rom cubic at a tap. */
static double cubic(int tap) {
  const double d = fabs(tap - (TAPS - 1) / 2.0) / SCALE;
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : ((2.5 - 0.5 * d) * d - 4) * d + 2;
}

/* An output pixel meets every SCALE-th tap. Those must sum to ONE for flat areas to stay flat, so
 * the tap nearest the centre takes up what rounding loses. */
static void make_kernel(int8_t kernel[TAPS][TAPS]) {
  int sums[SCALE][SCALE] = {{0}};
  for (int y = 0; y < TAPS; ++y) {
    for (int x = 0; x < TAPS; ++x) {
      kernel[y][x] = (int8_t)lround(ONE * cubic(y) * cubic(x));
      sums[y % SCALE][x % SCALE] += kernel[y][x];
    }
  }
  for (int y = (TAPS - SCALE) / 2; y < (TAPS + SCALE) / 2; ++y) {
    for (int x = (TAPS - SCALE) / 2; x < (TAPS + SCALE) / 2; ++x) {
      kernel[y][x] = (int8_t)(kernel[y][x] + ONE - sums[y % SCALE][x % SCALE]);
    }
  }
}

static quoin_operator* create_upscaler(int channels) {
  int8_t weights[MAX_CHANNELS][TAPS][TAPS];
  for (int c = 0; c < channels; ++c) make_kernel(weights[c]);
  const float weight_scale = 1.0f / ONE;

  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
  desc.input_type = desc.output_type = QUOIN_TYPE_U8;
  desc.input_channels = desc.output_channels = desc.groups = channels;
  desc.kernel_height = desc.kernel_width = TAPS;
  desc.stride_height = desc.stride_width = SCALE;
  desc.weight_type = QUOIN_TYPE_S8;
  desc.weight_layout = QUOIN_WEIGHTS_IOHW;
  desc.weights = weights;
  desc.weight_quantization.scales = &weight_scale;
  desc.weight_quantization.scale_count = 1;

  quoin_operator* op = NULL;
  quoin_error error;
  if (quoin_conv2d_transpose_create(NULL, &desc, &op, &error)) fail("create", error.message);
  return op;
}

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static picture upscale(picture padded, const quoin_executor* executor) {
  quoin_operator* op = create_upscaler(padded.channels);
  quoin_error error;

  quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
  sizes.height = padded.height;
  sizes.width = padded.width;
  sizes.max_threads = executor->width;
  /* Crop the kernel's overhang and the border. */
  sizes.pad_top = sizes.pad_left = sizes.pad_bottom = sizes.pad_right =
      (TAPS - SCALE) / 2 + BORDER * SCALE;
  quoin_plan plan;
  if (quoin_conv2d_reshape(op, &sizes, &plan, &error)) fail("reshape", error.message);

  const size_t* nhwc = plan.output_shape.dims;
  const picture output = new_picture((int)nhwc[2], (int)nhwc[1], (int)nhwc[3]);
  quoin_conv2d_buffers buffers = QUOIN_CONV2D_BUFFERS_INIT;
  buffers.input = padded.pixels;
  buffers.output = output.pixels;
  buffers.workspace = allocate(plan.workspace_size);
  buffers.workspace_size = plan.workspace_size;
  if (quoin_conv2d_setup(op, &buffers, &error)) fail("setup", error.message);

  const double start = now_ms();
  if (quoin_run(op, executor, &error)) fail("run", error.message);
  printf("Kernels: %s\nTime:    %.2f ms (first run, threads: %zu)\n", quoin_operator_kernels(op),
         now_ms() - start, executor->width);

  free(buffers.workspace);
  quoin_delete(op);
  return output;
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage", "upscale PICTURE OUTPUT.png");
  const picture input = read_picture(argv[1]);
  printf("Read:    %s (%d x %d x %d)\n", argv[1], input.width, input.height, input.channels);
  weight_by_alpha(input, 0);
  const picture padded = add_border(input);

  pthreadpool_t pool = pthreadpool_create(0);
  const quoin_executor executor = quoin_pthreadpool_executor(pool);
  const picture output = upscale(padded, &executor);
  pthreadpool_destroy(pool);

  weight_by_alpha(output, 1);
  const int error = write_png(argv[2], output.width, output.height, output.channels, output.pixels);
  if (error != 0) fail(argv[2], strerror(error));
  printf("Wrote:   %s (%d x %d x %d)\n", argv[2], output.width, output.height, output.channels);

  free(output.pixels);
  free(padded.pixels);
  free(input.pixels);
  return 0;
}
