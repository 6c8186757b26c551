/* Draws the demo's default picture, a part of the Mandelbrot set. Usage: draw_picture OUTPUT.png */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "write_png.h"

enum { WIDTH = 480, HEIGHT = 320, SAMPLES = 3, MAX_STEPS = 300 };

/* Adds the colour at (x, y), which tells how soon the point escapes, to `rgb`. */
static void add_colour(double x, double y, double rgb[3]) {
  const double re = -0.7453 + (x - WIDTH / 2.0) * 2.6e-5;
  const double im = 0.1127 + (y - HEIGHT / 2.0) * 2.6e-5;
  double a = 0;
  double b = 0;
  for (int step = 0; step < MAX_STEPS; ++step) {
    const double next_a = a * a - b * b + re;
    b = 2 * a * b + im;
    a = next_a;
    if (a * a + b * b > 256) {
      const double hue = 3.5 * log(step - log2(log(a * a + b * b)));
      for (int c = 0; c < 3; ++c) rgb[c] += 127.5 + 127.5 * cos(hue + 0.6 * c);
      return;
    }
  }
}

int main(int argc, char** argv) {
  static uint8_t pixels[HEIGHT][WIDTH][3];
  if (argc != 2) {
    fprintf(stderr, "usage: draw_picture OUTPUT.png\n");
    return 2;
  }
  for (int y = 0; y < HEIGHT; ++y) {
    for (int x = 0; x < WIDTH; ++x) {
      double rgb[3] = {0, 0, 0};
      for (int i = 0; i < SAMPLES; ++i) {
        for (int j = 0; j < SAMPLES; ++j) {
          add_colour(x + (double)j / SAMPLES, y + (double)i / SAMPLES, rgb);
        }
      }
      for (int c = 0; c < 3; ++c) pixels[y][x][c] = (uint8_t)(rgb[c] / (SAMPLES * SAMPLES));
    }
  }
  const int error = write_png(argv[1], WIDTH, HEIGHT, 3, (const uint8_t*)pixels);
  if (error != 0) {
    fprintf(stderr, "draw_picture: %s: %s\n", argv[1], strerror(error));
    return 1;
  }
  return 0;
}
