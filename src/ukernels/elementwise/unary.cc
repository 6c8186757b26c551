// The kernels that look codes up in a table, and that count leading zeros.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_AVX512VNNI)
// Two byte permutes cover the table. Only this function is compiled for AVX-512 VBMI.
[[gnu::target("avx512vbmi")]] void look_up_vbmi(const StepArgs& args, const Step& step) {
  const __m512i table[] = {load<__m512i>(step.table), load<__m512i>(step.table + 64),
                           load<__m512i>(step.table + 128), load<__m512i>(step.table + 192)};
  const auto look_up = [&](__m512i x) __attribute__((always_inline, target("avx512vbmi"))) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(x),
                                  _mm512_permutex2var_epi8(table[0], x, table[1]),
                                  _mm512_permutex2var_epi8(table[2], x, table[3]));
  };
  const size_t count = args.columns;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.operands[1] + row * args.strides[1];
    uint8_t* to = args.output() + row * args.strides[0];
    size_t i = 0;
    for (; i + 64 <= count; i += 64) store(to + i, look_up(load<__m512i>(from + i)));
    if (i == count) continue;
    Simd::store_part(to + i, look_up(Simd::load_part<__m512i>(from + i, count - i)), count - i);
  }
}

void install(TableKernels& kernels) { kernels.look_up_vbmi = look_up_vbmi; }
void install(ClzKernels& /*kernels*/) {}
#else
void look_up(const StepArgs& args, const Step& step) {
  using Bytes = Simd::Bytes;
  const Simd::Table table(step.table);
  const size_t count = args.columns;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.operands[1] + row * args.strides[1];
    uint8_t* to = args.output() + row * args.strides[0];
    size_t i = 0;
    for (; i + sizeof(Bytes) <= count; i += sizeof(Bytes))
      store(to + i, table(load<Bytes>(from + i)));
    if (i == count) continue;
    Simd::store_part(to + i, table(Simd::load_part<Bytes>(from + i, count - i)), count - i);
  }
  clear_upper_halves();
}

// Reads the count off the exponent of the value as a float. The clamp also mends the two cases
// where that is out of range: 0, and a negative value with its sign bit above the exponent.
void count_leading_zeros(const StepArgs& args, const Step& step) {
  const I32 min = Simd::splat(static_cast<int32_t>(step.min));
  const I32 max = Simd::splat(static_cast<int32_t>(step.max));
  map_to_words<4>(
      args,
      [&](const Inputs& in) QUOIN_BODY {
        const U32 x = in.values[0];
        // Clearing a bit below the leading one keeps the conversion from rounding up past it.
        const U32 exponent = bits<U32>(Simd::to_float(bits<I32>(x & ~(x >> 8)))) >> 23;
        return smaller(maximum(I32{127 + 31 - bits<I32>(exponent)}, min), max);
      },
      Unroll<2>{});
}

void install(TableKernels& kernels) { kernels.look_up = look_up; }
void install(ClzKernels& kernels) { kernels.clz = count_leading_zeros; }
#endif

}  // namespace

QUOIN_PROVIDE(TableKernels)
QUOIN_PROVIDE(ClzKernels)

}  // namespace quoin
