#include "plan.h"

#include <quoin/conv2d.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "arena.h"

namespace quoin_ort {
namespace {

// Names the step in whatever `body` throws.
template <typename Body>
void on_behalf_of(const Step& step, Body body) {
  try {
    body();
  } catch (const Error& error) {
    throw Error(describe(*step.nodes[0]) + ": " + error.what());
  }
}

}  // namespace

Plan::Plan(const Program& program)
    : program_(program),
      tensors_(program.graph().values.size()),
      elements_(tensors_.size()),
      bytes_(tensors_.size()),
      changed_(tensors_.size()),
      placed_(tensors_.size()),
      states_(program.steps().size()),
      blocks_(tensors_.size() + 1) {
  for (const Value& value : program.graph().values) {
    Tensor& tensor = tensors_[value.index];
    tensor.type = value.type;
    tensor.channels_last = value.channels_last;
    tensor.storage = value.index;
    if (!value.constant) continue;
    tensor.dims = value.dims;
    tensor.strides = dense_strides(value.dims, value.channels_last);
    blocks_[value.index] = const_cast<char*>(static_cast<const char*>(value.data));
  }
}

bool Plan::differs(const Value& value, const HostTensor& input) const {
  if (value.constant) return false;
  const Dims& dims = tensors_[value.index].dims;
  if (fresh_ || !std::equal(dims.begin(), dims.end(), input.dims, input.dims + input.rank)) {
    return true;
  }
  const std::vector<char>& known = elements_[value.index];
  return !known.empty() && std::memcmp(known.data(), input.data, known.size()) != 0;
}

bool Plan::suits(const std::vector<HostTensor>& inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (differs(*program_.graph().inputs[i], inputs[i])) return false;
  }
  return !fresh_;
}

void Plan::update(const std::vector<HostTensor>& inputs) {
  changed_.assign(changed_.size(), fresh_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& value = *program_.graph().inputs[i];
    if (!differs(value, inputs[i])) continue;
    Tensor& tensor = tensors_[value.index];
    tensor.dims.assign(inputs[i].dims, inputs[i].dims + inputs[i].rank);
    tensor.strides = dense_strides(tensor.dims, false);
    changed_[value.index] = true;
    if (program_.use_of(value).is_parameter) {
      const auto* bytes = static_cast<const char*>(inputs[i].data);
      elements_[value.index].assign(bytes, bytes + tensor.count() * size_of(value.type));
    }
  }
  infer_shapes();
  place_inputs();
  for (size_t position = 0; position < states_.size(); ++position) {
    const Step& current = step(position);
    if (any_changed(current.inputs) || any_changed(current.outputs) ||
        any_changed(current.parameters)) {
      on_behalf_of(current, [&] { plan_step(position); });
    }
  }
  lay_out_arena();
  fresh_ = false;
}

bool Plan::any_changed(const std::vector<Value*>& values) const {
  return std::any_of(values.begin(), values.end(), [&](const Value* value) {
    return value != nullptr && changed_[value->index];
  });
}

bool Plan::readers_accept(const Value& value, const Tensor& tensor) const {
  const std::vector<Reader>& readers = program_.use_of(value).readers;
  return !value.escapes && std::all_of(readers.begin(), readers.end(), [&](const Reader& reader) {
    return fits(tensor, step(reader.position).strides_of_input(reader.input));
  });
}

Tensor Plan::own_tensor(const Value& value) const {
  const Dims& dims = tensors_[value.index].dims;
  return {value.type, value.channels_last, dims, dense_strides(dims, value.channels_last),
          value.index};
}

void Plan::assign(const Value& value, Tensor tensor) {
  if (tensor == tensors_[value.index]) return;
  tensors_[value.index] = std::move(tensor);
  changed_[value.index] = true;
}

void Plan::infer_shapes() {
  for (size_t position = 0; position < states_.size(); ++position) {
    const Step& current = step(position);
    if (!fresh_ && !any_changed(current.inputs) && !any_changed(current.parameters)) continue;
    states_[position].placements.clear();
    Shapes shapes(*this, position);
    on_behalf_of(current, [&] { current.infer(shapes); });
  }
}

// Backwards, since the whole into which a tensor goes may itself be part of a later one.
void Plan::place_inputs() {
  std::vector<bool> placed(placed_.size());
  for (size_t position = states_.size(); position-- > 0;) {
    for (const auto& [input, starts] : states_[position].placements) {
      const Value& whole = *step(position).outputs[0];
      const Value& part = *step(position).inputs[input];
      const Step* writer = program_.use_of(part).writer;
      if (writer == nullptr || placed[part.index] || part.type != whole.type) continue;
      Tensor window = sliced(placed[whole.index] ? tensors_[whole.index] : own_tensor(whole),
                             starts, tensors_[part.index].dims);
      window.channels_last = part.channels_last;
      if (window.count() == 0 || !fits(window, writer->writes) || !readers_accept(part, window)) {
        continue;
      }
      assign(part, std::move(window));
      placed[part.index] = true;
    }
  }
  if (placed == placed_) return;
  for (size_t i = 0; i < placed.size(); ++i) changed_[i] = changed_[i] || placed[i] != placed_[i];
  placed_ = std::move(placed);
}

