#include "graph/plan/planner.h"

#include <exception>
#include <utility>

#include "graph/plan/arena.h"
#include "graph/plan/plan.h"

namespace quoin::graph {
namespace {

struct Lanes {
  void operator()(const Frame& given) {
    frame = &given;
    given.parallel_for(run_lane, this, tasks.size());
    std::exception_ptr first;
    for (std::exception_ptr& failure : failures) {
      if (failure) first = std::exchange(failure, nullptr);
    }
    if (first) std::rethrow_exception(first);
  }

  static void run_lane(void* data, size_t index) noexcept {
    Lanes& lanes = *static_cast<Lanes*>(data);
    Frame own = *lanes.frame;
    own.workspace = static_cast<char*>(own.workspace) + index * lanes.share;
    own.workspace_size = lanes.share;
    own.executor = nullptr;
    try {
      for (const Task& task : lanes.tasks[index]) task(own);
    } catch (...) {
      lanes.failures[index] = std::current_exception();
    }
  }

  std::vector<Tasks> tasks;
  std::vector<std::exception_ptr> failures;
  size_t share;  // Of the workspace.
  const Frame* frame;
};

}  // namespace

Planner::Planner(Plan& plan, size_t position)
    : plan_(&plan), position_(position), owner_(position), max_threads_(plan.max_threads_) {}

const Shapes& Planner::shapes() const { return plan_->shapes_; }

const Step& Planner::step() const { return plan_->program_.step(position_); }

Planner Planner::member(size_t distance) const {
  Planner other = *this;
  other.position_ = owner_ + distance;
  return other;
}

Tensor Planner::input(size_t index) const {
  const Value* value = step().operation.inputs[index];
  return value != nullptr ? shapes().tensors[value->index] : Tensor();
}

Tensor Planner::output(size_t index) {
  const Value* value = step().operation.outputs[index];
  if (value == nullptr) return {};
  const Tensor& tensor = shapes().tensors[value->index];
  Tensor natural = tensor;
  for (size_t i = 0; index == 0 && i < plan_->states_[position_].added_axes; ++i) {
    natural = entry_of(natural, 0);
  }
  return natural;
}

Tensor Planner::scratch(quoin_type type, const Dims& dims, bool channels_last) {
  size_t& used = plan_->states_[owner_].scratch;
  checked_count(dims);
  Tensor tensor = Tensor::dense(type, dims, channels_last, plan_->scratch_storage());
  tensor.offset = static_cast<int64_t>(used / size_of(type));
  used += whole_lines(tensor.bytes());
  support(used <= PTRDIFF_MAX / 4, "the tensors are too large");
  return tensor;
}

Tensor Planner::fitted(Tensor tensor, Strides strides, bool channels_last) {
  tensor.channels_last = channels_last;
  if (fits(tensor, strides)) return tensor;
  const Tensor copied = scratch(tensor.type, tensor.dims, channels_last);
  copy(tensor, copied);
  return copied;
}

Tensor Planner::staged(Tensor tensor, Strides strides, bool channels_last) {
  tensor.channels_last = channels_last;
  if (fits(tensor, strides)) return tensor;
  const Tensor stage = scratch(tensor.type, tensor.dims, channels_last);
  plan_->stagings_.emplace_back(stage, tensor);
  return stage;
}

void Planner::finish() {
  while (!plan_->stagings_.empty()) {
    const auto [stage, tensor] = plan_->stagings_.back();
    plan_->stagings_.pop_back();
    copy(stage, tensor);
  }
}

void Planner::discard_output() { plan_->states_[position_].discards_output = true; }

void Planner::allow_sharing(const Tensor& input, const Tensor& output) {
  Tensor moved = input;
  moved.storage = output.storage;
  if (coincide(moved, output)) {
    plan_->states_[owner_].shareable.emplace_back(input.storage, output.storage);
  }
}

void Planner::add(Task::Body body, Repeat repeat) {
  plan_->states_[owner_].tasks.emplace_back(std::move(body), repeat);
}

void Planner::add_run(quoin_operator* op) {
  add([op](const Frame& frame) { frame.run(op); });
}

void Planner::forward(const Tensor& view, size_t output) {
  const Value& value = *step().operation.outputs[output];
  const Tensor& own = shapes().tensors[value.index];
  if (own.count() == 0) return;
  std::optional<Tensor> alias = view.dims == own.dims ? view : reshaped(view, own.dims);
  if (!alias) return copy_reshaped(view, own);
  alias->channels_last = value.channels_last;
  if (plan_->placed_[value.index] != 0 || !plan_->readers_accept(value, *alias)) {
    return copy(*alias, own);
  }
  plan_->shapes_.tensors[value.index] = *alias;
}

void Planner::copy_reshaped(const Tensor& from, const Tensor& to) {
  if (const std::optional<Tensor> target = reshaped(to, from.dims)) return copy(from, *target);
  copy(*reshaped(fitted(from, Strides::kDense), to.dims), to);
}

Tasks Planner::collect(const std::function<void()>& body) {
  Tasks others;
  std::swap(plan_->states_[owner_].tasks, others);
  body();
  std::swap(plan_->states_[owner_].tasks, others);
  return others;
}

void Planner::plan_lanes(size_t count, const std::function<void(Planner&, size_t)>& plan_lane) {
  if (count == 1) return plan_lane(*this, 0);
  Planner single = *this;
  single.max_threads_ = 1;
  Lanes lanes = {{}, std::vector<std::exception_ptr>(count), 0, nullptr};
  for (size_t i = 0; i < count; ++i) lanes.tasks.push_back(collect([&] { plan_lane(single, i); }));
  lanes.share = whole_lines(plan_->states_[owner_].workspace);
  need_workspace(static_cast<size_t>(checked_count({narrow(lanes.share), narrow(count)})));
  add(std::move(lanes));
}

quoin_operator* Planner::clone(const quoin_operator* op) {
  Plan::State& state = plan_->states_[owner_];
  if (state.clones_used == state.clones.size()) state.clones.emplace_back();
  Plan::Clone& slot = state.clones[state.clones_used++];
  if (slot.original != op) slot = {op, clone_operator(op)};
  return slot.copy.get();
}

void Planner::need_workspace(size_t bytes) {
  support(bytes <= PTRDIFF_MAX / 8, "the tensors are too large");
  size_t& workspace = plan_->states_[owner_].workspace;
  workspace = std::max(workspace, bytes);
}

void describe(const Tensor& tensor, quoin_shape& shape, size_t* strides) {
  shape = to_shape(tensor.dims);
  describe_strides(tensor, strides);
}

void describe_strides(const Tensor& tensor, size_t* strides) {
  for (size_t axis = 0; axis < std::min<size_t>(tensor.rank(), QUOIN_MAX_RANK); ++axis) {
    const bool counts = tensor.dims[axis] > 1 && tensor.count() != 0;
    strides[axis] = counts ? static_cast<size_t>(tensor.strides[axis]) : 0;
  }
}

Tensor without_repeats(Tensor tensor, size_t axes) {
  for (size_t axis = 0; axis < std::min(axes, tensor.rank()); ++axis) {
    if (tensor.strides[axis] == 0) tensor.dims[axis] = std::min<int64_t>(tensor.dims[axis], 1);
  }
  return tensor;
}

}  // namespace quoin::graph
