// Shapes, the choice of steps, and their tasks. memory.cc has the rest of a plan.
#include "graph/plan/plan.h"

#include <chrono>
#include <cstring>
#include <utility>

#include "graph/ir/interpret.h"

namespace quoin::graph {

Plan::Plan(const Program& program, size_t max_threads)
    : program_(program),
      max_threads_(max_threads),
      shapes_(program.graph()),
      uses_(shapes_.tensors.size()),
      placed_(uses_.size()),
      states_(program.size()),
      blocks_(uses_.size() + 1),
      is_callers_(blocks_.size()) {
  for (const Value* value : program.graph().values()) {
    blocks_[value->index] = static_cast<char*>(const_cast<void*>(value->data));
  }
  for (const Value* input : program.graph().inputs) is_callers_[input->index] = 1;
  for (const Value* output : program.graph().outputs) is_callers_[output->index] = 1;
}

bool Plan::has_same_elements(const Value* input, const void* data) const {
  const std::vector<char>& known = shapes_.elements[input->index];
  return known.empty() || (data != nullptr && std::memcmp(known.data(), data, known.size()) == 0);
}

bool Plan::differs(const Value* value, const quoin_tensor& input) const {
  const Dims& dims = shapes_.dims(value);
  return is_fresh_ || !std::equal(dims.begin(), dims.end(), input.dims, input.dims + input.rank) ||
         !has_same_elements(value, input.data);
}

bool Plan::suits(const quoin_tensor* inputs) const {
  for (const Value* value : program_.graph().inputs) {
    if (differs(value, *inputs++)) return false;
  }
  return !is_fresh_;
}

void Plan::update(const quoin_tensor* inputs) {
  shapes_.changed.assign(uses_.size(), is_fresh_ ? 1 : 0);
  for (const Value* value : program_.graph().inputs) {
    const quoin_tensor& input = *inputs++;
    if (!differs(value, input)) continue;
    const Dims dims(input.dims, input.dims + input.rank);
    on_behalf_of(*value, [&] { checked_count(dims); });
    shapes_.set(value, dims);
    shapes_.changed[value->index] = 1;
    if (!value->is_early) continue;
    const auto* bytes = static_cast<const char*>(input.data);
    if (bytes == nullptr && tensor(value).count() != 0) {
      fail(QUOIN_INVALID_ARGUMENT,
           (value->describe() + " decides shapes, but has no data").c_str());
    }
    shapes_.elements[value->index].assign(bytes, bytes + tensor(value).bytes());
  }
  infer_shapes();
  choose_steps();
  place_inputs();
  for (size_t first = 0; first < states_.size(); first += operation(first).group_size) {
    plan_steps(first, operation(first).group_size);
  }
  lay_out_arena();
  is_fresh_ = false;
}

bool Plan::any_changed(const std::vector<Value*>& values) const {
  return std::any_of(values.begin(), values.end(), [&](const Value* value) {
    return value != nullptr && shapes_.changed[value->index] != 0;
  });
}

// Shortcuts have no say in this, so a graph has the same shapes and errors with them as without.
void Plan::infer_shapes() {
  for (size_t position = 0; position < states_.size(); ++position) {
    const Operation& current = operation(position);
    if (current.is_shortcut || !any_changed(current.inputs)) continue;
    on_behalf_of(current, [&] {
      const size_t natural_rank = infer(current, shapes_).size();
      states_[position].added_axes = tensor(current.outputs[0]).rank() - natural_rank;
      if (current.is_early) interpret(current, shapes_);
    });
  }
}

// From the outputs back, so that a shortcut comes before the steps that it would make needless.
void Plan::choose_steps() {
  std::vector<uint8_t> needed(uses_.size());
  for (const Value* output : program_.graph().outputs) needed[output->index] = 1;
  bool is_other_choice = false;
  for (size_t position = states_.size(); position-- > 0;) {
    const Operation& current = operation(position);
    const auto is_needed = [&](const Value* value) {
      return value != nullptr && needed[value->index] != 0;
    };
    const bool is_active =
        current.is_shortcut
            ? is_needed(current.outputs[0]) && program_.step(position).applies(shapes_)
            : std::any_of(current.outputs.begin(), current.outputs.end(), is_needed);
    is_other_choice |= std::exchange(states_[position].is_active, is_active) != is_active;
    if (!is_active) continue;
    for (const Value* output : current.outputs) {
      if (output != nullptr) needed[output->index] = 0;
    }
    for (size_t i = 0; i < current.inputs.size(); ++i) {
      if (program_.reads(position, i)) needed[current.inputs[i]->index] = 1;
    }
  }
  if (!is_other_choice) return;

  shapes_.changed.assign(uses_.size(), 1);
  uses_.assign(uses_.size(), {});
  for (size_t position = 0; position < states_.size(); ++position) {
    if (!is_active(position)) continue;
    const Operation& current = operation(position);
    for (size_t i = 0; i < current.inputs.size(); ++i) {
      if (!program_.reads(position, i)) continue;
      Strides& strides = uses_[current.inputs[i]->index].strides;
      strides = std::min(strides, program_.step(position).strides_of_input(i));
    }
    for (const Value* output : current.outputs) {
      if (output != nullptr) uses_[output->index].writer = position;
    }
  }
}

void Plan::plan_steps(size_t first, size_t count) {
  const size_t end = first + count;
  bool is_stale = false;
  bool all_active = true;
  for (size_t position = first; position < end; ++position) {
    is_stale |= any_changed(operation(position).inputs) || any_changed(operation(position).outputs);
    all_active &= is_active(position);
  }
  if (!is_stale) return;

  // Readers need new tasks only if a tensor has moved. Most steps have one, so that one is checked.
  const Value* result = operation(end - 1).outputs[0];
  const Tensor before = tensor(result);
  for (size_t position = first; position < end; ++position) {
    State& state = states_[position];
    state.tasks.clear();
    state.overwritable.clear();
    state.shareable.clear();
    state.clones_used = state.workspace = state.scratch = 0;
    state.discards_output = false;
    state.span = 1;
    for (const Value* output : operation(position).outputs) {
      if (output == nullptr || !state.is_active || placed_[output->index] != 0) continue;
      shapes_.tensors[output->index] = own_tensor(output);
      if (output != result) shapes_.changed[output->index] = 1;
    }
  }
  for (size_t position = first; position < end; position += states_[position].span) {
    if (!is_active(position)) continue;
    on_behalf_of(operation(position), [&] {
      const Step& step = program_.step(position);
      Planner planner(*this, position);
      if (position == first && count > 1 && all_active && step.plan_group(planner)) {
        states_[position].span = count;
      } else {
        step.plan(planner);
        find_overwritable(position);
      }
      planner.finish();
    });
  }
  if (!(tensor(result) == before)) shapes_.changed[result->index] = 1;
}

std::string Plan::kernels(size_t position) const {
  const State& state = states_[position];
  std::string text;
  for (size_t i = 0; i < state.clones_used; ++i) {
    const quoin_operator* op = state.clones[i].copy.get();
    std::string name = quoin_operator_kernels(op);
    if (std::strcmp(quoin_conv2d_algorithm(op), "winograd") == 0) name += ", winograd";
    if (text.find(name) == std::string::npos) text += (i == 0 ? "" : "; ") + name;
  }
  return text;
}

// Into L2. The addresses are integers, as they may lie past the end of a small operator.
void Plan::Running::prefetch() const {
  const auto fetch = [](const void* start, size_t bytes) {
    for (size_t byte = 0; start != nullptr && byte < bytes; byte += kAlignment) {
      const uintptr_t line = reinterpret_cast<uintptr_t>(start) + byte;
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);  // NOLINT(*-no-int-to-ptr)
      asm volatile("");  // GCC drops calls to a function that only prefetches.
    }
  };
  constexpr size_t kOperatorBytes = 2048;  // About what a layer's run reads of its operator.
  fetch(tasks, 2 * sizeof(Task));
  fetch(op, kOperatorBytes);
}

