#include "driver/elementwise/through_f32.h"

#include <algorithm>

#include "config/tuning.h"
#include "core/size.h"

namespace quoin {
namespace {

void convert(StepKernel kernel, const Step& parameters, const quoin_quantization& quantization,
             const uint8_t* to, const uint8_t* from, size_t count) {
  kernel({{to, from, at<uint8_t>(&quantization.scale, 0), at<uint8_t>(&quantization.zero_point, 0)},
          {},
          1,
          count,
          true},
         parameters);
}

}  // namespace

void run_through_f32(const StepArgs& args, const Step& step) {
  alignas(kAlignment) uint8_t floats[2][tuning::kConvertedPiece * sizeof(float)];
  Step source;  // Dequantizing reads only the first origin.
  for (size_t row = 0; row < args.rows; ++row) {
    for (size_t column = 0; column < args.columns; column += tuning::kConvertedPiece) {
      StepArgs piece = {
          {}, {}, 1, std::min(tuning::kConvertedPiece, args.columns - column), args.repeated};
      const uint8_t* output = args.operands[0] + row * args.strides[0] + column * step.sizes[0];
      const bool quantizes = step.sizes[0] == 1;
      for (size_t k = 1; k < step.operands; ++k) {
        const bool one = args.repeated && k == 2;
        const uint8_t* input =
            args.operands[k] + row * args.strides[k] + (one ? 0 : column * step.sizes[k]);
        piece.operands[k] = input;
        if (step.sizes[k] != 1) continue;
        piece.operands[k] = step.f32_kernel != nullptr || quantizes ? floats[k - 1] : output;
        source.origins[0] = step.origins[k - 1];
        convert(step.linear.dequantize, source, step.quantizations[k], piece.operands[k], input,
                one ? 1 : piece.columns);
      }
      piece.operands[0] = quantizes ? floats[0] : output;
      if (step.f32_kernel != nullptr) step.f32_kernel(piece, step);
      if (!quantizes) continue;
      convert(step.linear.quantize, step, step.quantizations[0], output,
              piece.operands[step.f32_kernel != nullptr ? 0 : 1], piece.columns);
    }
  }
}

}  // namespace quoin
