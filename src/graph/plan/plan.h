// A program made ready for one set of input shapes: which steps run, where their tensors lie, and
// their tasks. One run uses it at a time.
#pragma once

#include "graph/plan/planner.h"
#include "graph/plan/program.h"

namespace quoin::graph {

class Plan {
 public:
  Plan(const Program& program, size_t max_threads);

  bool suits(const quoin_tensor* inputs) const;
  // Plans again only the steps that the new inputs affect. After a throw the plan is useless.
  void update(const quoin_tensor* inputs);

  const Tensor& tensor(const Value* value) const { return shapes_.tensors[value->index]; }
  size_t arena_size() const { return arena_size_; }
  // Whether an input still has any elements that it was planned with.
  bool has_same_elements(const Value* input, const void* data) const;
  // Whether a run would write `output` before it is done with `input`, which shares its memory.
  bool would_spoil(const Value* input, const Value* output, bool same_start) const;

  // `arena` starts on a cache line. `inputs` replace those of `buffers`.
  void run(const void* const* inputs, const quoin_session_buffers& buffers, char* arena);

  bool is_active(size_t position) const { return states_[position].is_active; }
  // How many steps it runs: more than itself if it leads a group.
  size_t span(size_t position) const { return states_[position].span; }
  // What the operators of a step run, in words meant for people.
  std::string kernels(size_t position) const;

 private:
  friend class Planner;

  static constexpr size_t kNowhere = SIZE_MAX;

  struct Clone {
    const quoin_operator* original = nullptr;
    Operator copy;
  };

  struct State {
    bool is_active = false;
    bool discards_output = false;
    size_t added_axes = 0;  // By Operation::least_rank.
    size_t span = 1;        // Its tasks are those of this many steps.
    Tasks tasks;
    std::vector<Clone> clones;
    size_t clones_used = 0;
    size_t workspace = 0;
    size_t scratch = 0;
    std::vector<size_t> overwritable;                  // Storages that output 0 could take over.
    std::vector<std::pair<size_t, size_t>> shareable;  // Storages of an input and an output.
  };

  // How the active steps use a value, and the storage that has its index.
  struct Use {
    size_t writer = kNowhere;
    Strides strides = Strides::kAny;  // That all its readers can take.
    size_t first_write = kNowhere;
    size_t last_use = kNowhere;
  };

  // What a run needs of a step that has tasks. By then its State has left the caches.
  struct Running {
    size_t position;
    const Task* tasks;
    size_t count;
    const quoin_operator* op;  // The first that they run, or null.

    void prefetch() const;
  };

  bool differs(const Value* value, const quoin_tensor& input) const;
  bool any_changed(const std::vector<Value*>& values) const;
  bool readers_accept(const Value& value, const Tensor& tensor) const;
  Tensor own_tensor(const Value* value) const;
  const Operation& operation(size_t position) const { return program_.step(position).operation; }
  // A value's own storage has its index. One more holds the steps' scratch tensors.
  size_t scratch_storage() const { return uses_.size(); }

  void infer_shapes();
  void choose_steps();
  void place_inputs();
  void plan_steps(size_t first, size_t count);
  void find_overwritable(size_t position);
  void find_lifetimes();
  void lay_out_arena();

  const Program& program_;
  size_t max_threads_;
  bool is_fresh_ = true;

  // By value.
  Shapes shapes_;
  std::vector<Use> uses_;
  std::vector<uint8_t> placed_;

  std::vector<State> states_;
  std::vector<std::pair<Tensor, Tensor>> stagings_;  // Of the step being planned.
  std::vector<Running> running_;
  std::vector<std::pair<size_t, size_t>> offsets_;  // A storage, and its start in the arena.
  size_t workspace_size_ = 0;                       // The workspace starts the arena.
  size_t arena_size_ = 0;

  // As in Frame.
  std::vector<char*> blocks_;
  std::vector<uint8_t> is_callers_;
  uint64_t layout_ = 0;
  std::optional<char*> arena_;  // Where `blocks_` has it, unless they are out of date.
};

}  // namespace quoin::graph
