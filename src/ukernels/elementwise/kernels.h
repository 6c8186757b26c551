// The elementwise kernels of the level being compiled.
#pragma once

#include "ukernels/elementwise/add.h"
#include "ukernels/elementwise/channelwise.h"
#include "ukernels/elementwise/convert.h"
#include "ukernels/elementwise/unary.h"

namespace quoin {
namespace {

template <class Simd>
void install_elementwise(QuantizeRowsKernels& kernels) {
  kernels = {quantize_rows<Simd, float>, quantize_rows<Simd, uint16_t>};
}

template <class Simd>
void install_elementwise(ConvertKernels& kernels) {
  kernels.qp8_from_f32 = {measure_rows<Simd, float>, quantize_for_qp8<Simd, float>};
  kernels.qp8_from_f16 = {measure_rows<Simd, uint16_t>, quantize_for_qp8<Simd, uint16_t>};
  kernels.extremes = find_extremes<Simd>;
  kernels.quantize = quantize<Simd>;
  kernels.dequantize = dequantize<Simd>;
}

template <class Simd>
void install_elementwise(AddKernels& kernels) {
  kernels = {{add_words<Simd, true, false>, add_words<Simd, true, true>},
             {add_words<Simd, false, false>, add_words<Simd, false, true>},
             {add_codes<Simd, false>, add_codes<Simd, true>}};
}

template <class Simd>
void install_elementwise(RequantizeKernels& kernels) {
  kernels = {{requantize_f32<Simd>, requantize_fixed<Simd, QUOIN_ROUNDING_TFL>,
              requantize_fixed<Simd, QUOIN_ROUNDING_NATURAL>,
              requantize_fixed<Simd, QUOIN_ROUNDING_TRUNCATE>}};
}

template <class Simd>
void install_elementwise(PreluKernels& kernels) {
  kernels.prelu = prelu<Simd>;
}

template <class Simd>
void install_elementwise(UnaryKernels& kernels) {
  kernels = {look_up<Simd>, count_leading_zeros<Simd>, nullptr};
}

// For a level that keeps the registers of the one below and adds 32-bit maxima. Only the search
// for a row's extremes gains enough to be worth another copy.
template <class Simd, class Family>
void refine_elementwise(Family& /*kernels*/) {}

template <class Simd>
void refine_elementwise(QuantizeRowsKernels& kernels) {
  kernels.from_f32 = quantize_rows<Simd, float>;
}

}  // namespace
}  // namespace quoin
