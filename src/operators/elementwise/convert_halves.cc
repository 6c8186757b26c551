// The form of convert that goes between f16 and f32.
#include "driver/elementwise/spans.h"
#include "operators/elementwise/convert.h"

namespace quoin {

void convert_halves(const Convert& op, const Threads& threads) {
  const size_t from_size = type_size(op.desc.input_type);
  const size_t to_size = type_size(op.desc.output_type);
  const size_t count = op.rows * op.channels;
  const bool dense =
      op.input_stride == op.channels * from_size && op.output_stride == op.channels * to_size;
  const size_t length = dense ? count : op.channels;
  for_each_span(threads, count, kAlignment, [&](size_t begin, size_t end) {
    for (size_t row = begin / length, column = begin % length; begin < end; ++row, column = 0) {
      const size_t run = std::min(length - column, end - begin);
      op.halves_kernel(at<uint8_t>(op.buffers.input, row * op.input_stride + column * from_size),
                       at<uint8_t>(op.buffers.output, row * op.output_stride + column * to_size),
                       run);
      begin += run;
    }
  });
}

}  // namespace quoin
