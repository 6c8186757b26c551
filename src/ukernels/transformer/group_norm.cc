// Provides the kernels of group norm.
#include "ukernels/transformer/moments.h"

namespace quoin {
namespace {

Moments measure_plane(const float* x, size_t pixels) {
  const Moments moments = measure(x, pixels, true, 1);
  clear_upper_halves();
  return moments;
}

// The two passes of `measure`, with a channel in each lane.
void measure_pixels(const float* x, size_t stride, size_t pixels, size_t channels,
                    ChannelMoments& moments) {
  const auto count = static_cast<float>(pixels);
  const auto add_up = [&](const auto& add) QUOIN_BODY {
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      each_vector(channels, [&](size_t i, size_t lanes) QUOIN_BODY {
        const F32 d = read(x + pixel * stride, i, lanes) - load<F32>(moments.centre + i);
        store(moments.offset + i, load<F32>(moments.offset + i) + d);
        add(i, d);
      });
    }
  };
  each_vector(channels, [&](size_t i, size_t lanes) QUOIN_BODY {
    store(moments.centre + i, read(x, i, lanes));
    store(moments.offset + i, F32{});
    store(moments.variance + i, F32{});
  });
  add_up([](size_t /*i*/, F32 /*d*/) QUOIN_BODY {});
  for (size_t i = 0; i < channels; i += kLanes) {
    store(moments.centre + i,
          load<F32>(moments.centre + i) + load<F32>(moments.offset + i) / count);
    store(moments.offset + i, F32{});
  }
  add_up([&](size_t i, F32 d) QUOIN_BODY {
    store(moments.variance + i, Simd::multiply_add(load<F32>(moments.variance + i), d, d));
  });
  for (size_t i = 0; i < channels; i += kLanes) {
    const F32 offset = load<F32>(moments.offset + i) / count;
    store(moments.offset + i, offset);
    store(moments.variance + i, load<F32>(moments.variance + i) / count - offset * offset);
  }
  clear_upper_halves();
}

QUOIN_INLINE F32 normalized(F32 x, F32 factor, F32 centre, F32 inverse, F32 shift, F32 scale,
                            F32 bias) {
  const F32 z = Simd::multiply_add(shift, Simd::multiply_add(-centre, x, factor), inverse);
  return Simd::multiply_add(bias, z, scale);
}

void normalize_plane(const GroupNormTerms& terms, const float* x, float* to, size_t pixels) {
  const F32 factor = Simd::splat(*terms.factor);
  const F32 centre = Simd::splat(*terms.centre);
  const F32 inverse = Simd::splat(*terms.inverse);
  const F32 shift = Simd::splat(*terms.shift);
  const F32 scale = Simd::splat(*terms.scale);
  const F32 bias = Simd::splat(*terms.bias);
  write_words<Simd>(to, pixels, [&](size_t i, size_t lanes) QUOIN_BODY {
    return normalized(read(x, i, lanes), factor, centre, inverse, shift, scale, bias);
  });
  clear_upper_halves();
}

// The terms' arrays are padded to whole vectors.
void normalize_pixel(const GroupNormTerms& given, const float* x, float* to, size_t channels) {
  const GroupNormTerms terms = given;
  each_vector(channels, [&](size_t i, size_t lanes) QUOIN_BODY {
    write(to, i, lanes,
          normalized(read(x, i, lanes), load<F32>(terms.factor + i), load<F32>(terms.centre + i),
                     load<F32>(terms.inverse + i), load<F32>(terms.shift + i),
                     load<F32>(terms.scale + i), load<F32>(terms.bias + i)));
  });
  clear_upper_halves();
}

void install(GroupNormKernels& kernels) {
  kernels = {kLanes, measure_plane, measure_pixels, normalize_plane, normalize_pixel, inverse_root};
}

}  // namespace

QUOIN_PROVIDE(GroupNormKernels)

}  // namespace quoin
