// Attention as exporters spell it out:
//
//   MatMul(Softmax(MatMul(query, key) * factors + masks), value)
//
// The reshapes and transposes that cut the operands into heads are steps of their own, which only
// change strides. The main node is the Softmax.
#include <algorithm>
#include <cmath>

#include "pattern.h"
#include "transformer.h"

namespace quoin_ort {
namespace {

// Putting a number this low in a score's place is the same as adding it, since f32 then rounds the
// score away.
constexpr float kHiding = -1e30f;

constexpr int64_t kLargestHead = 1024;

bool reads_elements(const Node* node) { return node->op != "Shape"; }

// The node that wrote `value`, if only one node needs the elements. Others may read its shape.
const Node* writer_of(const Value* value) {
  const auto readers =
      std::count_if(value->consumers.begin(), value->consumers.end(), reads_elements);
  return !value->escapes && readers == 1 ? value->producer : nullptr;
}

bool is_one_number(const Value* value) {
  return value->has_rank && std::all_of(value->dims.begin(), value->dims.end(),
                                        [](int64_t size) { return size == 1; });
}

// What lies between the first product's operands and the Softmax.
struct Scores {
  struct Factor {
    Value* value;
    bool divides;
  };
  struct Mask {
    Value* value;
    float if_set, if_clear;
  };

  // Walks back from the Softmax's input through masks, and then factors.
  bool take(Value* value) {
    const Node* node = writer_of(value);
    if (node == nullptr) return false;
    if (node->op != "Add" && node->op != "Where") return take_product(value);
    const size_t first = node->inputs.size() - 2;
    for (size_t side = 0; side < 2; ++side) {
      Value* other = node->inputs[first + 1 - side];
      const float fill = scalar_constant(other).value_or(0);
      if (node->op == "Where" && !(fill <= kHiding)) continue;
      Scores inner;
      if (!inner.take(node->inputs[first + side])) continue;
      *this = inner;
      nodes.push_back(node);
      masks.push_back({other, 0, 0});
      if (node->op == "Add") return true;
      masks.back() = {take_condition(node->inputs[0], node->inputs[first + side]),
                      side == 0 ? 0 : fill, side == 0 ? fill : 0};
      return true;
    }
    return false;
  }

  bool take_product(Value* value) {
    const Node* product = writer_of(take_factors(value, true));
    if (product == nullptr || product->op != "MatMul") return false;
    nodes.push_back(product);
    query = take_factors(product->inputs[0], false);
    key = take_factors(product->inputs[1], false);
    return true;
  }

  Value* take_factors(Value* value, bool is_scores) {
    for (const Node* node = nullptr; (node = writer_of(value)) != nullptr;) {
      if ((node->op != "Mul" && node->op != "Div") || (!is_scores && value->consumers.size() > 1))
        break;
      const size_t side = node->op == "Mul" && is_one_number(node->inputs[0]) ? 0 : 1;
      Value* rest = node->inputs[1 - side];
      const Value* factor = node->inputs[side];
      // A factor with more axes than a matrix could add some to the result.
      if (!is_one_number(factor) || factor->dims.size() > std::max<size_t>(rest->dims.size(), 2))
        break;
      factors.push_back({node->inputs[side], node->op == "Div"});
      nodes.push_back(node);
      value = rest;
    }
    return value;
  }

  // Looks through the Expand to the scores' own shape that masked_fill leaves, as masks broadcast.
  Value* take_condition(Value* condition, const Value* scores) {
    const Node* cast = private_producer(condition, "Cast");
    const Node* expand = private_producer(cast != nullptr ? cast->inputs[0] : condition, "Expand");
    if (expand == nullptr || expand->inputs[0]->type != kBool) return condition;
    const Node* shape = private_producer(expand->inputs[1], "Shape");
    if (shape == nullptr || shape->inputs[0] != scores) return condition;
    nodes.insert(nodes.end(), {expand, shape});
    if (cast != nullptr) nodes.push_back(cast);
    return expand->inputs[0];
  }

