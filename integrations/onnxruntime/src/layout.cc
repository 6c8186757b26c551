#include "layout.h"

#include <algorithm>
#include <cstring>

#include "program.h"

namespace quoin_ort {
namespace {

class TransposingStep : public Step {
 public:
  TransposingStep(const Node& node, Value* from, Value* to) : Step(node) {
    inputs = {from};
    outputs = {to};
    reads = writes = Strides::kAny;
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.dims(0)); }
  void plan(Planner& planner) const override { planner.forward(planner.input(0), 0); }
};

bool is_picture(const Value* value) {
  return value != nullptr && (value->dims.size() == 3 || value->dims.size() == 4);
}

// Whether an input must have the layout of the step's outputs.
bool is_tied(const Step& step, size_t input) {
  const Value* value = step.inputs[input];
  if (value == nullptr || step.layouts == Layouts::kOnnx || step.layouts == Layouts::kFree) {
    return false;
  }
  if (input == 0 && step.layouts != Layouts::kSame) return step.layouts == Layouts::kLast;
  return is_picture(value) && value->dims.size() == step.outputs[0]->dims.size();
}

bool takes_either(const Step& step, size_t input) {
  return step.layouts == Layouts::kFree || (step.layouts == Layouts::kAny && input == 0);
}

std::vector<char> with_channels_last(const Value& constant) {
  const size_t size = size_of(constant.type);
  const auto channels = static_cast<size_t>(constant.dims[1]);
  const size_t pixels = product(constant.dims.begin() + 2, constant.dims.end());
  std::vector<char> bytes(constant.bytes());
  for (size_t from = 0; from < product(constant.dims); ++from) {
    const size_t image = from / pixels / channels;
    const size_t to = (image * pixels + from % pixels) * channels + from / pixels % channels;
    std::memcpy(&bytes[to * size], static_cast<const char*>(constant.data) + from * size, size);
  }
  return bytes;
}

class Chooser {
 public:
  Chooser(Graph& graph, Steps& steps)
      : graph_(graph),
        steps_(steps),
        uses_(find_uses(graph, steps)),
        last_(steps.size()),
        twins_(graph.values.size()) {
    spread_forwards(find_wishes());
    retreat_from_the_ends();
    insert_transposes();
  }

 private:
  // By value: whether a step that is faster with channels last reads it, perhaps through others.
  std::vector<bool> find_wishes() const {
    std::vector<bool> wished(graph_.values.size());
    for (size_t position = steps_.size(); position-- > 0;) {
      const Step& step = *steps_[position];
      const auto is_wished = [&](const Value* value) {
        return value != nullptr && wished[value->index];
      };
      const bool passes_on = std::any_of(step.outputs.begin(), step.outputs.end(), is_wished);
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        const bool wishes = step.layouts == Layouts::kAny
                                ? i == 0
                                : is_tied(step, i) && (step.layouts == Layouts::kLast || passes_on);
        if (wishes) wished[step.inputs[i]->index] = true;
      }
    }
    return wished;
  }

  void set(size_t position, bool last) {
    last_[position] = last;
    for (Value* output : steps_[position]->outputs) {
      if (output != nullptr) output->channels_last = last;
    }
  }

  void spread_forwards(const std::vector<bool>& wished) {
    for (size_t position = 0; position < steps_.size(); ++position) {
      const Step& step = *steps_[position];
      bool last = step.layouts == Layouts::kLast || step.layouts == Layouts::kAny;
      for (size_t i = 0; i < step.inputs.size() && step.layouts == Layouts::kSame; ++i) {
        last |= is_tied(step, i) && step.inputs[i]->channels_last;
      }
      set(position, last);
      if (step.layouts != Layouts::kFree) continue;
      for (Value* output : step.outputs) {
        if (is_picture(output)) output->channels_last = wished[output->index] && !output->escapes;
      }
    }
  }

  bool needs_last(const Reader& reader) const {
    return is_tied(*steps_[reader.position], reader.input) && last_[reader.position];
  }

  // Whether some reader needs ONNX's order, and none is better off with channels last.
  bool is_wanted_in_onnx_order(const Value* value) const {
    bool wanted = value->escapes;
    for (const Reader& reader : uses_[value->index].readers) {
      const Step& step = *steps_[reader.position];
      if (step.layouts == Layouts::kFree) continue;
      if (takes_either(step, reader.input) || needs_last(reader)) return false;
      wanted = true;
    }
    return wanted;
  }

  // Where a result is wanted in ONNX's order, the change is cheapest before codes widen to floats,
  // and cheaper still inside a convolution.
  void retreat_from_the_ends() {
    for (size_t position = steps_.size(); position-- > 0;) {
      const Step& step = *steps_[position];
      if (!last_[position] || step.outputs.size() != 1 || step.inputs.empty() ||
          !is_wanted_in_onnx_order(step.outputs[0])) {
        continue;
      }
      const bool widens = step.layouts == Layouts::kSame && step.inputs.size() == 1 &&
                          size_of(step.inputs[0]->type) < size_of(step.outputs[0]->type);
      if (widens || step.layouts == Layouts::kAny) set(position, false);
    }
  }

  Value* twin_of(Value* value, const Step& reader, Steps& result) {
    Value*& twin = twins_[value->index];
    if (twin != nullptr) return twin;
    twin = graph_.add_value(*value);
    twin->channels_last = !value->channels_last;
    if (value->constant && is_picture(value)) {
      graph_.own(*twin, with_channels_last(*value));
    } else {
      result.push_back(std::make_unique<TransposingStep>(*reader.nodes[0], value, twin));
    }
    return twin;
  }

  void insert_transposes() {
    Steps result;
    for (size_t position = 0; position < steps_.size(); ++position) {
      Step& step = *steps_[position];
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        Value*& input = step.inputs[i];
        if (input == nullptr) continue;
        Value* twin = twins_[input->index];
        if (takes_either(step, i)) {
          if (twin != nullptr && twin->channels_last) input = twin;
        } else if (input->channels_last != needs_last({position, i})) {
          input = twin_of(input, step, result);
        }
      }
      result.push_back(std::move(steps_[position]));
      for (Value*& output : step.outputs) {
        if (output == nullptr || !output->escapes || !output->channels_last) continue;
        Value* inner = twins_[output->index] = graph_.add_value(*output);
        std::swap(inner->channels_last, output->channels_last);
        result.push_back(std::make_unique<TransposingStep>(*step.nodes[0], inner, output));
        output = inner;
      }
    }
    steps_ = std::move(result);
  }

  Graph& graph_;
  Steps& steps_;
  std::vector<Use> uses_;
  std::vector<bool> last_;     // By step: the layout of its outputs and tied inputs.
  std::vector<Value*> twins_;  // By value: the same tensor in the other layout.
};

}  // namespace

void choose_layouts(Graph& graph, Steps& steps) { Chooser(graph, steps); }

}  // namespace quoin_ort
