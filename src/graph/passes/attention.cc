// Gives a shortcut to attention that is spelt out:
//
//   softmax(select(condition, cap(query * key * factors), fill) + mask) * value
//
// Each part but the two products and the softmax is optional, and the operator computes each just
// as it is written. Only the factors are joined, so they must be moderate. A second shortcut also
// does what comes before the key and the value: repeating heads, and joining a cache with new rows.
// steps/spelt_attention.cc checks the shapes.
#include "graph/ir/early.h"
#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

constexpr size_t kMostSteps = 8;

bool is_bare_product(const Operation* product) {
  return product != nullptr && product->kind == QUOIN_OP_PRODUCT &&
         product->inputs[kBias] == nullptr && product->as.product.transposes_a == 0 &&
         !product->inputs[kWeights]->is_constant();
}

// What lies between the first product's operands and the softmax. Each `take` walks back from a
// value.
struct Scores {
  bool take_mask(Value* value) {
    Operation* sum = inner_producer(value);
    if (sum == nullptr || !sum->is_binary(QUOIN_BINARY_ADD)) return take_select(value);
    for (size_t side = 0; side < 2; ++side) {
      Scores inner = *this;
      if (!inner.take_select(sum->inputs[side])) continue;
      *this = inner;
      mask = sum->inputs[1 - side];
      members.push_back(sum);
      return true;
    }
    return false;
  }

  bool take_select(Value* value) {
    Operation* select = inner_producer(value);
    if (select == nullptr || select->kind != QUOIN_OP_SELECT) return take_product(value);
    spelling.fills_where_true = select->inputs[1]->is_constant();
    const std::optional<float> fill = scalar_of(select->inputs[spelling.fills_where_true ? 1 : 2]);
    if (!fill) return false;
    spelling.fill = *fill;
    condition = select->inputs[0];
    members.push_back(select);
    return take_product(select->inputs[spelling.fills_where_true ? 2 : 1]);
  }

  bool take_product(Value* value) {
    Operation* product = inner_producer(take_factors(value));
    if (product != nullptr && product->is_function(QUOIN_FUNCTION_TANH) && factors.empty() &&
        spelling.scale > 0) {
      // c * tanh(s) is a cap of c on the score c * s.
      spelling.softcap = spelling.scale;
      members.push_back(product);
      product = inner_producer(take_factors(product->inputs[0]));
    }
    if (!is_bare_product(product)) return false;
    members.push_back(product);
    spelling.key_is_transposed = product->as.product.transposes_b != 0;
    full_key = product->inputs[1];
    query = take_factors(product->inputs[0]);
    key = take_factors(product->inputs[1]);
    return true;
  }

  // A factor that is not a constant must be one that planning can know.
  bool is_factor(const Value* value) const {
    if (value->is_constant()) return is_moderate(scalar_of(value).value_or(0));
    const auto is_one = [](int64_t size) { return size == 1; };
    return (*knowable)[value->index] && value->has_rank &&
           std::all_of(value->dims.begin(), value->dims.end(), is_one);
  }

  Value* take_factors(Value* value) {
    for (size_t i = 0; i < kMostSteps; ++i) {
      Operation* scaling = inner_producer(value);
      const bool divides = scaling != nullptr && scaling->is_binary(QUOIN_BINARY_DIVIDE);
      if (scaling == nullptr || (!divides && !scaling->is_binary(QUOIN_BINARY_MULTIPLY))) break;
      const size_t side = divides || is_factor(scaling->inputs[1]) ? 1 : 0;
      Value* factor = scaling->inputs[side];
      if (!is_factor(factor)) break;
      if (const std::optional<float> number = scalar_of(factor)) {
        const float scale = divides ? spelling.scale / *number : spelling.scale * *number;
        if (!is_moderate(scale)) break;
        spelling.scale = scale;
      } else {
        factors.push_back(factor);
        spelling.divides.push_back(divides);
      }
      members.push_back(scaling);
      value = scaling->inputs[1 - side];
    }
    return value;
  }

  const std::vector<bool>* knowable = nullptr;
  std::vector<Operation*> members;
  Spelling spelling;
  Value* query = nullptr;
  Value* key = nullptr;
  Value* full_key = nullptr;
  Value* condition = nullptr;
  Value* mask = nullptr;
  std::vector<Value*> factors;
};