  Nodes nodes;
  Value* query = nullptr;
  Value* key = nullptr;  // [..., head size, keys]
  std::vector<Factor> factors;
  std::vector<Mask> masks;
};

// Moves past Where(IsNaN(weights), 0, weights), with which PyTorch gives a fully masked row the
// zeros that Quoin gives it anyway.
const Value* take_nan_guard(const Value* weights, Nodes& nodes) {
  if (weights->consumers.size() != 2) return weights;
  for (const Node* test : weights->consumers) {
    const Node* where = test->op == "IsNaN" ? sole_consumer(test->outputs[0], "Where") : nullptr;
    if (where == nullptr || scalar_constant(where->inputs[1]) != 0.0f ||
        where->inputs[2] != weights)
      continue;
    nodes.insert(nodes.end(), {test, where});
    return where->outputs[0];
  }
  return weights;
}

const Node* find_softmax(const Node& product) {
  const Node* node = &product;
  do {
    const Nodes& readers = node->outputs[0]->consumers;
    const auto next = std::find_if(readers.begin(), readers.end(), reads_elements);
    if (next == readers.end()) return nullptr;
    node = *next;
  } while (node->op == "Mul" || node->op == "Div" || node->op == "Add" || node->op == "Where");
  return node->op == "Softmax" ? node : nullptr;
}

class AttentionStep : public Step {
 public:
  // Starts at the first product, so as to come before the matchers of the nodes after it.
  static StepPointer match(const Node& first_product, const Settings& settings) {
    const Node* found = find_softmax(first_product);
    if (found == nullptr) return nullptr;
    const Node& softmax = *found;
    const auto rank = static_cast<int64_t>(softmax.inputs[0]->dims.size());
    const int64_t axis = softmax.integer("axis", softmax.version < 13 ? 1 : -1);
    Scores scores;
    if ((axis != -1 && axis != rank - 1) || !scores.take(softmax.inputs[0])) return nullptr;
    const Value* weights = take_nan_guard(softmax.outputs[0], scores.nodes);
    const Node* product = sole_consumer(weights, "MatMul");
    if (product == nullptr || product->inputs[0] != weights) return nullptr;
    return std::make_unique<AttentionStep>(softmax, scores, *product, settings);
  }

