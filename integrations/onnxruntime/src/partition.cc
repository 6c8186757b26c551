#include "partition.h"

#include <algorithm>
#include <numeric>

namespace quoin_ort {
namespace {

// A tensor that passes between the host's nodes and a convolution has its layout changed, at about
// the cost that Quoin saves on this many multiply-adds for each element.
constexpr double kMultipliesPerCrossing = 16;

// By node.
std::vector<const Step*> steps_by_node(size_t count, const Steps& steps) {
  std::vector<const Step*> result(count);
  for (const StepPointer& step : steps) {
    for (const Node* node : step->nodes) result[node->index] = step.get();
  }
  return result;
}

// Removes the steps for which `reason` is not null. Returns whether there were any.
template <typename Reason>
bool leave(Matching& matching, Reason reason) {
  const size_t before = matching.steps.size();
  for (StepPointer& step : matching.steps) {
    const char* text = reason(*step);
    if (text == nullptr) continue;
    for (const Node* node : step->nodes) matching.reasons[node->index] = text;
    step.reset();
  }
  Steps& steps = matching.steps;
  steps.erase(std::remove(steps.begin(), steps.end(), nullptr), steps.end());
  return steps.size() != before;
}

// A node's stage is the most times that a path to it passes from Quoin to the host. Stages never
// fall along an edge, so no path can leave the steps of one stage and come back to them.
std::vector<size_t> find_stages(const Graph& graph, const Steps& steps) {
  const std::vector<const Step*> step_of = steps_by_node(graph.nodes.size(), steps);
  std::vector<size_t> stages(graph.nodes.size());
  for (const Unit& unit : order_units(graph, steps)) {
    size_t stage = 0;
    for (const Value* value : sources_of(unit)) {
      if (value->producer == nullptr) continue;
      const size_t source = value->producer->index;
      const bool leaves_quoin = unit.step == nullptr && step_of[source] != nullptr;
      stage = std::max(stage, stages[source] + (leaves_quoin ? 1 : 0));
    }
    for (const Node* node : unit.step != nullptr ? unit.step->nodes : Nodes{unit.node}) {
      stages[node->index] = stage;
    }
  }
  return stages;
}

// Why a step is better left with the host's nodes beside it, or null.
const char* belongs_with_host(const Step& step, const std::vector<std::string>& reasons) {
  const auto is_hosts = [&](const Node* node) {
    return node != nullptr && !reasons[node->index].empty();
  };
  const auto computes_on_host = [&](const Node* node) {
    return is_hosts(node) && !is_q_or_dq(*node);
  };
  const Node& node = *step.nodes[0];
  if (step.role == Role::kShape) {
    const auto from_quoin = [&](const Value* value) {
      return value != nullptr && value->producer != nullptr && !is_hosts(value->producer);
    };
    if (std::any_of(node.inputs.begin(), node.inputs.end(), from_quoin)) return nullptr;
    return "it works on the shapes of the host's tensors";
  }
  const Nodes& readers = node.outputs[0]->consumers;
  // Without the conversions at its ends, the host's QDQ group would run in float.
  if ((node.op == "QuantizeLinear" && computes_on_host(node.inputs[0]->producer)) ||
      (node.op == "DequantizeLinear" &&
       std::any_of(readers.begin(), readers.end(), computes_on_host))) {
    return "the host can fuse it with its own node";
  }
  // There are no weights to pack, and the host folds in the transposes and the scaling.
  if (node.op == "MatMul" && computes_on_host(node.inputs[0]->producer) &&
      computes_on_host(node.inputs[1]->producer)) {
    return "it multiplies two of the host's results";
  }
  return nullptr;
}

// Sizes that only a run knows are guessed alike everywhere, since only ratios matter.
double guess_elements(const Value& value) {
  double count = 1;
  for (const int64_t size : value.dims) count *= size < 0 ? 32 : static_cast<double>(size);
  return count;
}

// Connected steps of one stage.
class Regions {
 public:
  Regions(const Graph& graph, const Steps& steps)
      : step_of_(steps_by_node(graph.nodes.size(), steps)),
        leaders_(graph.nodes.size()),
        accounts_(graph.nodes.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    const std::vector<size_t> stages = find_stages(graph, steps);
    for (const StepPointer& step : steps) {
      for (const Value* value : sources_of({step.get(), nullptr})) {
        const Step* source =
            value->producer != nullptr ? step_of_[value->producer->index] : nullptr;
        if (source != nullptr && stages[value->producer->index] == stages[step->nodes[0]->index]) {
          leaders_[leader_of(*source)] = leader_of(*step);
        }
      }
    }
    for (const StepPointer& step : steps) enter(*step);
  }

