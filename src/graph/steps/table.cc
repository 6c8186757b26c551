#include <iterator>

#include "graph/steps/steps.h"
#include "graph/steps/weight_cache.h"

namespace quoin::graph {
namespace {

constexpr struct {
  quoin_op kind;
  MakeStep* make;
} kSteps[] = {
    {QUOIN_OP_CONVOLUTION, make_convolution},
    {QUOIN_OP_PRODUCT, make_product},
    {QUOIN_OP_BINARY, make_elementwise},
    {QUOIN_OP_FUNCTION, make_elementwise},
    {QUOIN_OP_CONVERT, make_conversion},
    {QUOIN_OP_REINTERPRET, make_view},
    {QUOIN_OP_QUANTIZE_DYNAMIC, make_dynamic_quantization},
    {QUOIN_OP_SELECT, make_select},
    {QUOIN_OP_POOL, make_pool},
    {QUOIN_OP_REDUCE, make_reduce},
    {QUOIN_OP_RESIZE, make_resize},
    {QUOIN_OP_RESHAPE, make_view},
    {QUOIN_OP_TRANSPOSE, make_view},
    {QUOIN_OP_SLICE, make_view},
    {QUOIN_OP_SPLIT, make_view},
    {QUOIN_OP_CONCAT, make_concat},
    {QUOIN_OP_PAD, make_pad},
    {QUOIN_OP_EXPAND, make_view},
    {QUOIN_OP_GATHER, make_gather},
    {QUOIN_OP_BLOCKS, make_blocks},
    {QUOIN_OP_SOFTMAX, make_softmax},
    {QUOIN_OP_NORM, make_norm},
    {QUOIN_OP_GROUP_NORM, make_group_norm},
    {QUOIN_OP_ROTARY, make_rotary},
    {QUOIN_OP_ATTENTION, make_attention},
    {QUOIN_OP_SHAPE, make_early},
    {QUOIN_OP_RANGE, make_early},
    {QUOIN_OP_ARGMAX_POOL, make_argmax},
    {QUOIN_OP_UNPOOL, make_argmax},
    {kSpeltAttention, make_spelt_attention},
};

}  // namespace

StepPointer make_step(const Operation& operation, const Settings& settings) {
  if (operation.is_early) return make_early(operation, settings);
  const auto is_its = [&](const auto& row) { return row.kind == operation.kind; };
  return std::find_if(std::begin(kSteps), std::end(kSteps), is_its)->make(operation, settings);
}

bool has_step(const Operation& operation, const Settings& settings) {
  try {
    return make_step(operation, settings) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::unique_ptr<Program> make_program(std::unique_ptr<Graph> graph, Settings settings,
                                      const Program::Release& release) {
  WeightCache local;
  settings.local = &local;
  if (settings.shared == nullptr) settings.shared = &local;
  std::vector<StepPointer> steps;
  for (const Operation& operation : graph->list()) {
    on_behalf_of(operation, [&] { steps.push_back(make_step(operation, settings)); });
  }
  return std::make_unique<Program>(std::move(graph), std::move(steps), settings, release);
}

void require_f32(const Operation& operation) {
  for (const auto* values : {&operation.inputs, &operation.outputs}) {
    for (const Value* value : *values) {
      support(value == nullptr || !value->is_real() || value->is_f32(), "a tensor is not F32");
    }
  }
}

}  // namespace quoin::graph
