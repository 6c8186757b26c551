// Where a plan's tensors lie: inside others, over inputs that die, or at a place in the arena.
#include <utility>

#include "graph/plan/arena.h"
#include "graph/plan/plan.h"

namespace quoin::graph {

bool Plan::readers_accept(const Value& value, const Tensor& tensor) const {
  return !value.escapes && fits(tensor, uses_[value.index].strides);
}

Tensor Plan::own_tensor(const Value* value) const {
  return Tensor::dense(value->type(), shapes_.dims(value), value->channels_last, value->index);
}

// Backwards, since the whole into which a tensor goes may itself be part of a later one.
void Plan::place_inputs() {
  std::vector<uint8_t> placed(placed_.size());
  for (size_t position = states_.size(); position-- > 0;) {
    const Step& step = program_.step(position);
    if (!step.makes_offers || !is_active(position)) continue;
    const Value* whole = step.operation.outputs[0];
    const Tensor output = placed[whole->index] != 0 ? tensor(whole) : own_tensor(whole);
    step.offer_homes(output, shapes_, [&](size_t input, Tensor home) {
      const Value& part = *step.operation.inputs[input];
      const size_t writer = uses_[part.index].writer;
      home.channels_last = part.channels_last;
      if (writer == kNowhere || placed[part.index] != 0 || home.count() == 0 ||
          !fits(home, program_.step(writer).writes) || !readers_accept(part, home)) {
        return;
      }
      placed[part.index] = 1;
      if (!(home == tensor(&part))) shapes_.changed[part.index] = 1;
      shapes_.tensors[part.index] = home;
    });
  }
  for (size_t i = 0; i < placed.size(); ++i) shapes_.changed[i] |= placed[i] ^ placed_[i];
  placed_ = std::move(placed);
}

void Plan::find_overwritable(size_t position) {
  const Step& step = program_.step(position);
  const std::vector<Value*>& inputs = step.operation.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!step.may_overwrite(i) || !program_.reads(position, i)) continue;
    Tensor moved = tensor(step.operation.outputs[0]);
    moved.storage = tensor(inputs[i]).storage;
    bool is_safe = true;
    for (size_t j = 0; j < inputs.size(); ++j) {
      if (!program_.reads(position, j) || tensor(inputs[j]).storage != moved.storage) continue;
      is_safe &= step.may_overwrite(j) && coincide(tensor(inputs[j]), moved) &&
                 size_of(inputs[j]->type()) == size_of(moved.type);
    }
    if (is_safe) states_[position].overwritable.push_back(moved.storage);
  }
}

// The steps that are planned as one count as one moment: the position of the first.
void Plan::find_lifetimes() {
  for (Use& use : uses_) use.first_write = use.last_use = kNowhere;
  for (size_t moment = 0; moment < states_.size(); moment += states_[moment].span) {
    if (!is_active(moment)) continue;
    for (size_t position = moment; position < moment + states_[moment].span; ++position) {
      const Operation& current = operation(position);
      for (size_t i = 0; i < current.inputs.size(); ++i) {
        if (program_.reads(position, i)) uses_[tensor(current.inputs[i]).storage].last_use = moment;
      }
      for (const Value* output : current.outputs) {
        if (output == nullptr || states_[position].discards_output) continue;
        const size_t storage = tensor(output).storage;
        const Value& owner = *program_.graph().values()[storage];
        if (owner.producer == nullptr) continue;  // A view of an input or a constant.
        uses_[storage].first_write = std::min(uses_[storage].first_write, moment);
        uses_[storage].last_use = moment;
      }
    }
  }
}

void Plan::lay_out_arena() {
  find_lifetimes();
  size_t scratch = 0;
  workspace_size_ = 0;
  running_.clear();
  for (size_t position = 0; position < states_.size(); ++position) {
    const State& state = states_[position];
    workspace_size_ = std::max(workspace_size_, whole_lines(state.workspace));
    scratch = std::max(scratch, state.scratch);
    if (state.tasks.empty()) continue;
    running_.push_back({position, state.tasks.data(), state.tasks.size(),
                        state.clones_used != 0 ? state.clones[0].copy.get() : nullptr});
  }
  const size_t reserved = workspace_size_ + scratch;
  const auto old_offsets = std::exchange(offsets_, {{scratch_storage(), workspace_size_}});

  Arena arena;
  std::vector<Arena::Range> ranges(uses_.size());  // Empty unless that storage holds its block now.
  const auto is_held = [&](size_t storage) { return ranges[storage].end != 0; };
  const auto for_each_storage = [&](size_t moment, bool with_inputs, auto visit) {
    for (size_t position = moment; position < moment + states_[moment].span; ++position) {
      for (const auto* list : {&operation(position).outputs, &operation(position).inputs}) {
        for (const Value* value : *list) {
          if (value != nullptr) visit(tensor(value).storage);
        }
        if (!with_inputs) break;
      }
    }
  };
  for (size_t moment = 0; moment < states_.size(); moment += states_[moment].span) {
    if (!is_active(moment)) continue;
    for_each_storage(moment, false, [&](size_t storage) {
      const Value* owner = program_.graph().values()[storage];
      if (uses_[storage].first_write != moment || owner->escapes || is_held(storage)) return;
      for (const size_t dying : states_[moment].overwritable) {
        if (owner != operation(moment).outputs[0] || uses_[dying].last_use != moment) continue;
        if (!is_held(storage)) std::swap(ranges[storage], ranges[dying]);
      }
      if (!is_held(storage)) ranges[storage] = arena.take(tensor(owner).bytes());
      offsets_.emplace_back(storage, reserved + ranges[storage].start);
    });
    for_each_storage(moment, true, [&](size_t storage) {
      if (uses_[storage].last_use != moment || !is_held(storage)) return;
      arena.give_back(std::exchange(ranges[storage], {}));
    });
  }
  arena_size_ = reserved + arena.size();
  if (offsets_ != old_offsets) arena_.reset();
}

bool Plan::would_spoil(const Value* input, const Value* output, bool same_start) const {
  const size_t read = uses_[input->index].last_use;
  const size_t written = uses_[output->index].first_write;
  if (read == kNowhere || written == kNowhere || read < written) return false;
  const auto& pairs = states_[read].shareable;
  return read > written || !same_start ||
         std::count(pairs.begin(), pairs.end(), std::pair(input->index, output->index)) == 0;
}

}  // namespace quoin::graph
