#include "program.h"

#include <quoin/copy.h>

#include <algorithm>
#include <utility>

#include "bands.h"
#include "layout.h"
#include "match.h"
#include "pages.h"
#include "plan.h"

namespace quoin_ort {
namespace {

// Enough for a prompt, a token and a few sizes of picture. More exist only for concurrent runs.
constexpr size_t kKeptPlans = 4;

Steps expand_steps(Graph& graph, Steps steps) {
  Steps result;
  for (StepPointer& step : steps) {
    Steps followers = step->expand(graph);
    result.push_back(std::move(step));
    std::move(followers.begin(), followers.end(), std::back_inserter(result));
  }
  return result;
}

// A step that absorbs another moves to that one's place, where all the inputs of both are ready.
void fuse_steps(const Graph& graph, Steps& steps) {
  const std::vector<Use> uses = find_uses(graph, steps);
  for (size_t position = 0; position < steps.size(); ++position) {
    if (steps[position]->outputs.size() != 1) continue;
    const Value& result = *steps[position]->outputs[0];
    const std::vector<Reader>& readers = uses[result.index].readers;
    if (result.escapes || readers.empty() || readers.front().position != readers.back().position)
      continue;
    StepPointer& next = steps[readers.front().position];
    if (steps[position]->absorb(*next)) next = std::move(steps[position]);
  }
  steps.erase(std::remove(steps.begin(), steps.end(), nullptr), steps.end());
}

}  // namespace

std::vector<Use> find_uses(const Graph& graph, const Steps& steps) {
  std::vector<Use> uses(graph.values.size());
  for (size_t position = 0; position < steps.size(); ++position) {
    const Step* step = steps[position].get();
    for (size_t i = 0; i < step->inputs.size(); ++i) {
      if (step->inputs[i] != nullptr) uses[step->inputs[i]->index].readers.push_back({position, i});
    }
    for (const Value* value : step->outputs) {
      if (value == nullptr) continue;
      uses[value->index].writer = step;
      uses[value->index].written_at = position;
    }
    for (const Value* value : step->parameters) {
      if (value != nullptr) uses[value->index].is_parameter = true;
    }
  }
  return uses;
}

std::string describe(const Node& node) { return node.type + " '" + node.name + "'"; }

Program::Program(std::unique_ptr<Graph> graph, const Settings& settings, size_t max_threads,
                 bool profiles)
    : graph_(std::move(graph)), max_threads_(max_threads) {
  Matching matching = match_steps(*graph_, settings);
  for (const Node& node : graph_->nodes) {
    const std::string& reason = matching.reasons[node.index];
    if (!reason.empty()) throw Error(describe(node) + ": " + reason);
  }
  steps_ = expand_steps(*graph_, std::move(matching.steps));
  fuse_steps(*graph_, steps_);
  choose_layouts(*graph_, steps_);
  BandedStep::form_chains(*graph_, steps_);
  uses_ = find_uses(*graph_, steps_);
  create_steps(settings);
  for (const quoin_type type : {QUOIN_TYPE_U8, QUOIN_TYPE_F16, QUOIN_TYPE_F32}) {
    quoin_copy_desc desc = QUOIN_COPY_DESC_INIT;
    desc.input_type = desc.output_type = type;
    copiers_.push_back(create_operator(quoin_copy_create, settings, desc));
  }

  for (const Value& value : graph_->values) {
    in_arena_.push_back(use_of(value).writer != nullptr && !value.escapes);
  }
  if (profiles) fastest_.assign(steps_.size(), INFINITY);
}

Program::~Program() = default;

const quoin_operator* Program::copier(quoin_type type) const {
  require(size_of(type) <= 4, "64-bit tensors cannot be copied");
  return copiers_[size_of(type) / 2].get();
}

void Program::create_steps(const Settings& settings) {
  // Each constant goes after the last step that could pack it, so that few are ever held twice.
  std::vector<size_t> last_position(graph_->values.size());
  for (size_t position = 0; position < steps_.size(); ++position) {
    for (const Node* node : steps_[position]->nodes) {
      for (const Value* value : node->inputs) {
        if (value != nullptr) last_position[value->index] = position;
      }
    }
  }
  std::vector<std::vector<Value*>> last_read(steps_.size());
  for (Value& value : graph_->values) last_read[last_position[value.index]].push_back(&value);

  PackedBlocks blocks;
  for (size_t position = 0; position < steps_.size(); ++position) {
    steps_[position]->create(settings);
    for (Value* value : last_read[position]) settle_constant(*value);
  }
  const auto streams = [](const StepPointer& step) { return step->streams_weights; };
  if (std::any_of(steps_.begin(), steps_.end(), streams)) blocks.move_to_huge_pages();
}

// Keeps one of the model's constants if plans or runs read it, and otherwise drops it.
void Program::settle_constant(Value& value) const {
  if (!value.constant || value.name.empty()) return;
  if (use_of(value).is_parameter || !use_of(value).readers.empty()) return value.copy_elements();
  value.data = nullptr;
  value.copy.reset();
}

std::unique_ptr<Plan> Program::take_plan(const std::vector<HostTensor>& inputs) {
  std::unique_ptr<Plan> plan;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto entry = idle_.end(); entry != idle_.begin();) {
      if (!(*--entry)->suits(inputs)) continue;
      plan = std::move(*entry);
      idle_.erase(entry);
      return plan;
    }
    if (idle_.size() >= kKeptPlans) {
      plan = std::move(idle_.front());
      idle_.erase(idle_.begin());
    }
  }
  if (plan == nullptr) plan = std::make_unique<Plan>(*this);
  plan->update(inputs);
  return plan;
}

void Program::run(Host& host) {
  std::vector<HostTensor> inputs(graph_->inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!graph_->inputs[i]->constant) inputs[i] = host.input(i);
  }
  std::unique_ptr<Plan> plan = take_plan(inputs);
  std::vector<double> seconds(fastest_.size());
  plan->run(inputs, host, seconds.empty() ? nullptr : seconds.data());

  const std::lock_guard<std::mutex> lock(mutex_);
  idle_.push_back(std::move(plan));
  for (size_t i = 0; i < seconds.size(); ++i) fastest_[i] = std::min(fastest_[i], seconds[i]);
}

std::string Program::profile() const {
  const auto shape_of = [&](const std::vector<Value*>& values) {
    std::string text;
    if (values.empty() || values[0] == nullptr) return text;
    for (const int64_t size : idle_.back()->tensor(*values[0]).dims) {
      text += (text.empty() ? "" : "x") + std::to_string(size);
    }
    return text;
  };
  std::string lines;
  for (size_t i = 0; i < fastest_.size() && !idle_.empty(); ++i) {
    const Step& step = *steps_[i];
    lines += std::to_string(fastest_[i] * 1e6) + "\t" + shape_of(step.inputs) + "\t" +
             shape_of(step.outputs) + "\t" + step.nodes[0]->name + "\t";
    for (const Node* node : step.nodes) {
      if (node == step.nodes[0] || !is_q_or_dq(*node)) lines += node->type + " ";
    }
    lines.back() = '\t';
    lines += idle_.back()->kernels(i) + "\n";
  }
  return lines;
}

}  // namespace quoin_ort
