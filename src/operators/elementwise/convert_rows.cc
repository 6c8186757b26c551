// The forms of convert that work out parameters for each row.
#include "driver/elementwise/spans.h"
#include "driver/qp8.h"
#include "operators/elementwise/convert.h"

namespace quoin {

void convert_to_qd8(const Convert& op, const Threads& threads) {
  const auto kernel =
      op.desc.input_type == QUOIN_TYPE_F16 ? op.row_kernels.from_f16 : op.row_kernels.from_f32;
  for_each_span(threads, op.rows, 1, [&](size_t begin, size_t end) {
    kernel({at<uint8_t>(op.buffers.input, begin * op.input_stride), op.input_stride,
            at<uint8_t>(op.buffers.output, begin * op.output_stride), op.output_stride, end - begin,
            op.channels, op.buffers.computed + begin, op.desc.output_type == QUOIN_TYPE_QDU8});
  });
}

void convert_to_qp8(const Convert& op, const Threads& threads) {
  const Qp8Steps& steps =
      op.desc.input_type == QUOIN_TYPE_F16 ? op.steps.qp8_from_f16 : op.steps.qp8_from_f32;
  const Qp8Source source = {op.buffers.input, op.input_stride, type_size(op.desc.input_type),
                            op.rows, op.channels};
  for_each_span(threads, op.rows, op.desc.qp8.mr, [&](size_t begin, size_t end) {
    pack_qp8_rows(op.desc.qp8, steps, source, begin, end, op.buffers.output);
  });
}

}  // namespace quoin
