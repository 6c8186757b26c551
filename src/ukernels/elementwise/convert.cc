// The kernels that work out parameters and quantize. `Input` is float, or uint16_t for f16.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

template <class Input>
QUOIN_INLINE F32 load_reals(const void* array, size_t index, size_t lanes) {
  if constexpr (sizeof(Input) == sizeof(float)) {
    return load_lanes<Simd, F32>(array, index, lanes);
  } else {
    using Halves = Vector<uint16_t, 2 * Simd::kLanes>;
    const auto halves =
        Simd::load_part<Halves>(static_cast<const Input*>(array) + index, 2 * lanes);
    return Simd::load_f16(&halves);
  }
}

// Extremes, lane by lane. Compared as signed integers, the largest of some floats' bits is the most
// positive float's; as unsigned, the most negative one's. Unlike a float maximum, this keeps NaN.
template <class Input>
QUOIN_INLINE void scan_row(const void* row, size_t count, I32& positive, I32& negative) {
  constexpr size_t kLanes = Simd::kLanes;
  const auto sign = bits<U32>(Simd::splat(-0.0F));
  I32 high{};
  U32 low = sign;
  const auto take = [&](auto a, auto b) QUOIN_BODY {
    high = maximum(high, maximum(bits<I32>(a), bits<I32>(b)));
    low = maximum(low, maximum(bits<U32>(a), bits<U32>(b)));
  };
  const auto at = [&](size_t i) QUOIN_BODY { return load_reals<Input>(row, i, kLanes); };
  if (count >= kLanes) {
    size_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      take(at(i), at(i + kLanes));
      take(at(i + 2 * kLanes), at(i + 3 * kLanes));
    }
    // Seeing an element twice does no harm, so the tail overlaps.
    const size_t last = count - kLanes;
    for (; i < count; i += 2 * kLanes) take(at(smaller(i, last)), at(smaller(i + kLanes, last)));
  } else if (count != 0) {
    const auto part = load_reals<Input>(row, 0, count);
    take(part, part);
  }
  positive = high;
  negative = bits<I32>(low ^ sign);
}

// Leaves the maximum of vector r in lane r of vector 0, in both arrays. Folding the rows together
// takes a few shuffles a row, where reducing each on its own takes a chain of them.
QUOIN_INLINE void reduce_rows(I32* positive, I32* negative, size_t rows) {
  size_t width = Simd::kLanes;
  for (; width > 1 && rows > 1; width /= 2, rows = (rows + 1) / 2) {
    for (size_t r = 0; r < rows; r += 2) {
      const size_t next = smaller(r + 1, rows - 1);
      positive[r / 2] = Simd::pair_max(positive[r], positive[next]);
      negative[r / 2] = Simd::pair_max(negative[r], negative[next]);
    }
  }
  for (; width > 1; width /= 2) {
    positive[0] = Simd::pair_max(positive[0], positive[0]);
    negative[0] = Simd::pair_max(negative[0], negative[0]);
  }
}

// qd8's parameters, with a row in each lane.
QUOIN_INLINE void choose_scales(I32 positive, I32 negative, RowScales& scales, size_t first_row) {
  const auto finite = maximum(positive, negative) < 0x7F800000;
  const F32 zero{};
  const F32 high = finite ? bits<F32>(positive) : zero;
  const F32 low = finite ? -bits<F32>(negative) : zero;
  // A range that overflows is halved, and a tiny one is widened until its scale is a normal float.
  const F32 range = high - low;
  const auto huge = range == __builtin_inff();
  const F32 steps = huge ? Simd::splat(127.5F) : Simd::splat(255.0F);
  const F32 span =
      huge ? high * 0.5F - low * 0.5F : Simd::at_least(range, Simd::splat(255 * 0x1p-126F));
  const F32 multiplier = range == 0.0F ? Simd::splat(1.0F) : steps / span;
  const F32 a = low * multiplier;
  const F32 b = high * multiplier;
  const F32 ideal = (-128.0F + a) + (127.0F + b) > 0.0F ? -128.0F - a : 127.0F - b;
  const F32 zero_point =
      Simd::at_most(Simd::at_least(ideal, Simd::splat(-128.0F)), Simd::splat(127.0F));
  store(scales.multiplier + first_row, finite ? multiplier : zero);
  store(scales.scale + first_row, finite ? 1.0F / multiplier : Simd::splat(__builtin_nanf("")));
  store(scales.zero_point + first_row, Simd::round(finite ? zero_point : zero));
}

