// The kernels of ONNX's QuantizeLinear and DequantizeLinear.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

// ONNX divides; a reciprocal would round some values differently. NaN gets the lowest code.
void quantize(const StepArgs& args, const Step& step) {
  map_to_codes<4, 4, 4>(args, step.range, [](const Inputs& in) QUOIN_BODY {
    return round_or_lowest(in.as<F32>(0) / in.as<F32>(1)) + in.as<I32>(2);
  });
}

// As in Differences, a code becomes the low bits of a float. This one has room to go below it.
void dequantize(const StepArgs& args, const Step& step) {
  const F32 origin = Simd::splat(0x1.8p23F + static_cast<float>(step.origins[0].flip));
  map_to_words<1, 4, 4>(
      args,
      [&](const Inputs& in) QUOIN_BODY {
        const U32 code = in.values[0] ^ bits<U32>(origin);
        return (bits<F32>(code - in.values[2]) - origin) * in.as<F32>(1);
      },
      Unroll<2>{});
}

void install(LinearKernels& kernels) { kernels = {quantize, dequantize}; }

}  // namespace

QUOIN_PROVIDE(LinearKernels)

}  // namespace quoin
