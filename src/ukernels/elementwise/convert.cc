// Provides convert's kernels.
#include "ukernels/elementwise/convert.h"

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_SSE41)
// SSE4.1 adds 32-bit maxima. Only the search for a row's extremes gains enough for another copy.
void install(QuantizeRowsKernels& kernels) { kernels.from_f32 = quantize_rows<Simd, float>; }
void install(ConvertKernels& /*kernels*/) {}
#else
void install(QuantizeRowsKernels& kernels) {
  kernels = {quantize_rows<Simd, float>, quantize_rows<Simd, uint16_t>};
}

void install(ConvertKernels& kernels) {
  kernels.qp8_from_f32 = {measure_rows<Simd, float>, quantize_for_qp8<Simd, float>};
  kernels.qp8_from_f16 = {measure_rows<Simd, uint16_t>, quantize_for_qp8<Simd, uint16_t>};
  kernels.extremes = find_extremes<Simd>;
  kernels.quantize = quantize<Simd>;
  kernels.dequantize = dequantize<Simd>;
}
#endif

}  // namespace

QUOIN_PROVIDE(QuantizeRowsKernels)
QUOIN_PROVIDE(ConvertKernels)

}  // namespace quoin
