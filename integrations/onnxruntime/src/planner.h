// What a step sees of a plan while it infers, plans and runs. Tensors are named by their position
// in the step's `inputs`, `outputs` or `parameters`.
#ifndef QUOIN_ORT_PLANNER_H
#define QUOIN_ORT_PLANNER_H

#include <functional>

#include "error.h"
#include "tensor.h"

namespace quoin_ort {

class Plan;
class Step;

// One run: the addresses of its tensors, its workspace and the host's threads.
struct Frame {
  template <typename T = void>
  T* data(const Tensor& tensor) const {
    char* block = blocks[tensor.storage];
    if (tensor.offset != 0) block += tensor.offset * static_cast<int64_t>(size_of(tensor.type));
    return reinterpret_cast<T*>(block);
  }

  // Gives `buffers` the workspace, then sets `op` up and runs it.
  template <typename Setup, typename Buffers>
  void execute(quoin_operator* op, Setup setup, Buffers buffers) const {
    buffers.workspace = workspace;
    buffers.workspace_size = workspace_size;
    call(setup, op, &buffers);
    call(quoin_run, op, executor);
  }

  char* const* blocks;
  void* workspace;
  size_t workspace_size;
  const quoin_executor* executor;
};

// A task may keep references to its step and to the tensors of Planner::input and Planner::output.
// Anything else it must capture by value.
using Task = std::function<void(const Frame&)>;

class Shapes {
 public:
  Shapes(Plan& plan, size_t position) : plan_(plan), position_(position) {}

  const Dims& dims(size_t input) const;

  // A parameter's shape and elements.
  const Dims& parameter_dims(size_t parameter) const;
  Dims integers(size_t parameter) const;
  std::vector<double> reals(size_t parameter) const;

  // Infer must call this for each output that is not null.
  void set_output(size_t output, const Dims& dims);
  // For a Role::kShape step, which computes its output while it infers.
  void set_elements(size_t output, std::vector<char> bytes);

  // Asks that an input be produced inside output 0, at `starts`. The step must still plan that
  // copy, which then costs nothing if the wish was granted.
  void place(size_t input, Dims starts);

 protected:
  Plan& plan_;
  size_t position_;
};

class Planner : public Shapes {
 public:
  Planner(Plan& plan, size_t position);

  // A planner that sees the tensors of an earlier step, but adds its tasks to this one's.
  Planner at(const Step& step) const;

  const Tensor& input(size_t index) const;
  const Tensor& output(size_t index) const;
  // A dense tensor that lasts while this step's tasks run.
  Tensor scratch(quoin_type type, const Dims& dims, bool channels_last = false);

  // Tasks run in the order in which they were added.
  void add(Task task);

  // Reshapes this plan's own clone of `op`, for Frame::execute.
  template <typename Reshape, typename Sizes>
  quoin_operator* reshape(const quoin_operator* op, Reshape function, Sizes sizes) {
    quoin_operator* copy = clone(op);
    sizes.max_threads = max_threads();
    quoin_plan result;
    call(function, copy, &sizes, &result);
    need_workspace(result.workspace_size);
    return copy;
  }

  // The usual task: one operator, set up with the struct that `buffers(frame)` returns.
  template <typename Reshape, typename Sizes, typename Setup, typename Buffers>
  void launch(const quoin_operator* op, Reshape reshape_function, const Sizes& sizes, Setup setup,
              Buffers buffers) {
    quoin_operator* copy = reshape(op, reshape_function, sizes);
    add([copy, setup, buffers](const Frame& frame) { frame.execute(copy, setup, buffers(frame)); });
  }

  // Copies between tensors of one type and shape, with any strides, unless they coincide.
  void copy(const Tensor& from, const Tensor& to);
  // Makes an output equal to `view`, a view of an input. If its readers can take those strides, the
  // output becomes that view and nothing is copied.
  void forward(const Tensor& view, size_t output);
  // The same for a view with the output's elements, in order, but another shape.
  void forward_reshaped(const Tensor& view, size_t output);

  // Writes what Shapes::set_elements gave, if a run needs it.
  void store_elements(size_t output);

  // Calls `plan_lane` for each of `count` lanes. The tasks of a lane run on one thread, in order,
  // and the lanes side by side.
  void plan_lanes(size_t count, const std::function<void(Planner&, size_t)>& plan_lane);

  size_t max_threads() const { return max_threads_; }

 private:
  quoin_operator* clone(const quoin_operator* op);
  void need_workspace(size_t bytes);

  size_t owner_;  // The position of the step whose tasks these are.
  size_t max_threads_;
};

}  // namespace quoin_ort
#endif
