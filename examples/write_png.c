/* stb's own stbi_write_png reports success when the disk is full. */
#include "write_png.h"

#include <errno.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <sys/stat.h>

typedef struct sink {
  FILE* file;
  int error;
} sink;

static void write_bytes(void* context, void* bytes, int count) {
  sink* to = context;
  if (fwrite(bytes, 1, (size_t)count, to->file) != (size_t)count) to->error = errno;
}

int write_png(const char* path, int width, int height, int channels, const uint8_t* pixels) {
  sink to = {fopen(path, "wb"), 0};
  if (to.file == NULL) return errno;
  if (!stbi_write_png_to_func(write_bytes, &to, width, height, channels, pixels, 0)) {
    to.error = ENOMEM;
  }
  if (fclose(to.file) != 0 && to.error == 0) to.error = errno;
  struct stat info;
  if (to.error != 0 && lstat(path, &info) == 0 && S_ISREG(info.st_mode)) remove(path);
  return to.error;
}
