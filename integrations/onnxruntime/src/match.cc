#include "match.h"

#include <algorithm>
#include <unordered_map>

namespace quoin_ort {
namespace {

template <typename List, typename Item>
bool contains(const List& list, const Item& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

// What holds for every step, whatever its matcher has checked.
void validate(Step& step) {
  Nodes distinct;
  for (const Node* node : step.nodes) {
    if (!contains(distinct, node)) distinct.push_back(node);
  }
  step.nodes = distinct;
  for (const Node* node : step.nodes) {
    for (const Value* input : node->inputs) {
      require(input == nullptr || !input->unreadable,
              "the host does not let Quoin read a constant");
    }
    for (const Value* output : node->outputs) {
      if (output == nullptr || contains(step.outputs, output)) continue;
      const auto is_inside = [&](const Node* reader) { return contains(step.nodes, reader); };
      require(!output->escapes &&
                  std::all_of(output->consumers.begin(), output->consumers.end(), is_inside),
              "another node reads a result that Quoin would not compute");
    }
  }
  for (const Value* parameter : step.parameters) {
    require(parameter == nullptr || is_known_early(parameter),
            "a shape, axis or scale depends on the data");
  }
}

class Search {
 public:
  Search(const Graph& graph, const Settings& settings)
      : settings_(settings), taken_(graph.nodes.size()), reasons_(graph.nodes.size()) {
    std::unordered_map<std::string, std::vector<const Matcher*>> by_op;
    for (const Matcher* matcher = Matcher::first; matcher != nullptr; matcher = matcher->next) {
      for (const char* op : matcher->ops) {
        if (op != nullptr) by_op[op].push_back(matcher);
      }
    }
    std::vector<const std::vector<const Matcher*>*> matchers;
    for (const Node& node : graph.nodes) matchers.push_back(&by_op[node.op]);
    for (const Round round : {Round::kPattern, Round::kLayer, Round::kNode, Round::kConversion}) {
      for (const Node& node : graph.nodes) {
        for (const Matcher* matcher : *matchers[node.index]) {
          if (matcher->round == round && is_free(&node)) offer(node, *matcher);
        }
      }
    }
    for (const Node& node : graph.nodes) {
      std::string& reason = reasons_[node.index];
      if (taken_[node.index]) {
        reason.clear();
      } else if (node.barred != nullptr) {
        reason = node.barred;
      } else if (reason.empty()) {
        reason = matchers[node.index]->empty() ? "Quoin does not have this operator"
                                               : "Quoin does not have this operator in this form";
      }
    }
  }

  Matching finish() { return {std::move(steps_), std::move(reasons_)}; }

 private:
  bool is_free(const Node* node) const { return !taken_[node->index] && node->barred == nullptr; }

  void offer(const Node& node, const Matcher& matcher) {
    try {
      StepPointer step = matcher.match(node, settings_);
      if (step == nullptr) return;
      validate(*step);
      for (const Node* member : step->nodes) {
        if (!is_free(member)) return;
      }
      for (const Node* member : step->nodes) taken_[member->index] = true;
      steps_.push_back(std::move(step));
    } catch (const Error& error) {
      reasons_[node.index] = error.what();
    }
  }

  const Settings& settings_;
  Steps steps_;
  std::vector<bool> taken_;
  std::vector<std::string> reasons_;
};

}  // namespace

const Matcher* Matcher::first = nullptr;

Matcher::Matcher(Round its_round, std::initializer_list<const char*> its_ops,
                 Match its_match) noexcept
    : next(first), round(its_round), match(its_match) {
  std::copy_n(its_ops.begin(), std::min(its_ops.size(), kMaxOps), ops);
  first = this;
}

std::vector<const Value*> sources_of(const Unit& unit) {
  std::vector<const Value*> values;
  const auto append = [&](const std::vector<Value*>& list) {
    std::copy_if(list.begin(), list.end(), std::back_inserter(values),
                 [](const Value* value) { return value != nullptr; });
  };
  append(unit.step != nullptr ? unit.step->inputs : unit.node->inputs);
  if (unit.step != nullptr) append(unit.step->parameters);
  return values;
}

// A search in depth from each node in turn, which keeps the host's order where it can.
std::vector<Unit> order_units(const Graph& graph, const Steps& steps) {
  std::vector<Unit> unit_of;
  for (const Node& node : graph.nodes) unit_of.push_back({nullptr, &node});
  for (const StepPointer& step : steps) {
    const Node* last = *std::max_element(step->nodes.begin(), step->nodes.end(),
                                         [](auto* a, auto* b) { return a->index < b->index; });
    for (const Node* node : step->nodes) unit_of[node->index] = {step.get(), last};
  }
  enum class State { kNew, kOpen, kDone };
  std::vector<State> states(unit_of.size(), State::kNew);
  std::vector<Unit> order;
  std::vector<Unit> stack;
  for (const Node& node : graph.nodes) {
    if (unit_of[node.index].node == &node) stack.push_back(unit_of[node.index]);
    while (!stack.empty()) {
      const Unit unit = stack.back();
      State& state = states[unit.node->index];
      if (state != State::kNew) {
        if (state == State::kOpen) order.push_back(unit);
        state = State::kDone;
        stack.pop_back();
        continue;
      }
      state = State::kOpen;
      for (const Value* value : sources_of(unit)) {
        if (value->producer == nullptr) continue;
        const Unit& source = unit_of[value->producer->index];
        require(states[source.node->index] != State::kOpen, "the steps form a cycle");
        stack.push_back(source);
      }
    }
  }
  return order;
}

Matching match_steps(const Graph& graph, const Settings& settings) {
  Matching result = Search(graph, settings).finish();
  std::unordered_map<const Step*, size_t> rank;
  for (const Unit& unit : order_units(graph, result.steps)) rank.emplace(unit.step, rank.size());
  std::sort(
      result.steps.begin(), result.steps.end(),
      [&](const StepPointer& a, const StepPointer& b) { return rank[a.get()] < rank[b.get()]; });
  return result;
}

}  // namespace quoin_ort
