#include <quoin/convert.h>

#include "cases/case.h"

namespace quoin_cases {
namespace {

struct Convert {
  QUOIN_CASE_API(convert, CONVERT);

  static void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& /*plan*/) {
    const double rows = count(sizes.rows);
    const double channels = count(sizes.channels);
    const bool dynamic = (desc.flags & QUOIN_FLAG_DYNAMIC) != 0;
    const bool by_row = desc.output_type == QUOIN_TYPE_QD8 || desc.output_type == QUOIN_TYPE_QDU8;
    memory.input(buffers.input, desc.input_type, span(rows, channels, sizes.input_row_stride));
    memory.output(buffers.output, desc.output_type,
                  desc.output_type == QUOIN_TYPE_QP8
                      ? qp8_bytes(desc.qp8.mr, rows, channels)
                      : span(rows, channels, sizes.output_row_stride));
    memory.output(buffers.computed, kS32, dynamic ? 2 : by_row ? 2 * rows : 0);
    memory.repeat(buffers.given, desc.quantization, count(buffers.given_count));
    memory.work(rows * (channels == 0 ? 1 : channels));
    memory.inexact();  // The codes of a row that holds NaN are unspecified.
  }
};

Convert convert(quoin_type from, quoin_type to, size_t rows, size_t channels, uint32_t flags = 0) {
  Convert c;
  c.desc.input_type = from;
  c.desc.output_type = to;
  c.desc.quantization = kInputQuantization;
  c.desc.flags = flags;
  c.sizes.rows = rows;
  c.sizes.channels = channels;
  if (flags == QUOIN_FLAG_QUANTIZATION_AT_SETUP) c.buffers.given_count = 3;
  return c;
}

QUOIN_CASES(convert) {
  constexpr uint32_t kByAxis = QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  table.test("qp8", convert(kF32, QUOIN_TYPE_QP8, 96, 67));
  table.test("f16_qd8", convert(kF16, QUOIN_TYPE_QD8, 5, 43));
  table.test("f16", convert(kF32, kF16, 97, 67));
  table.test("dynamic", convert(kF32, kU8, 5, 43, QUOIN_FLAG_DYNAMIC));
  table.test("dequantize", convert(kS8, kF32, 6, 43, kByAxis));

  table.bench_group = "elementwise";
  table.bench("f32_s8", convert(kF32, kS8, 4096, 64));
  table.bench("s8_f32", convert(kS8, kF32, 4096, 64));
  table.bench("f32_f16", convert(kF32, kF16, 4096, 64));
  table.bench("f16_f32", convert(kF16, kF32, 4096, 64));
  table.bench("f32_u8_dynamic", convert(kF32, kU8, 4096, 64, QUOIN_FLAG_DYNAMIC));
  table.cliff("dequantize_rows_of_9", convert(kS8, kF32, 12288, 9, kByAxis),
              convert(kS8, kF32, 12288, 8, kByAxis));
}

}  // namespace
}  // namespace quoin_cases