  AttentionStep(const Node& softmax, const Scores& scores, const Node& product,
                const Settings& settings)
      : Step(softmax), masks_(scores.masks) {
    nodes.insert(nodes.end(), scores.nodes.begin(), scores.nodes.end());
    nodes.push_back(&product);
    inputs = {scores.query, scores.key, product.inputs[1]};
    for (const Value* operand : inputs) {
      require_floats({operand});
      require(!operand->has_rank || operand->dims.size() >= 2, "an operand is a vector");
    }
    for (const Value* operand : {inputs[kQuery], inputs[kValue]}) {
      require(!operand->has_rank || operand->dims.back() <= kLargestHead,
              "a head is too large to stay in the caches");
    }
    for (const Scores::Mask& mask : masks_) inputs.push_back(mask.value);

    read_factors(scores.factors);
    outputs = {product.outputs[0]};
    take_transpose();
    role = Role::kHeavy;
    reads = Strides::kAny;
    writes = Strides::kOuter;
    call(quoin_attention_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_attention_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override {
    const Dims dims = result_dims(shapes);
    require(order_.empty() || order_.size() == dims.size(), "the rank does not fit a Transpose");
    Dims output = dims;
    for (size_t i = 0; i < order_.size(); ++i) output[i] = dims[order_[i]];
    shapes.set_output(0, output);
  }

  void plan(Planner& planner) const override {
    const Dims dims = result_dims(planner);
    const auto operand = [&](Input index) {
      Dims whole = dims;
      std::copy_n(planner.dims(index).end() - 2, 2, whole.end() - 2);
      return broadcast_to(planner.input(index), whole);
    };
    AttentionOperands operands;
    operands.query = with_late_factors(planner, operand(kQuery));
    operands.key = operand(kKey);
    std::swap(operands.key.dims.end()[-1], operands.key.dims.end()[-2]);
    std::swap(operands.key.strides.end()[-1], operands.key.strides.end()[-2]);
    operands.value = operand(kValue);
    operands.output = planner.output(0);
    operands.output.dims = dims;
    for (size_t i = 0; i < order_.size(); ++i) {
      operands.output.strides[order_[i]] = planner.output(0).strides[i];
    }
    for (size_t i = 0; i < masks_.size(); ++i) {
      operands.masks.push_back(
          {planner.input(kFirstMask + i), masks_[i].if_set, masks_[i].if_clear});
    }
    plan_attention(planner, op_.get(), operands);
  }

 private:
  enum Input { kQuery, kKey, kValue, kFirstMask };  // The late factors follow the masks.

  // Factors that only a run knows are "late". So is one that the descriptor's scale cannot hold.
  void read_factors(const std::vector<Scores::Factor>& factors) {
    desc_.scale = 1;
    for (const auto& [value, divides] : factors) {
      const float number = scalar_constant(value).value_or(NAN);
      const float scale = divides ? desc_.scale / number : desc_.scale * number;
      if (std::isnormal(scale)) {
        desc_.scale = scale;
      } else {
        inputs.push_back(value);
        late_divides_.push_back(divides);
      }
    }
  }

  // The output can be written with its heads side by side, as the next product wants them.
  void take_transpose() {
    const Node* transpose = sole_consumer(outputs[0], "Transpose");
    if (transpose == nullptr) return;
    const Dims order = transpose->attribute("perm", Dims());
    if (order != Dims{0, 2, 1, 3} && order != Dims{2, 0, 1, 3} && order != Dims{1, 0, 2}) return;
    order_ = order;
    nodes.push_back(transpose);
    outputs = {transpose->outputs[0]};
  }

  // Of the second product.
  Dims result_dims(const Shapes& shapes) const {
    Dims dims;
    for (size_t i = 0; i < kFirstMask + masks_.size(); ++i) {
      const Dims& own = shapes.dims(i);
      require(own.size() >= 2 || i >= kFirstMask, "an operand of attention is a vector");
      if (own.size() > 2) dims = broadcast(dims, Dims(own.begin(), own.end() - 2));
    }
    dims.insert(dims.end(), {shapes.dims(kQuery).end()[-2], shapes.dims(kValue).back()});
    return dims;
  }

  Tensor with_late_factors(Planner& planner, const Tensor& query) const {
    if (late_divides_.empty()) return query;
    std::vector<Tensor> factors;
    for (size_t i = kFirstMask + masks_.size(); i < inputs.size(); ++i) {
      factors.push_back(planner.input(i));
      require(factors.back().count() == 1, "a factor of the scores is not one number");
    }
    Tensor scaled = planner.scratch(QUOIN_TYPE_F32, query.dims);
    planner.copy(query, scaled);
    planner.add([this, scaled, factors](const Frame& frame) {
      float scale = 1;
      for (size_t i = 0; i < factors.size(); ++i) {
        const float number = *frame.data<float>(factors[i]);
        scale = late_divides_[i] ? scale / number : scale * number;
      }
      std::for_each_n(frame.data<float>(scaled), scaled.count(), [scale](float& x) { x *= scale; });
    });
    return scaled;
  }

  std::vector<Scores::Mask> masks_;
  std::vector<bool> late_divides_;
  Dims order_;  // Of the Transpose that follows, if it is taken.
  quoin_attention_desc desc_ = QUOIN_ATTENTION_DESC_INIT;
  Operator op_ = no_operator();
};

const Matcher kMatcher(Round::kPattern, {"MatMul"}, AttentionStep::match);

}  // namespace
}  // namespace quoin_ort
