// A step is a piece of Quoin's work that stands for a group of ONNX nodes. Its life:
//
//   constructor  Matches the nodes and asks Quoin's support check; throws to leave them to the
//   host. create       Once, when layouts are settled. Makes the operators, which packs the
//   weights. infer        For each new set of input shapes. Gives the outputs' shapes. plan Follows
//   infer, when strides are settled. Lists the tasks of a run.
//
// Runs only call the tasks. Infer and plan may be called from several threads at once.
#ifndef QUOIN_ORT_STEP_H
#define QUOIN_ORT_STEP_H

#include <memory>

#include "graph.h"
#include "planner.h"

namespace quoin_ort {

class SharedWeights;
class Step;
struct Stage;

using StepPointer = std::unique_ptr<Step>;
using Steps = std::vector<StepPointer>;

// What the session asks of every step.
struct Settings {
  const quoin_context* context = nullptr;
  bool f32_winograd = true;
  SharedWeights* weights = nullptr;  // Set for create.
};

// Where a step wants axis 1 of its tensors. Transposing steps are inserted to make it so.
enum class Layouts {
  kOnnx,  // All tensors are in ONNX's order.
  kSame,  // The outputs and the inputs of output 0's rank agree. Other inputs are in ONNX's order.
  kLast,  // The same, and their channels come last.
  kAny,   // Input 0 and the outputs may each be either way, but channels last is faster. Other
          // inputs of output 0's rank follow that output.
  kFree,  // The step goes by strides alone, so its outputs are as their readers prefer.
};

// Why Quoin takes a step. A region without a kHeavy step is not worth leaving the host for.
enum class Role {
  kHeavy,  // Quoin is faster at it: a convolution, a product, attention.
  kLight,  // It keeps heavy steps together.
  kShape,  // It works on shapes, while planning.
};

using Operator = std::unique_ptr<quoin_operator, void (*)(quoin_operator*)>;

inline Operator no_operator() { return {nullptr, quoin_delete}; }

template <typename Create, typename Desc>
Operator create_operator(Create function, const Settings& settings, const Desc& desc) {
  quoin_operator* created = nullptr;
  call(function, settings.context, &desc, &created);
  return {created, quoin_delete};
}

class Step {
 public:
  explicit Step(const Node& node) : nodes{&node} {}
  virtual ~Step() = default;

  virtual void create(const Settings& /*settings*/) {}
  virtual void infer(Shapes& shapes) const = 0;
  virtual void plan(Planner& planner) const = 0;

  // These three come before layouts are chosen. A step may hand the end of its work to further
  // steps, and may take over that of a `next` step which alone reads its output.
  virtual Steps expand(Graph& /*graph*/) { return {}; }
  virtual bool absorb(const Step& /*next*/) { return false; }
  // What an elementwise step computes, for others to absorb.
  virtual const Stage* stage() const { return nullptr; }

  // For a step whose inputs differ in these respects.
  virtual Strides strides_of_input(size_t /*input*/) const { return reads; }
  virtual bool may_overwrite(size_t /*input*/) const { return in_place; }

  // The main one first. What they compute, `outputs` aside, no other node may read.
  Nodes nodes;
  // What a run reads and writes; packed weights are not among them. Entries may be null, and may be
  // replaced before create, so from then on a step must find its tensors by position.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  // Small tensors whose elements planning needs, such as a Reshape's shape. Each is null, or
  // is_known_early.
  std::vector<Value*> parameters;

  Role role = Role::kLight;
  // A convolution's multiply-adds for each element of its output, to weigh against the changes of
  // layout around it. Other steps leave it 0.
  size_t depth = 0;
  bool streams_weights = false;  // It usually has few rows, and so waits for memory.
  Layouts layouts = Layouts::kOnnx;
  // Create may still change these three.
  Strides reads = Strides::kDense;
  Strides writes = Strides::kDense;
  bool in_place = false;  // Output 0 may lie on an input of equal shape, strides and element size.
};

// Whether planning can have the elements of `value`, because no run of a step computes them.
inline bool is_known_early(const Value* value) {
  return value->constant || value->is_shape || value->type == kInt64 || value->producer == nullptr;
}

// All nodes are offered to one round's matchers before the next round starts.
enum class Round {
  kPattern,     // Groups of nodes that also have steps of their own, such as a spelt-out norm.
  kLayer,       // Convolutions and products, which absorb their neighbours.
  kNode,        // Single nodes, with the conversions around them.
  kConversion,  // The QuantizeLinear and DequantizeLinear that are left.
};

// A Matcher at namespace scope registers `match` for the nodes whose `op` is in `ops`. That returns
// null if the node is not its business, and throws to say why it cannot take it; either way other
// matchers get their turn. A step that includes a node which is already taken is dropped.
struct Matcher {
  using Match = StepPointer (*)(const Node& node, const Settings& settings);
  Matcher(Round its_round, std::initializer_list<const char*> its_ops, Match its_match) noexcept;

  static constexpr size_t kMaxOps = 32;
  static const Matcher* first;
  const Matcher* next;
  Round round;
  const char* ops[kMaxOps] = {};
  Match match;
};

// A Matcher::Match for a step whose constructor does all the matching.
template <typename SomeStep>
StepPointer construct(const Node& node, const Settings& settings) {
  return std::make_unique<SomeStep>(node, settings);
}

}  // namespace quoin_ort
#endif
