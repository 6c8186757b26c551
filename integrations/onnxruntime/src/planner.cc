#include "planner.h"

#include <algorithm>

#include "arena.h"
#include "plan.h"

namespace quoin_ort {
namespace {

// Empty axes count as 1, so that no stride can overflow either.
size_t checked_bytes(quoin_type type, const Dims& dims) {
  size_t bytes = size_of(type);
  for (const int64_t size : dims) {
    require(size >= 0, "a size is negative");
    require(static_cast<uint64_t>(size) <= PTRDIFF_MAX / 2 / bytes, "a tensor is too large");
    bytes *= static_cast<size_t>(std::max<int64_t>(size, 1));
  }
  return product(dims) * size_of(type);
}

struct LaneRun {
  static void run_lane(void* data, size_t index) noexcept {
    LaneRun& run = *static_cast<LaneRun*>(data);
    char* workspace = static_cast<char*>(run.frame.workspace) + index * run.share;
    const Frame own = {run.frame.blocks, workspace, run.share, nullptr};
    try {
      for (const Task& task : run.lanes[index]) task(own);
    } catch (...) {
      run.failures[index] = std::current_exception();
    }
  }

  const std::vector<std::vector<Task>>& lanes;
  const Frame& frame;
  size_t share;  // Of the workspace.
  std::vector<std::exception_ptr> failures;
};

}  // namespace

const Dims& Shapes::dims(size_t input) const {
  return plan_.tensors_[plan_.step(position_).inputs[input]->index].dims;
}

const Dims& Shapes::parameter_dims(size_t parameter) const {
  return plan_.tensors_[plan_.step(position_).parameters[parameter]->index].dims;
}

Dims Shapes::integers(size_t parameter) const {
  const Value& value = *plan_.step(position_).parameters[parameter];
  const void* data = value.constant ? value.data : plan_.elements_[value.index].data();
  Dims result(product(parameter_dims(parameter)));
  for (size_t i = 0; i < result.size(); ++i) result[i] = integer_at(value.type, data, i);
  return result;
}

std::vector<double> Shapes::reals(size_t parameter) const {
  const Value& value = *plan_.step(position_).parameters[parameter];
  const void* data = value.constant ? value.data : plan_.elements_[value.index].data();
  std::vector<double> result(product(parameter_dims(parameter)));
  for (size_t i = 0; i < result.size(); ++i) result[i] = real_at(value.type, data, i);
  return result;
}

void Shapes::set_output(size_t output, const Dims& dims) {
  const Value& value = *plan_.step(position_).outputs[output];
  plan_.bytes_[value.index] = checked_bytes(value.type, dims);
  if (plan_.tensors_[value.index].dims == dims) return;
  plan_.tensors_[value.index].dims = dims;
  plan_.changed_[value.index] = true;
}

void Shapes::set_elements(size_t output, std::vector<char> bytes) {
  const size_t index = plan_.step(position_).outputs[output]->index;
  if (plan_.elements_[index] == bytes) return;
  plan_.elements_[index] = std::move(bytes);
  plan_.changed_[index] = true;
}

void Shapes::place(size_t input, Dims starts) {
  plan_.states_[position_].placements.push_back({input, std::move(starts)});
}

Planner::Planner(Plan& plan, size_t position)
    : Shapes(plan, position), owner_(position), max_threads_(plan.program_.max_threads()) {}

Planner Planner::at(const Step& step) const {
  Planner other = *this;
  other.position_ = plan_.program_.use_of(*step.outputs[0]).written_at;
  return other;
}

const Tensor& Planner::input(size_t index) const {
  return plan_.tensors_[plan_.step(position_).inputs[index]->index];
}

const Tensor& Planner::output(size_t index) const {
  return plan_.tensors_[plan_.step(position_).outputs[index]->index];
}

Tensor Planner::scratch(quoin_type type, const Dims& dims, bool channels_last) {
  size_t& used = plan_.states_[owner_].scratch;
  const auto offset = static_cast<int64_t>(used / size_of(type));
  used += align_in_arena(checked_bytes(type, dims));
  require(used <= PTRDIFF_MAX / 2, "the tensors are too large");
  return {type,  channels_last, dims, dense_strides(dims, channels_last), plan_.scratch_storage(),
          offset};
}

void Planner::add(Task task) { plan_.states_[owner_].tasks.push_back(std::move(task)); }

void Planner::forward(const Tensor& view, size_t output_index) {
  const Value& value = *plan_.step(position_).outputs[output_index];
  require(view.dims == output(output_index).dims, "a view does not have its output's shape");
  Tensor alias = view;
  alias.type = value.type;
  alias.channels_last = value.channels_last;
  if (alias.count() != 0 && !plan_.placed_[value.index] && plan_.readers_accept(value, alias)) {
    plan_.assign(value, std::move(alias));
  } else {
    copy(alias, output(output_index));
  }
}

void Planner::forward_reshaped(const Tensor& view, size_t output_index) {
  const Tensor& result = output(output_index);
  require(view.count() == result.count(), "the new shape has another number of elements");
  if (const std::optional<Tensor> alias = reshaped(view, result.dims)) {
    forward(*alias, output_index);
  } else if (const std::optional<Tensor> target = reshaped(result, view.dims)) {
    copy(view, *target);
  } else {
    Tensor between = scratch(view.type, view.dims);
    copy(view, between);
    between.dims = result.dims;
    between.strides = dense_strides(result.dims, false);
    copy(between, result);
  }
}

void Planner::store_elements(size_t output_index) {
  const Value& value = *plan_.step(position_).outputs[output_index];
  if (!value.escapes && plan_.program_.use_of(value).readers.empty()) return;
  add([&bytes = plan_.elements_[value.index], &tensor = output(output_index)](const Frame& frame) {
    std::copy(bytes.begin(), bytes.end(), frame.data<char>(tensor));
  });
}

void Planner::plan_lanes(size_t count, const std::function<void(Planner&, size_t)>& plan_lane) {
  if (count == 1) return plan_lane(*this, 0);
  Plan::StepState& state = plan_.states_[owner_];
  Planner single = *this;
  single.max_threads_ = 1;
  std::vector<std::vector<Task>> lanes(count);
  for (size_t i = 0; i < count; ++i) {
    std::swap(state.tasks, lanes[i]);
    plan_lane(single, i);
    std::swap(state.tasks, lanes[i]);
  }
  const size_t share = align_in_arena(state.workspace);
  need_workspace(share * count);
  add([lanes = std::move(lanes), share](const Frame& frame) {
    LaneRun run = {lanes, frame, share, std::vector<std::exception_ptr>(lanes.size())};
    frame.executor->parallel_for(frame.executor->executor_data, LaneRun::run_lane, &run,
                                 lanes.size());
    for (const std::exception_ptr& failure : run.failures) {
      if (failure) std::rethrow_exception(failure);
    }
  });
}

quoin_operator* Planner::clone(const quoin_operator* op) {
  Plan::StepState& state = plan_.states_[owner_];
  if (state.clones_used == state.clones.size()) state.clones.push_back({nullptr, no_operator()});
  Plan::Clone& slot = state.clones[state.clones_used++];
  if (slot.original != op) {
    quoin_operator* copy = nullptr;
    call(quoin_clone, op, &copy);
    slot = {op, Operator(copy, quoin_delete)};
  }
  return slot.copy.get();
}

void Planner::need_workspace(size_t bytes) {
  size_t& workspace = plan_.states_[owner_].workspace;
  workspace = std::max(workspace, bytes);
}

}  // namespace quoin_ort
