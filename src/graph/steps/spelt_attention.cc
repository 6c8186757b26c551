// The shortcut for attention that passes/attention.cc found spelt out. That pass proves what the
// structure shows, and `applies` what depends on shapes.
#include <cmath>

#include "graph/ir/moves.h"
#include "graph/steps/attend.h"
#include "graph/steps/stage.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

class SpeltAttentionStep final : public Step {
 public:
  SpeltAttentionStep(const Operation& attention, const Settings& settings)
      : Step(attention), spelling_(*attention.spelling) {
    require_f32(operation);
    desc_.flags = QUOIN_FLAG_HIDDEN_ROWS_NAN | settings.bf16_flag;
    desc_.scale = spelling_.scale;
    desc_.softcap = spelling_.softcap;
    desc_.fill = spelling_.fill;
    desc_.fill_where_true = spelling_.fills_where_true ? 1 : 0;
    desc_.zero_nan_weights = spelling_.zeroes_nans ? 1 : 0;
    call(quoin_attention_check, settings.context, &desc_);
    reads = Strides::kAny;
    writes = Strides::kOuter;
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_attention_create, settings, desc_);
    multiply_ = create_f32_binary(QUOIN_BINARY_MULTIPLY, settings);
  }

  bool applies(const Shapes& shapes) const override {
    const Dims& query = shapes.dims(operation.inputs[kQuery]);
    const Dims& scores = shapes.dims(operation.witnesses[kScores]);
    Dims key = shapes.dims(operation.witnesses[kFullKey]);
    if (spelling_.key_is_transposed) std::swap(key.from_end(1), key.from_end(2));
    const Dims& value = shapes.dims(operation.witnesses[kFullValue]);
    const Dims& output = shapes.dims(operation.outputs[0]);
    // The operands are matrices, no mask stretches their product, and the softmax is along its
    // rows.
    if (std::min({query.size(), shapes.dims(operation.inputs[kKey]).size(), key.size(),
                  value.size()}) < 2 ||
        product(output) == 0 || scores.from_end(2) != query.from_end(2) ||
        scores.from_end(1) != key.from_end(1) ||
        to_axis(operation.as.softmax.axis, scores.size()) != scores.size() - 1) {
      return false;
    }
    const auto [least, most] = std::minmax({query.from_end(1), value.from_end(1)});
    if (least == 0 || most > kLargestHead || scores.from_end(1) == 0 || !late_factor(shapes))
      return false;
    if (!spelling_.has_routes) return true;
    const std::optional<Dims> keys = source_dims(0, shapes);
    const std::optional<Dims> values = source_dims(1, shapes);
    return keys && values && keys->slice(0, 3) == values->slice(0, 3) && query.size() == 4 &&
           output.size() == 4 && query.slice(0, 2) == key.slice(0, 2) &&
           query.slice(0, 2) == output.slice(0, 2) && joins_rows(shapes, *keys, *values);
  }

  void plan(Planner& planner) const override {
    const Shapes& shapes = planner.shapes();
    Attending operands;
    operands.output = planner.staged(planner.output(), writes);
    const auto matrices = [&](const Tensor& operand) {
      Dims whole = operands.output.dims;
      std::copy_n(operand.dims.end() - 2, 2, whole.end() - 2);
      return broadcast_to(operand, whole);
    };
    operands.query = matrices(scaled(planner, planner.input(kQuery), *late_factor(shapes)));
    operands.condition = planner.input(kCondition);
    operands.mask = planner.input(kMask);
    if (!spelling_.has_routes) {
      operands.key = matrices(planner.input(kKey));
      if (!spelling_.key_is_transposed) operands.key = with_last_axes_swapped(operands.key);
      operands.value = matrices(planner.input(kValue));
    } else if (operation.inputs[kPastKey] == nullptr) {
      operands.key = as_source(planner, kKey, *source_dims(0, shapes));
      operands.value = as_source(planner, kValue, *source_dims(1, shapes));
    } else {
      operands.key = planner.input(kKey);
      operands.value = planner.input(kValue);
      operands.past_key = planner.input(kPastKey);
      operands.past_value = planner.input(kPastValue);
      operands.present_key = planner.staged(planner.output(1), writes);
      operands.present_value = planner.staged(planner.output(2), writes);
    }
    plan_attending(planner, op_, operands);
  }

 private:
  // The product of the factors that only planning knows, if each is one moderate number.
  std::optional<float> late_factor(const Shapes& shapes) const {
    float factor = 1;
    for (size_t i = 0; i < spelling_.divides.size(); ++i) {
      const List given = shapes.list(operation.inputs[kFirstFactor + i]);
      if (given.size != 1 || !is_moderate(given.real(0))) return std::nullopt;
      factor = spelling_.divides[i] ? factor / given.real(0) : factor * given.real(0);
    }
    return is_moderate(factor) ? std::optional(factor) : std::nullopt;
  }

  Tensor scaled(Planner& planner, const Tensor& query, float factor) const {
    if (factor == 1) return query;
    const Tensor number = planner.scratch(QUOIN_TYPE_F32, {});
    const Tensor result = planner.scratch(QUOIN_TYPE_F32, query.dims);
    planner.add([=](const Frame& frame) { *frame.data<float>(number) = factor; });
    plan_stage(planner, multiply_, query, number, result);
    return result;
  }

  // The [batch, key heads, keys, size] that a route starts from, if it does no more than repeat
  // each head and, for the key, swap the last two axes. The proof is to send a dense tensor along
  // it: the strides that come out say where every element went.
  std::optional<Dims> source_dims(size_t which, const Shapes& shapes) const {
    const Route& route = spelling_.routes[which];
    const bool appends = operation.inputs[kPastKey] != nullptr;
    Dims source =
        shapes.dims(appends ? operation.outputs[1 + which] : operation.inputs[kKey + which]);
    Dims start = source;
    int64_t copies = 1;
    if (route.repeat != nullptr) {
      source = shapes.dims(route.repeat->inputs[0]);
      start = shapes.dims(route.repeat->outputs[0]);
      if (source.size() != 5 || start.size() != 5 || source[2] != 1) return std::nullopt;
      copies = source[2] = start[2];
      if (source != start) return std::nullopt;
      source.erase(2);
    }
    if (source.size() != 4) return std::nullopt;
    std::optional<Tensor> probe = Tensor::dense(QUOIN_TYPE_F32, start);
    for (const Operation* view : route.views) {
      probe = view->kind == QUOIN_OP_TRANSPOSE ? view_of(*view, *probe, shapes)
                                               : reshaped(*probe, shapes.dims(view->outputs[0]));
      if (!probe) return std::nullopt;
    }
    const Tensor expected =
        Tensor::dense(QUOIN_TYPE_F32, {source[0], source[1] * copies, source[2], source[3]});
    const Tensor wanted =
        which == 0 && !spelling_.key_is_transposed ? with_last_axes_swapped(expected) : expected;
    const bool arrives = coincide(*probe, wanted) &&
                         shapes.dims(operation.witnesses[kFullKey + which]) == wanted.dims;
    return arrives ? std::optional(source) : std::nullopt;
  }

  // Whether each cache, if there are any, is its past rows followed by its new ones.
  bool joins_rows(const Shapes& shapes, const Dims& keys, const Dims& values) const {
    if (operation.inputs[kPastKey] == nullptr) return true;
    const Dims& past = shapes.dims(operation.inputs[kPastKey]);
    if (past.size() != 4) return false;
    for (size_t which = 0; which < 2; ++which) {
      Dims dims = which == 0 ? keys : values;
      if (shapes.dims(operation.outputs[1 + which]) != dims) return false;
      dims[2] = past[2];
      if (shapes.dims(operation.inputs[kPastKey + which]) != dims) return false;
      dims[2] = keys[2] - past[2];
      if (shapes.dims(operation.inputs[kKey + which]) != dims) return false;
    }
    return true;
  }

  static Tensor as_source(Planner& planner, size_t input, const Dims& dims) {
    const std::optional<Tensor> view = reshaped(planner.input(input), dims);
    return view ? *view : *reshaped(planner.fitted(planner.input(input), Strides::kDense), dims);
  }

  const Spelling& spelling_;
  quoin_attention_desc desc_ = QUOIN_ATTENTION_DESC_INIT;
  Operator op_;
  Operator multiply_;
};

}  // namespace

StepPointer make_spelt_attention(const Operation& operation, const Settings& settings) {
  return std::make_unique<SpeltAttentionStep>(operation, settings);
}

}  // namespace quoin::graph
