#include "graph/ir/extract.h"

#include <utility>

namespace quoin::graph {
namespace {

[[noreturn]] void fail_on(const Value& value, const char* cause) {
  fail(QUOIN_INVALID_ARGUMENT, (value.describe() + cause).c_str());
}

class Extractor {
 public:
  explicit Extractor(const Source& source)
      : graph(std::make_unique<Graph>(source.context)),
        source_(source),
        copies_(source.values.size()),
        is_input_(source.values.size()),
        states_(source.operations.size(), State::kUnwanted) {}

  void add_input(const Value& value) {
    if (is_input_[value.index]) fail_on(value, " is listed twice as an input");
    if (value.is_constant()) fail_on(value, " is both a constant and an input");
    is_input_[value.index] = true;
    graph->inputs.push_back(copy_of(&value));
  }

  // Marks the operations that `value` depends on.
  void want(const Value& value) {
    std::vector<const Value*> waiting = {&value};
    while (!waiting.empty()) {
      const Value* next = waiting.back();
      waiting.pop_back();
      if (next == nullptr || next->is_constant() || is_input_[next->index]) continue;
      if (next->producer == nullptr) fail_on(*next, " is no input, and nothing makes it");
      if (std::exchange(state_of(*next->producer), State::kWanted) == State::kWanted) continue;
      waiting.insert(waiting.end(), next->producer->inputs.begin(), next->producer->inputs.end());
    }
  }
  void want_all() { states_.assign(states_.size(), State::kWanted); }

  // A search in depth from each operation in turn, which keeps the caller's order where it can.
  void copy_operations() {
    std::vector<const Operation*> stack;
    for (const Operation& root : source_.operations) {
      stack = {&root};
      while (!stack.empty()) {
        const Operation& operation = *stack.back();
        State& state = state_of(operation);
        if (state == State::kWanted) {
          state = State::kOpen;
          push_producers(operation, stack);
          continue;
        }
        if (state == State::kOpen) copy(operation);
        state = State::kDone;
        stack.pop_back();
      }
    }
  }

  Value* copy_of(const Value* value) {
    if (value == nullptr) return nullptr;
    Value*& copy = copies_[value->index];
    if (copy == nullptr) copy = graph->copy_value(*value);
    return copy;
  }

  std::unique_ptr<Graph> graph;

 private:
  enum class State : uint8_t { kUnwanted, kWanted, kOpen, kDone };

  State& state_of(const Operation& operation) { return states_[operation.origins[0]]; }

  void push_producers(const Operation& operation, std::vector<const Operation*>& stack) {
    for (const Value* input : operation.inputs) {
      if (input == nullptr || input->producer == nullptr || is_input_[input->index]) continue;
      if (state_of(*input->producer) == State::kOpen) {
        fail(QUOIN_INVALID_ARGUMENT, (operation.describe() + " is part of a cycle").c_str());
      }
      stack.push_back(input->producer);
    }
  }

  void copy(Operation operation) {
    for (Value*& input : operation.inputs) input = copy_of(input);
    // An output that the caller gives as an input is computed, and not read.
    for (Value*& output : operation.outputs) {
      const bool is_given = output != nullptr && is_input_[output->index];
      output = is_given ? graph->copy_value(*output) : copy_of(output);
    }
    graph->insert(std::move(operation));
  }

  const Source& source_;
  std::vector<Value*> copies_;
  std::vector<bool> is_input_;
  std::vector<State> states_;
};

}  // namespace

const Value& Source::value(quoin_value id) const {
  if (id == QUOIN_NO_VALUE || id > values.size()) {
    fail(QUOIN_INVALID_ARGUMENT, ("the graph has no value " + std::to_string(id)).c_str());
  }
  return values[id - 1];
}

std::unique_ptr<Graph> extract(const Source& source, const Ids& inputs, const Ids& outputs) {
  Extractor extractor(source);
  for (const quoin_value id : inputs) extractor.add_input(source.value(id));
  for (const quoin_value id : outputs) extractor.want(source.value(id));
  extractor.copy_operations();
  Graph& graph = *extractor.graph;
  for (const quoin_value id : outputs) {
    Value* output = extractor.copy_of(&source.value(id));
    if (output->producer == nullptr || output->escapes) {
      Value* original = std::exchange(output, graph.add_value(*output, output->encoding));
      output->grid = original->grid;
      Operation copying;
      copying.name = original->describe();
      graph.insert_conversion(original, output, copying, nullptr).kind = QUOIN_OP_REINTERPRET;
    }
    output->escapes = true;
    output->output_number = graph.outputs.size();
    graph.outputs.push_back(output);
  }
  graph.refresh();
  return std::move(extractor.graph);
}

std::unique_ptr<Graph> extract_all(const Source& source, const Ids& outputs) {
  Extractor extractor(source);
  extractor.want_all();
  extractor.copy_operations();
  for (const quoin_value id : outputs) extractor.copy_of(&source.value(id))->escapes = true;
  // A host runs even what nothing reads, so that must not be removed.
  for (Operation* operation : extractor.graph->operations()) {
    const auto is_read = [](const Value* value) {
      return value != nullptr && (value->uses != 0 || value->escapes);
    };
    std::vector<Value*>& results = operation->outputs;
    if (std::any_of(results.begin(), results.end(), is_read)) continue;
    if (results.empty()) results = {extractor.graph->add_value({}, {QUOIN_TYPE_NONE})};
    results[0]->escapes = true;
  }
  extractor.graph->refresh();
  return std::move(extractor.graph);
}

}  // namespace quoin::graph