template <class Input>
[[gnu::noinline]] void measure_rows(const void* input, size_t stride, size_t rows, size_t channels,
                                    RowScales& scales) {
  const auto* row = static_cast<const uint8_t*>(input);
  for (size_t first = 0; first < rows; first += Simd::kLanes) {
    const size_t count = smaller(Simd::kLanes, rows - first);
    I32 positive[Simd::kLanes];
    I32 negative[Simd::kLanes];
    size_t r = 0;
    do {
      scan_row<Input>(row + (first + r) * stride, channels, positive[r], negative[r]);
    } while (++r < count);
    reduce_rows(positive, negative, count);
    choose_scales(positive[0], negative[0], scales, first);
  }
}

// Setting a float's last bit moves a tie away from zero, and no other value across one.
template <class Input, bool kTiesAway>
QUOIN_INLINE void quantize_row(const void* input, uint8_t* output, size_t count, float multiplier,
                               int32_t zero_point, uint8_t flip) {
  const CodeRange range = {static_cast<uint8_t>(zero_point + 128), 0, 255, flip};
  if (__builtin_expect(bits<uint32_t>(multiplier) == 0, 0)) {
    if (count != 0) __builtin_memset(output, range.zero_point ^ flip, count);
    return;
  }
  const F32 factor = Simd::splat(multiplier);
  const auto rounded = [&](size_t i, size_t lanes) QUOIN_BODY {
    const F32 value = load_reals<Input>(input, i, lanes) * factor;
    return Simd::round(kTiesAway ? bits<F32>(bits<I32>(value) | 1) : value);
  };
  write_codes<Simd>(output, count, Simd::Codes(range), rounded, true);
}

// Rows are measured in groups, which share the latency of the reductions and divisions.
template <class Input>
void quantize_rows(const QuantizeRowsArgs& given) {
  const QuantizeRowsArgs args = given;
  const auto* input = static_cast<const uint8_t*>(args.input);
  const size_t group = rows_to_measure(args.channels * sizeof(Input));
  const uint8_t flip = args.unsigned_codes ? 0 : 0x80;
  for (size_t row = 0; row < args.rows;) {
    const size_t count = smaller(group, args.rows - row);
    RowScales scales;
    measure_rows<Input>(input + row * args.input_stride, args.input_stride, count, args.channels,
                        scales);
    for (size_t r = 0; r < count; ++r, ++row) {
      quantize_row<Input, false>(input + row * args.input_stride,
                                 args.output + row * args.output_stride, args.channels,
                                 scales.multiplier[r], scales.zero_point[r], flip);
      args.parameters[row] = {scales.zero_point[r] + (flip ^ 0x80), scales.scale[r]};
    }
  }
  clear_upper_halves();
}

template <class Input>
void quantize_for_qp8(const void* input, uint8_t* output, size_t count, float multiplier,
                      int32_t zero_point) {
  quantize_row<Input, true>(input, output, count, multiplier, zero_point, 0x80);
  clear_upper_halves();
}

[[maybe_unused]] Extremes find_extremes(const float* input, size_t count) {
  I32 positive[Simd::kLanes];
  I32 negative[Simd::kLanes];
  scan_row<float>(input, count, positive[0], negative[0]);
  reduce_rows(positive, negative, 1);
  return {load<int32_t>(positive), load<int32_t>(negative)};
}

#if defined(QUOIN_LEVEL_SSE41)
// SSE4.1 adds 32-bit maxima. Only the search for a row's extremes gains enough for another copy.
void install(QuantizeRowsKernels& kernels) { kernels.from_f32 = quantize_rows<float>; }
void install(ConvertKernels& /*kernels*/) {}
#else
void install(QuantizeRowsKernels& kernels) {
  kernels = {quantize_rows<float>, quantize_rows<uint16_t>};
}

void install(ConvertKernels& kernels) {
  kernels.qp8_from_f32 = {measure_rows<float>, quantize_for_qp8<float>};
  kernels.qp8_from_f16 = {measure_rows<uint16_t>, quantize_for_qp8<uint16_t>};
  kernels.extremes = find_extremes;
}
#endif

}  // namespace

QUOIN_PROVIDE(QuantizeRowsKernels)
QUOIN_PROVIDE(ConvertKernels)

}  // namespace quoin
