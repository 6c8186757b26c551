// Provides the kernels of rotary embedding. They fuse no multiply with an addition, so that every
// level gives the same bits.
#include "ukernels/transformer/rows.h"

namespace quoin {
namespace {

void rotate_halves(const float* input, const float* cosines, const float* sines, float* output,
                   size_t pairs) {
  each_vector(pairs, [&](size_t i, size_t lanes) QUOIN_BODY {
    const F32 x = read(input, i, lanes);
    const F32 y = read(input, pairs + i, lanes);
    const F32 c = read(cosines, i, lanes);
    const F32 s = read(sines, i, lanes);
    write(output, i, lanes, x * c - y * s);
    write(output, pairs + i, lanes, y * c + x * s);
  });
  clear_upper_halves();
}

#if defined(QUOIN_LEVEL_SCALAR)
void rotate_interleaved(const float* input, const float* cosines, const float* sines, float* output,
                        size_t pairs) {
  for (size_t i = 0; i < pairs; ++i) {
    rotate_halves(input + 2 * i, cosines + i, sines + i, output + 2 * i, 1);
  }
}
#else
// The low halves of two vectors, lane by lane in turn.
template <size_t... kI>
QUOIN_INLINE F32 interleave(F32 a, F32 b, std::index_sequence<kI...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kI / 2 + kI % 2 * kLanes)...);
}

// (x, y) * (c, c) + (y, x) * (-s, s)
void rotate_interleaved(const float* input, const float* cosines, const float* sines, float* output,
                        size_t pairs) {
  each_vector(2 * pairs, [&](size_t i, size_t lanes) QUOIN_BODY {
    const F32 v = read(input, i, lanes);
    // A whole vector is quicker to load than its half, where the table has that much left.
    const size_t entries = smaller(kLanes, pairs - i / 2);
    const F32 c = read(cosines, i / 2, entries);
    const F32 s = read(sines, i / 2, entries);
    write(output, i, lanes,
          v * interleave(c, c, LaneIndices{}) +
              exchange<1>(v, LaneIndices{}) * interleave(-s, s, LaneIndices{}));
  });
  clear_upper_halves();
}
#endif

void install(RotaryKernels& kernels) { kernels = {rotate_halves, rotate_interleaved}; }

}  // namespace

QUOIN_PROVIDE(RotaryKernels)

}  // namespace quoin
