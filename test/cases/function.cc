#include <quoin/function.h>

#include "cases/case.h"
#include "cases/spatial.h"

namespace quoin_cases {
namespace {

struct Function {
  QUOIN_CASE_API(function, FUNCTION);

  void constants(Memory& memory) {
    memory.input(desc.table, kU8, desc.function == QUOIN_FUNCTION_TABLE ? 256 : 0);
  }
  void tensors(Memory& memory, const quoin_plan& plan) {
    memory.input(buffers.input, desc.input_type, strided_span(sizes.shape, sizes.input_strides));
    memory.output(buffers.output, desc.output_type,
                  strided_span(plan.output_shape, sizes.output_strides));
  }
};

Function function(quoin_function which, quoin_type input, quoin_type output,
                  const quoin_shape& shape = {2, {1024, 64}}, size_t input_stride = 0) {
  Function c;
  c.desc.function = which;
  c.desc.input_type = input;
  c.desc.output_type = output;
  c.desc.input_quantization = kInputQuantization;
  c.desc.output_quantization = kOutputQuantization;
  c.sizes.shape = shape;
  c.sizes.input_strides[0] = input_stride;
  return c;
}

QUOIN_CASES(function) {
  table.test("f32", function(QUOIN_FUNCTION_GELU, kF32, kF32, {2, {96, 67}}));
  table.test("table", function(QUOIN_FUNCTION_TABLE, kS8, kU8, {3, {5, 7, 13}}, 100));
  table.test("to_codes", function(QUOIN_FUNCTION_TANH, kF32, kS8, {2, {3, 601}}, 607));

  table.bench("hard_swish", function(QUOIN_FUNCTION_HARD_SWISH, kF32, kF32));
  table.bench("exp", function(QUOIN_FUNCTION_EXP, kF32, kF32));
  table.bench("silu", function(QUOIN_FUNCTION_SILU, kF32, kF32));
  table.bench("tanh", function(QUOIN_FUNCTION_TANH, kF32, kF32));
  table.bench("gelu", function(QUOIN_FUNCTION_GELU, kF32, kF32));
  table.bench("sin", function(QUOIN_FUNCTION_SIN, kF32, kF32));
  table.bench("log", function(QUOIN_FUNCTION_LOG, kF32, kF32));
  table.bench("softplus", function(QUOIN_FUNCTION_SOFTPLUS, kF32, kF32));
  table.bench("silu_u8", function(QUOIN_FUNCTION_SILU, kU8, kU8));
}

}  // namespace
}  // namespace quoin_cases