  const char* verdict(const Step& step) {
    const Account& account = accounts_[leader_of(step)];
    if (account.always_pays) return nullptr;
    if (account.multiplies == 0) return "its region has no convolution, product or attention";
    if (account.multiplies >= kMultipliesPerCrossing * account.crossings) return nullptr;
    return "its region would gain less than the changes of layout around it cost";
  }

 private:
  struct Account {
    bool always_pays = false;
    double multiplies = 0;
    double crossings = 0;  // Elements that come from or go to the host's nodes.
  };

  size_t leader_of(const Step& step) {
    size_t i = step.nodes[0]->index;
    while (leaders_[i] != i) i = leaders_[i] = leaders_[leaders_[i]];
    return i;
  }

  void enter(const Step& step) {
    Account& account = accounts_[leader_of(step)];
    const auto is_hosts = [&](const Node* node) {
      return node != nullptr && step_of_[node->index] == nullptr;
    };
    account.always_pays |= step.role == Role::kHeavy && step.depth == 0;
    account.multiplies += static_cast<double>(step.depth) * guess_elements(*step.outputs[0]);
    for (const Value* input : step.inputs) {
      if (input != nullptr && is_hosts(input->producer))
        account.crossings += guess_elements(*input);
    }
    for (const Value* output : step.outputs) {
      if (output != nullptr &&
          std::any_of(output->consumers.begin(), output->consumers.end(), is_hosts)) {
        account.crossings += guess_elements(*output);
      }
    }
  }

  std::vector<const Step*> step_of_;
  std::vector<size_t> leaders_;
  std::vector<Account> accounts_;
};

}  // namespace

void leave_float_steps(Matching& matching) {
  const auto has_codes = [](const Node* node) {
    const auto is_codes = [](const Value* value) {
      return value != nullptr &&
             (is_8bit(value->type) || value->type == QUOIN_TYPE_U4 || value->type == QUOIN_TYPE_S4);
    };
    return std::any_of(node->inputs.begin(), node->inputs.end(), is_codes) ||
           is_codes(node->output(0));
  };
  leave(matching, [&](const Step& step) {
    const bool stays =
        step.role == Role::kShape || std::any_of(step.nodes.begin(), step.nodes.end(), has_codes);
    return stays ? nullptr : "the option exclude_float is set";
  });
}

void leave_losing_steps(const Graph& graph, Matching& matching) {
  const auto is_empty = [](const std::string& reason) { return reason.empty(); };
  if (std::all_of(matching.reasons.begin(), matching.reasons.end(), is_empty)) return;
  for (bool changed = true; changed;) {
    changed = leave(matching,
                    [&](const Step& step) { return belongs_with_host(step, matching.reasons); });
    Regions regions(graph, matching.steps);
    changed |= leave(matching, [&](const Step& step) { return regions.verdict(step); });
  }
}

std::vector<Nodes> partition(const Graph& graph, const Steps& steps) {
  const std::vector<size_t> stages = find_stages(graph, steps);
  std::vector<Nodes> parts;
  for (const StepPointer& step : steps) {
    const size_t stage = stages[step->nodes[0]->index];
    parts.resize(std::max(parts.size(), stage + 1));
    parts[stage].insert(parts[stage].end(), step->nodes.begin(), step->nodes.end());
  }
  return parts;
}

}  // namespace quoin_ort
