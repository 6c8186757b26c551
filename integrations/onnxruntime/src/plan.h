// A program made ready for one set of input shapes: its tensors' places, and each step's tasks on
// its own clones of the operators. One run uses it at a time.
#ifndef QUOIN_ORT_PLAN_H
#define QUOIN_ORT_PLAN_H

#include "host.h"
#include "program.h"

namespace quoin_ort {

class Plan {
 public:
  explicit Plan(const Program& program);

  bool suits(const std::vector<HostTensor>& inputs) const;
  // Plans again only the steps that the new inputs affect. After a throw the plan is useless.
  void update(const std::vector<HostTensor>& inputs);
  // `seconds` is null, or gets each step's time.
  void run(const std::vector<HostTensor>& inputs, Host& host, double* seconds);

  const Tensor& tensor(const Value& value) const { return tensors_[value.index]; }
  // What the operators of a step run, in words meant for people.
  std::string kernels(size_t position) const;

 private:
  friend class Shapes;
  friend class Planner;

  struct Clone {
    const quoin_operator* original;
    Operator copy;
  };
  struct Placement {
    size_t input;
    Dims starts;
  };
  struct StepState {
    std::vector<Task> tasks;
    std::vector<Clone> clones;
    size_t clones_used = 0;
    std::vector<Placement> placements;
    std::vector<size_t> overwritable;  // The storages that output 0 could take over.
    size_t workspace = 0;
    size_t scratch = 0;
  };

  bool differs(const Value& value, const HostTensor& input) const;
  bool any_changed(const std::vector<Value*>& values) const;
  bool readers_accept(const Value& value, const Tensor& tensor) const;
  Tensor own_tensor(const Value& value) const;
  void assign(const Value& value, Tensor tensor);
  void infer_shapes();
  void place_inputs();
  void plan_step(size_t position);
  void find_overwritable(size_t position);
  void lay_out_arena();
  const Step& step(size_t position) const { return *program_.steps()[position]; }
  // A value's own storage has its index. One more holds the steps' scratch tensors.
  size_t scratch_storage() const { return tensors_.size(); }

  const Program& program_;
  bool fresh_ = true;
  // By value.
  std::vector<Tensor> tensors_;
  std::vector<std::vector<char>> elements_;  // Of parameters that are not constant.
  std::vector<size_t> bytes_;
  std::vector<bool> changed_;
  std::vector<bool> placed_;

  std::vector<StepState> states_;
  std::vector<std::pair<size_t, size_t>> arena_offsets_;  // A storage, and where it starts.
  size_t workspace_size_ = 0;                             // The workspace starts the arena.
  size_t arena_size_ = 0;
  std::vector<char*> blocks_;  // By storage.
};

}  // namespace quoin_ort
#endif
