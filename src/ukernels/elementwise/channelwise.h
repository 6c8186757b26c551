// The kernels with parameters for each channel: requantize and PReLU.
#pragma once

#include "ukernels/elementwise/loops.h"

namespace quoin {
namespace {

// Stores compute(index, lanes, entries) as codes, where entries(table) gives each lane its
// channel's entry as I32.
template <class Simd, class Compute>
QUOIN_INLINE void walk_channels(const ChannelArgs& given, CodeRange range, const Compute& compute) {
  using I32 = typename Simd::I32;
  constexpr size_t kBlock = kCodeBlock<Simd>;
  static_assert(kBlock <= ChannelParameters::kWrap);
  const ChannelArgs args = given;
  const typename Simd::Codes codes(range);
  if (args.inner == 1) {
    // Blocks run across pixels, so that few or odd channels leave no lane idle.
    const size_t step = kBlock % args.channels;
    size_t channel = args.begin % args.channels;
    size_t block = 0;
    write_codes<Simd>(
        args.output + args.begin, args.end - args.begin, codes,
        [&](size_t i, size_t lanes) QUOIN_BODY {
          return compute(args.begin + i, lanes, [&](const void* table) QUOIN_BODY {
            return load<I32>(static_cast<const int32_t*>(table) + channel + (i - block));
          });
        },
        [&](size_t i) QUOIN_BODY {
          block = i + kBlock;
          channel += step;
          if (channel >= args.channels) channel -= args.channels;
        });
    return;
  }
  size_t channel = args.begin / args.inner % args.channels;
  size_t count = args.inner - args.begin % args.inner;
  for (size_t begin = args.begin; begin < args.end; begin += count, count = args.inner) {
    count = smaller(count, args.end - begin);
    write_codes<Simd>(args.output + begin, count, codes, [&](size_t i, size_t lanes) QUOIN_BODY {
      return compute(begin + i, lanes, [&](const void* table) QUOIN_BODY {
        return Simd::splat(load<int32_t>(static_cast<const int32_t*>(table) + channel));
      });
    });
    if (++channel == args.channels) channel = 0;
  }
}

template <class Simd>
void prelu(const ChannelArgs& args, const ChannelParameters& parameters) {
  using F32 = typename Simd::F32;
  const auto* input = static_cast<const uint8_t*>(args.input);
  const void* multipliers = parameters.multipliers;
  const F32 positive = Simd::splat(parameters.positive_multiplier);
  const Differences<Simd> differences(parameters.origin);
  walk_channels<Simd>(args, parameters.range, [&](size_t i, size_t lanes, auto entries) QUOIN_BODY {
    const F32 x = differences(input + i, lanes);
    return Simd::round(x * (x < 0.0F ? bits<F32>(entries(multipliers)) : positive));
  });
}

template <class Simd>
void requantize_f32(const ChannelArgs& args, const ChannelParameters& parameters) {
  const void* input = args.input;
  const void* multipliers = parameters.multipliers;
  walk_channels<Simd>(args, parameters.range, [&](size_t i, size_t lanes, auto entries) QUOIN_BODY {
    const auto x = Simd::to_float(load_lanes<Simd, typename Simd::I32>(input, i, lanes));
    return round_any<Simd>(x * bits<typename Simd::F32>(entries(multipliers)));
  });
}

// x * multiplier / 2^(31 + shift), rounded; for NATURAL, half of that. `shift` is not negative.
template <class Simd, quoin_rounding kRounding, class I32>
QUOIN_INLINE I32 scale_fixed(I32 x, I32 multiplier, I32 shift) {
  using U32 = typename Simd::U32;
  if constexpr (kRounding == QUOIN_ROUNDING_TFL) {
    const I32 product = Simd::template q31_product<true>(x, multiplier);
    const auto size = bits<U32>(I32{product < 0 ? -product : product});
    const auto magnitude = bits<I32>((Simd::shift_right(size + size, shift) + 1) >> 1);
    return product < 0 ? -magnitude : magnitude;
  } else if constexpr (kRounding == QUOIN_ROUNDING_NATURAL) {
    const I32 doubled = Simd::shift_right(Simd::template q31_product<false>(x, multiplier), shift);
    return doubled - (doubled >> 1);
  } else {
    const auto negate = [](I32 v) QUOIN_BODY { return bits<I32>(0U - bits<U32>(v)); };
    // Two negative factors, because -2^31 has no positive counterpart.
    const I32 product = Simd::template q31_product<false>(smaller(x, negate(x)),
                                                          smaller(multiplier, negate(multiplier)));
    const I32 magnitude = Simd::shift_right(product, shift);
    return (x ^ multiplier) < 0 ? -magnitude : magnitude;
  }
}

template <class Simd, quoin_rounding kRounding>
void requantize_fixed(const ChannelArgs& args, const ChannelParameters& parameters) {
  using I32 = typename Simd::I32;
  const void* input = args.input;
  const void* multipliers = parameters.multipliers;
  const int32_t* shifts = parameters.shifts;
  const bool shifts_left = parameters.shifts_left;
  walk_channels<Simd>(args, parameters.range, [&](size_t i, size_t lanes, auto entries) QUOIN_BODY {
    I32 x = load_lanes<Simd, I32>(input, i, lanes);
    I32 shift = entries(shifts);
    if (__builtin_expect(shifts_left, 0)) {
      // Such a channel's multiplier is 0.5 or more, so 1024 saturates it. Floats shift it exactly.
      const auto small = Simd::at_most(Simd::at_least(Simd::to_float(x), Simd::splat(-1024.0F)),
                                       Simd::splat(1024.0F));
      const I32 right = maximum(shift, I32{});
      const auto power = bits<typename Simd::F32>((127 + right - shift) << 23);
      x = shift < 0 ? Simd::round(small * power) : x;
      shift = right;
    }
    return scale_fixed<Simd, kRounding>(x, entries(multipliers), shift);
  });
}

}  // namespace
}  // namespace quoin
