// What a step sees of a plan. Tensors are named by their position among the operation's inputs or
// outputs.
#pragma once

#include "graph/plan/task.h"

namespace quoin::graph {

class Plan;

class Planner {
 public:
  // An operator of the program's, to be cloned.
  struct Original {
    Original(const quoin_operator* op) : pointer(op) {}
    Original(const Operator& op) : pointer(op.get()) {}
    const quoin_operator* pointer;
  };

  Planner(Plan& plan, size_t position);

  const Shapes& shapes() const;
  size_t max_threads() const { return max_threads_; }
  // A planner for a later step of the same group, which adds its tasks to this one's.
  Planner member(size_t distance) const;
  const Step& step() const;

  // As it lies. Absent if the operation lacks it.
  Tensor input(size_t index) const;
  // With the shape that the operation gives it before Operation::least_rank.
  Tensor output(size_t index = 0);
  // A dense tensor that lasts while this step's tasks run.
  Tensor scratch(quoin_type type, const Dims& dims, bool channels_last = false);
  // `tensor` if it lies as asked, and otherwise a copy that does.
  Tensor fitted(Tensor tensor, Strides strides, bool channels_last = false);
  // The same for a tensor to write. A copy is written back after the step's other tasks.
  Tensor staged(Tensor tensor, Strides strides, bool channels_last = false);
  // Says that no task touches output 0, which then takes no memory.
  void discard_output();
  // Says that the tasks cope if the caller gives this input and output of the graph one buffer.
  void allow_sharing(const Tensor& input, const Tensor& output);

  // Tasks run in the order in which they were added.
  void add(Task::Body body, Repeat repeat = Repeat::kEachRun);
  void add_run(quoin_operator* op);

  // Reshapes this plan's own clone of `op`.
  template <typename Reshape, typename Sizes>
  quoin_operator* reshape(Original op, Reshape function, Sizes sizes) {
    quoin_operator* copy = clone(op.pointer);
    sizes.max_threads = max_threads_;
    quoin_plan result;
    call(function, copy, &sizes, &result);
    need_workspace(result.workspace_size);
    return copy;
  }

  // The usual tasks: set up and run one operator, whose buffers `fill(frame, buffers)` completes.
  template <typename Reshape, typename Sizes, typename Buffers, typename Fill>
  void launch(Original op, Reshape reshape_function, const Sizes& sizes,
              quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*), Repeat repeat,
              Fill fill) {
    quoin_operator* copy = reshape(op, reshape_function, sizes);
    const auto set_up = [copy, setup, fill](const Frame& frame) {
      Buffers buffers = {};
      buffers.struct_size = sizeof buffers;
      fill(frame, buffers);
      frame.set_up(copy, setup, buffers);
    };
    add(set_up, repeat);
    add_run(copy);
  }

  // The same for an operator whose only buffers are an input and an output.
  template <typename Reshape, typename Sizes, typename Setup>
  void launch(Original op, Reshape reshape_function, const Sizes& sizes, Setup setup,
              const Tensor& from, const Tensor& to) {
    launch(op, reshape_function, sizes, setup, Repeat::kIfMoved,
           [from = from.origin(), to = to.origin()](const Frame& frame, auto& buffers) {
             buffers.input = frame.data(from);
             buffers.output = frame.data(to);
           });
  }

  // Copies between tensors of one type and shape, with any strides, unless they coincide.
  void copy(const Tensor& from, const Tensor& to);
  // The same through `op`, a copy operator that may change the scale of codes.
  void copy(const Operator& op, const Tensor& from, const Tensor& to);
  // Makes an output equal to `view`, a view of an input with as many elements. If its readers can
  // take those strides, the output becomes that view and nothing is copied.
  void forward(const Tensor& view, size_t output = 0);

  // Returns the tasks that `body` adds, for the caller to run as it sees fit.
  Tasks collect(const std::function<void()>& body);
  // Calls `plan_lane` for each of `count` lanes. The tasks of a lane run on one thread, in order,
  // and the lanes side by side.
  void plan_lanes(size_t count, const std::function<void(Planner&, size_t)>& plan_lane);

  // Adds the copies that `staged` has put off.
  void finish();

 private:
  void copy_through(const quoin_operator* op, const Tensor& from, const Tensor& to);
  void copy_reshaped(const Tensor& from, const Tensor& to);
  quoin_operator* clone(const quoin_operator* op);
  void need_workspace(size_t bytes);

  Plan* plan_;
  size_t position_;
  size_t owner_;  // The position of the step whose tasks these are.
  size_t max_threads_;
};

// Merges the axes of `count` views of one shape, at most 4. Calls `visit` with parts of them that
// have at most six axes, as Quoin's operators need.
void for_each_slab(const Tensor* views, size_t count,
                   const std::function<void(const Tensor*)>& visit);

// A tensor as operators take it. An axis of size 1 gets the default stride.
void describe(const Tensor& tensor, quoin_shape& shape, size_t* strides);
void describe_strides(const Tensor& tensor, size_t* strides);
// Cuts each of the first `axes` axes to one entry if it only repeats that entry.
Tensor without_repeats(Tensor tensor, size_t axes = SIZE_MAX);

}  // namespace quoin::graph
