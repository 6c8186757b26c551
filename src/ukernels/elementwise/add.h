// The kernels of add. With kScalarB, each row of `b` is one element.
#pragma once

#include "ukernels/elementwise/loops.h"

namespace quoin {
namespace {

template <class Simd, bool kFloat, bool kScalarB>
void add_words(const AddArgs& given, const AddParameters& parameters) {
  using F32 = typename Simd::F32;
  using U32 = typename Simd::U32;
  const AddArgs args = given;
  const F32 min = Simd::splat(parameters.min);
  const F32 max = Simd::splat(parameters.max);
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* a = args.a + row * args.a_stride;
    const uint8_t* b = args.b + row * args.b_stride;
    const auto scalar = bits<U32>(Simd::splat(load<int32_t>(b)));
    const auto sum = [&](size_t i, size_t lanes) QUOIN_BODY {
      const U32 x = load_lanes<Simd, U32>(a, i, lanes);
      const U32 y = kScalarB ? scalar : load_lanes<Simd, U32>(b, i, lanes);
      if constexpr (kFloat) {
        // Selects, since Arm's minimum and maximum would change the sign of a zero at a bound.
        const F32 value = bits<F32>(x) + bits<F32>(y);
        return smaller(max, maximum(min, value));
      } else {
        return x + y;
      }
    };
    write_words<Simd>(args.output + 4 * row * args.columns, args.columns, sum);
  }
}

template <class Simd, bool kScalarB>
void add_codes(const AddArgs& given, const AddParameters& parameters) {
  using F32 = typename Simd::F32;
  const AddArgs args = given;
  const Differences<Simd> a_differences(parameters.a_origin);
  const Differences<Simd> b_differences(parameters.b_origin);
  const CodeOrigin b_origin = parameters.b_origin;
  const F32 a_multiplier = Simd::splat(parameters.a_multiplier);
  const F32 b_multiplier = Simd::splat(parameters.b_multiplier);
  const bool may_leave_int32 = parameters.may_leave_int32;
  const typename Simd::Codes codes(parameters.range);
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* a = args.a + row * args.a_stride;
    const uint8_t* b = args.b + row * args.b_stride;
    const F32 scalar =
        static_cast<float>((*b ^ b_origin.flip) - b_origin.zero_point) * b_multiplier;
    const auto sum = [&](size_t i, size_t lanes) QUOIN_BODY {
      const F32 value = a_differences(a + i, lanes) * a_multiplier +
                        (kScalarB ? scalar : b_differences(b + i, lanes) * b_multiplier);
      return __builtin_expect(may_leave_int32, 0) ? round_any<Simd>(value) : Simd::round(value);
    };
    write_codes<Simd>(args.output + row * args.columns, args.columns, codes, sum);
  }
}

}  // namespace
}  // namespace quoin
