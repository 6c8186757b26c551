// Provides the kernels of resizing.
#include "ukernels/elementwise/loops.h"
#include "ukernels/spatial/types.h"

namespace quoin {
namespace {

using F32 = Simd::F32;

// Calls body(sample, target pixel, column) on runs of kWidth columns that cover each pixel.
template <size_t kWidth, class Body>
QUOIN_INLINE void for_each_run(const SampleArgs& args, const Body& body) {
  const MoveArgs block = args.block;
  const Sample* samples = args.samples;
  const size_t last = block.columns - kWidth;
  for (size_t row = 0; row < block.rows; ++row) {
    const Sample sample = samples[row];
    uint8_t* to = block.to + row * block.to_stride;
    if (__builtin_expect(last != 0, 0)) {
      for (size_t column = 0; column < last; column += kWidth) body(sample, to, column);
    }
    body(sample, to, last);
  }
}

template <size_t kBytes>
void pick(const SampleArgs& args) {
  const uint8_t* from = args.block.from;
  for_each_run<kBytes>(args, [&](const Sample& sample, uint8_t* to, size_t column) QUOIN_BODY {
    store(to + column, load<Vector<uint8_t, kBytes>>(from + sample.offsets[0] + column));
  });
}

template <bool kCodes>
void stretch(const SampleArgs& args) {
  constexpr size_t kLanes = Simd::kLanes;
  const uint8_t* from = args.block.from;
  const Differences<Simd> differences(args.origin);
  for_each_run<kLanes>(args, [&](const Sample& sample, uint8_t* to, size_t column) QUOIN_BODY {
    const auto term = [&](size_t side) QUOIN_BODY {
      const uint8_t* pixel = from + sample.offsets[side];
      return (kCodes ? differences(pixel + column, kLanes) : load<F32>(pixel + 4 * column)) *
             sample.weights[side];
    };
    store(to + 4 * column, term(0) + term(1));
  });
}

// The lines are our own, and may be read a vector past their ends.
template <bool kCodes>
void blend(const BlendArgs& given) {
  const BlendArgs args = given;
  const Simd::Codes codes(args.range);
  for (size_t row = 0; row < args.block.rows; ++row) {
    const uint8_t* from = args.block.from + row * args.block.from_stride;
    uint8_t* to = args.block.to + row * args.block.to_stride;
    const auto value = [&](size_t i, size_t /*lanes*/) QUOIN_BODY {
      const F32 sum = load<F32>(from + args.sample.offsets[0] + 4 * i) * args.sample.weights[0] +
                      load<F32>(from + args.sample.offsets[1] + 4 * i) * args.sample.weights[1];
      if constexpr (kCodes) {
        return Simd::round(sum);
      } else {
        return sum;
      }
    };
    if constexpr (kCodes) {
      write_codes<Simd>(to, args.block.columns, codes, value);
    } else {
      write_words<Simd>(to, args.block.columns, value);
    }
  }
  clear_upper_halves();
}

void install(ResizeKernels& kernels) {
  if constexpr (Simd::kLanes == 1) {
    kernels.pick = {{pick<1>, pick<2>, pick<4>, pick<8>}};
  } else {
    kernels.pick.entries[__builtin_ctz(sizeof(F32))] = pick<sizeof(F32)>;
  }
  kernels.stretch_f32.entries[__builtin_ctz(Simd::kLanes)] = stretch<false>;
  kernels.stretch_codes.entries[__builtin_ctz(Simd::kLanes)] = stretch<true>;
  kernels.blend_f32 = blend<false>;
  kernels.blend_codes = blend<true>;
}

}  // namespace

QUOIN_PROVIDE(ResizeKernels)

}  // namespace quoin