void Plan::run(const void* const* inputs, const quoin_session_buffers& buffers, char* arena) {
  for (const Value* input : program_.graph().inputs) {
    blocks_[input->index] = static_cast<char*>(const_cast<void*>(*inputs++));
  }
  void* const* outputs = buffers.outputs;
  for (const Value* output : program_.graph().outputs) {
    blocks_[output->index] = static_cast<char*>(*outputs++);
  }
  if (std::exchange(arena_, arena) != arena) {
    for (const auto& [storage, offset] : offsets_) blocks_[storage] = arena + offset;
    ++layout_;
  }

  using Clock = std::chrono::steady_clock;
  double* const seconds = buffers.step_seconds;
  if (seconds != nullptr) std::fill_n(seconds, states_.size(), 0.0);
  const Frame frame = {blocks_.data(),  is_callers_.data(), arena,
                       workspace_size_, buffers.executor,   layout_};
  for (const Running& step : running_) {
    if (&step != &running_.back()) (&step)[1].prefetch();
    if (buffers.should_stop != nullptr && buffers.should_stop(buffers.stop_data) != 0) {
      fail(QUOIN_CANCELLED, "the caller stopped the run");
    }
    const Clock::time_point start = seconds != nullptr ? Clock::now() : Clock::time_point();
    try {
      for (size_t i = 0; i < step.count; ++i) step.tasks[i](frame);
    } catch (const Error&) {
      on_behalf_of(operation(step.position), [] { throw; });
    }
    if (seconds != nullptr) {
      seconds[step.position] = std::chrono::duration<double>(Clock::now() - start).count();
    }
  }
}

}  // namespace quoin::graph
