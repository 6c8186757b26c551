// From an operation to its step. table.cc says which function below serves which kind.
#pragma once

#include "graph/plan/planner.h"
#include "graph/plan/program.h"

namespace quoin::graph {

// Throws if no kernel takes the operation with these types.
StepPointer make_step(const Operation& operation, const Settings& settings);
bool has_step(const Operation& operation, const Settings& settings);

// For a graph whose operations all have steps.
std::unique_ptr<Program> make_program(std::unique_ptr<Graph> graph, Settings settings,
                                      const Program::Release& release);

using MakeStep = StepPointer(const Operation& operation, const Settings& settings);
MakeStep make_argmax;
MakeStep make_attention;
MakeStep make_blocks;
MakeStep make_concat;
MakeStep make_conversion;
MakeStep make_convolution;
MakeStep make_dynamic_quantization;
MakeStep make_early;
MakeStep make_elementwise;
MakeStep make_gather;
MakeStep make_group_norm;
MakeStep make_norm;
MakeStep make_pad;
MakeStep make_plain_loops;
MakeStep make_pool;
MakeStep make_product;
MakeStep make_reduce;
MakeStep make_resize;
MakeStep make_rotary;
MakeStep make_select;
MakeStep make_softmax;
MakeStep make_spelt_attention;
MakeStep make_view;

// Throws unless the real operands are F32.
void require_f32(const Operation& operation);

// For the operators whose input and output are both F32, or each S8 or U8.
template <typename Desc>
void set_encodings(Desc& desc, const Value& input, const Value& output) {
  support(input.grid == nullptr && output.grid == nullptr, "a tensor is quantized along an axis");
  desc.input_type = input.type();
  desc.output_type = output.type();
  desc.input_quantization = input.encoding.quantization;
  desc.output_quantization = output.encoding.quantization;
}

}  // namespace quoin::graph