// The way from a cache to the key or the value.
struct Approach {
  explicit Approach(Value* operand) : source(operand) {
    while (take(QUOIN_OP_RESHAPE) || take(QUOIN_OP_TRANSPOSE)) {
      route.views.insert(route.views.begin(), members.back());
    }
    if (take(QUOIN_OP_EXPAND)) {
      route.repeat = members.back();
      while (take(QUOIN_OP_RESHAPE)) {
      }
    }
    // The joined cache may leave the graph, but nothing may read it before attention has written
    // it.
    Operation* producer = source->producer;
    const auto is_f32 = [](const Value* part) { return part->is_f32(); };
    if (producer != nullptr && producer->kind == QUOIN_OP_CONCAT && !producer->is_frozen &&
        producer->inputs.size() == 2 && source->uses - source->shape_uses == 1 &&
        std::all_of(producer->inputs.begin(), producer->inputs.end(), is_f32)) {
      join = producer;
    }
  }

  bool take(quoin_op kind) {
    Operation* view = members.size() < kMostSteps ? inner_producer(source) : nullptr;
    if (view == nullptr || view->kind != kind) return false;
    members.push_back(view);
    source = view->inputs[0];
    return true;
  }

  Value* source;
  Route route;
  std::vector<Operation*> members;
  Operation* join = nullptr;
};

// Moves back past select(is_nan(weights), 0, weights), with which PyTorch clears hidden rows.
Operation* find_softmax(const Value* weights, Scores& scores) {
  Operation* select = inner_producer(weights);
  if (select == nullptr || select->kind != QUOIN_OP_SELECT) return select;
  Operation* test = private_producer(select->inputs[0]);
  const Value* zero = select->inputs[1];
  if (test == nullptr || !test->is_function(QUOIN_FUNCTION_IS_NAN) ||
      test->inputs[0] != select->inputs[2] || scalar_of(zero) != 0.0F) {
    return nullptr;
  }
  scores.spelling.zeroes_nans = true;
  scores.members = {test, select};
  return inner_producer(select->inputs[2], 2);
}

void add_routes(Graph& graph, Operation shortcut, Spelling spelling,
                std::vector<Operation*> members, const Approach (&approaches)[2]) {
  const bool joins = approaches[0].join != nullptr && approaches[1].join != nullptr;
  if (!joins && (approaches[0].route.repeat == nullptr || approaches[1].route.repeat == nullptr))
    return;
  for (size_t which = 0; which < 2; ++which) {
    const Approach& approach = approaches[which];
    members.insert(members.end() - 1, approach.members.begin(), approach.members.end());
    spelling.routes[which] = approach.route;
    shortcut.inputs[kKey + which] = joins ? approach.join->inputs[1] : approach.source;
    if (!joins) continue;
    members.insert(members.end() - 1, approach.join);
    shortcut.inputs[kPastKey + which] = approach.join->inputs[0];
    shortcut.outputs[1 + which] = approach.source;
  }
  spelling.has_routes = true;
  shortcut.spelling = std::make_shared<Spelling>(spelling);
  add_shortcut(graph, shortcut, members);
}

}  // namespace

void find_attention(Graph& graph, const Settings& /*settings*/) {
  const std::vector<bool> knowable = find_knowable(graph);
  for_each_operation(graph, [&](Operation& product) {
    if (!is_bare_product(&product) || product.as.product.transposes_b != 0 ||
        !product.clamp.is_open() || !product.outputs[0]->is_f32() || !product.inputs[1]->is_f32()) {
      return;
    }
    Scores scores;
    scores.knowable = &knowable;
    Operation* softmax = find_softmax(product.inputs[0], scores);
    if (softmax == nullptr || softmax->kind != QUOIN_OP_SOFTMAX ||
        !scores.take_mask(softmax->inputs[0]))
      return;
    scores.members.insert(scores.members.begin(), softmax);
    scores.members.push_back(&product);

    Operation shortcut;
    shortcut.kind = kSpeltAttention;
    shortcut.as = softmax->as;
    shortcut.inputs = {scores.query, scores.key, product.inputs[1], scores.condition, scores.mask,
                       nullptr,      nullptr};
    shortcut.inputs.insert(shortcut.inputs.end(), scores.factors.begin(), scores.factors.end());
    shortcut.outputs = {product.outputs[0], nullptr, nullptr};
    shortcut.witnesses = {softmax->inputs[0], scores.full_key, product.inputs[1]};
    shortcut.spelling = std::make_shared<Spelling>(scores.spelling);
    for (Value* factor : scores.factors) make_early(factor);
    const Approach approaches[] = {Approach(scores.key), Approach(product.inputs[1])};
    add_shortcut(graph, shortcut, scores.members);
    add_routes(graph, shortcut, scores.spelling, scores.members, approaches);
  });
}

}  // namespace quoin::graph
