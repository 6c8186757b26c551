#include "picture.h"

#include <errno.h>
#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_FILE_BYTES = 1 << 30,
  MAX_PIXELS = 1 << 26 /* stb counts the bytes of a PNG in an int. */
};

void fail(const char* what, const char* why) {
  fprintf(stderr, "upscale: %s: %s\n", what, why);
  exit(1);
}

picture new_picture(int width, int height, int channels) {
  const picture p = {width, height, channels, malloc((size_t)width * height * channels)};
  if (p.pixels == NULL) fail("malloc", "out of memory");
  return p;
}

static uint8_t* pixel(picture p, int x, int y) {
  return p.pixels + ((size_t)y * p.width + x) * p.channels;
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

/* Where libexif should start. It finds a JPEG's EXIF data itself, but a PNG's chunk must be given
 * the header that it has in a JPEG. */
static size_t prepare_exif(uint8_t* bytes, size_t size) {
  static const uint8_t header[6] = {'E', 'x', 'i', 'f', 0, 0};
  if (size < 8 || memcmp(bytes, "\x89PNG", 4) != 0) return 0;
  /* A chunk has a length, a name, its data and a checksum. */
  for (uint64_t at = 8; at + 12 <= size;
       at += 12 + (uint64_t)exif_get_long(bytes + at, EXIF_BYTE_ORDER_MOTOROLA)) {
    if (memcmp(bytes + at + 4, "eXIf", 4) != 0) continue;
    memcpy(bytes + at + 2, header, sizeof header);
    return (size_t)at + 2;
  }
  return 0;
}

/* The EXIF orientation, from 1 to 8. A camera stores its sensor's rows, and says here how it was
 * held. This may change `bytes`. */
static int read_orientation(uint8_t* bytes, size_t size) {
  const size_t start = prepare_exif(bytes, size);
  ExifData* exif = exif_data_new_from_data(bytes + start, (unsigned)(size - start));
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

picture read_picture(const char* path) {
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

void weight_by_alpha(picture p, int undo) {
  if (p.channels % 2 != 0) return;
  for (uint8_t* at = p.pixels; at != pixel(p, 0, p.height); at += p.channels) {
    const int alpha = at[p.channels - 1];
    for (int c = 0; c < p.channels - 1; ++c) {
      const int value =
          undo && alpha ? (at[c] * 255 + alpha / 2) / alpha : (at[c] * alpha + 127) / 255;
      at[c] = (uint8_t)(value < 255 ? value : 255);
    }
  }
}