void Plan::plan_step(size_t position) {
  StepState& state = states_[position];
  state.tasks.clear();
  state.clones_used = state.workspace = state.scratch = 0;
  for (const Value* output : step(position).outputs) {
    if (output != nullptr && !placed_[output->index]) assign(*output, own_tensor(*output));
  }
  Planner planner(*this, position);
  step(position).plan(planner);
  find_overwritable(position);
}

void Plan::find_overwritable(size_t position) {
  const Step& current = step(position);
  std::vector<size_t>& storages = states_[position].overwritable;
  storages.clear();
  for (size_t i = 0; i < current.inputs.size(); ++i) {
    if (current.inputs[i] == nullptr || !current.may_overwrite(i)) continue;
    const Tensor& input = tensors_[current.inputs[i]->index];
    Tensor moved = tensors_[current.outputs[0]->index];
    moved.storage = input.storage;
    bool safe = size_of(moved.type) == size_of(input.type);
    for (size_t j = 0; j < current.inputs.size(); ++j) {
      if (current.inputs[j] == nullptr) continue;
      const Tensor& other = tensors_[current.inputs[j]->index];
      if (other.storage == input.storage)
        safe &= current.may_overwrite(j) && coincide(other, moved);
    }
    if (safe) storages.push_back(input.storage);
  }
}

void Plan::lay_out_arena() {
  constexpr size_t kNowhere = SIZE_MAX;
  std::vector<size_t> last_use(tensors_.size());
  size_t scratch = 0;
  workspace_size_ = 0;
  for (size_t position = 0; position < states_.size(); ++position) {
    for (const auto* list : {&step(position).inputs, &step(position).outputs}) {
      for (const Value* value : *list) {
        if (value != nullptr) last_use[tensors_[value->index].storage] = position;
      }
    }
    workspace_size_ = std::max(workspace_size_, align_in_arena(states_[position].workspace));
    scratch = std::max(scratch, states_[position].scratch);
  }

  arena_offsets_.assign(1, {scratch_storage(), workspace_size_});
  const size_t reserved = workspace_size_ + scratch;
  std::vector<size_t> offsets(tensors_.size(), kNowhere);
  Arena arena;
  for (size_t position = 0; position < states_.size(); ++position) {
    const std::vector<Value*>& outputs = step(position).outputs;
    for (const Value* output : outputs) {
      if (output == nullptr) continue;
      const size_t storage = tensors_[output->index].storage;
      if (offsets[storage] != kNowhere || !program_.is_in_arena(storage)) continue;
      if (output == outputs[0] && storage == output->index) {
        for (const size_t dying : states_[position].overwritable) {
          if (last_use[dying] != position || offsets[dying] == kNowhere) continue;
          offsets[storage] = offsets[dying];
          arena.prolong(offsets[storage], last_use[storage]);
          break;
        }
      }
      if (offsets[storage] == kNowhere) {
        offsets[storage] = arena.allocate(bytes_[storage], position, last_use[storage]);
      }
      arena_offsets_.emplace_back(storage, reserved + offsets[storage]);
    }
  }
  arena_size_ = reserved + arena.size();
}

std::string Plan::kernels(size_t position) const {
  const StepState& state = states_[position];
  std::string text;
  for (size_t i = 0; i < state.clones_used; ++i) {
    const quoin_operator* op = state.clones[i].copy.get();
    std::string name = quoin_operator_kernels(op);
    if (std::strcmp(quoin_conv2d_algorithm(op), "winograd") == 0) name += ", winograd";
    if (text.find(name) == std::string::npos) text += (i == 0 ? "" : "; ") + name;
  }
  return text;
}

void Plan::run(const std::vector<HostTensor>& inputs, Host& host, double* seconds) {
  const Graph& graph = program_.graph();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (graph.inputs[i]->constant) continue;
    blocks_[graph.inputs[i]->index] = const_cast<char*>(static_cast<const char*>(inputs[i].data));
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const size_t index = graph.outputs[i]->index;
    blocks_[index] = static_cast<char*>(host.output(i, tensors_[index].dims));
  }
  char* arena = nullptr;
  if (arena_size_ != 0) {
    arena = static_cast<char*>(host.borrow(arena_size_ + kArenaAlignment));
    arena += -reinterpret_cast<uintptr_t>(arena) % kArenaAlignment;
    for (const auto& [storage, offset] : arena_offsets_) blocks_[storage] = arena + offset;
  }

  using Clock = std::chrono::steady_clock;
  const Frame frame = {blocks_.data(), arena, workspace_size_, host.executor()};
  for (size_t position = 0; position < states_.size(); ++position) {
    const Clock::time_point start = seconds != nullptr ? Clock::now() : Clock::time_point();
    on_behalf_of(step(position), [&] {
      for (const Task& task : states_[position].tasks) task(frame);
    });
    if (seconds != nullptr) {
      seconds[position] = std::chrono::duration<double>(Clock::now() - start).count();
    }
  }
}

}  // namespace quoin_ort
