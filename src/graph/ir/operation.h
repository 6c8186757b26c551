// An operation of the graph: the caller's description, and what the passes have added to it.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "graph/ir/value.h"

namespace quoin::graph {

// Attention that was found spelt out. Only the pass of that name makes it.
inline constexpr quoin_op kSpeltAttention = QUOIN_OP_UNPOOL + 1;

// The positions of operands. graph_operations.h describes them.
enum LayerInput { kInput, kWeights, kBias, kZeroPoint, kScale, kOutputSize, kLayerInputs };
enum NormInput { kNormScale = 1, kNormBias, kResidual, kInputBias };
enum SpeltWitness { kScores, kFullKey, kFullValue };  // The inputs of the softmax and the products.
enum SpeltInput { kQuery, kKey, kValue, kCondition, kMask, kPastKey, kPastValue, kFirstFactor };

// What is the same for all operations of a kind.
struct Kind {
  static constexpr uint8_t kAny = UINT8_MAX;

  const char* name;
  uint8_t least_inputs;
  uint8_t most_inputs;
  uint8_t most_outputs;
  uint16_t lists;  // Bit i is set if input i decides shapes.
};

const Kind& kind_of(quoin_op kind);

// An elementwise operation that a layer applies to its own result.
struct Post {
  const Operation* stage;  // It has left the graph, and its values only give their encodings.
  bool previous_is_a;      // Which operands are the result so far. The other is `input`.
  bool previous_is_b;
  size_t input;  // Among the layer's inputs, or 0.
};

// How spelt-out attention gets its keys or values from the input that it has for them.
struct Route {
  const Operation* repeat = nullptr;    // The QUOIN_OP_EXPAND that repeats each head.
  std::vector<const Operation*> views;  // The reshapes and transposes that follow, in order.
};

struct Spelling {
  float scale = 1;
  float softcap = 0;
  float fill = 0;
  bool fills_where_true = false;
  bool zeroes_nans = false;
  bool key_is_transposed = false;  // The first product swaps its last two axes.
  std::vector<bool> divides;       // For each factor that only planning knows.
  bool has_routes = false;  // Otherwise the key and the value are the products' own operands.
  Route routes[2];
};

struct Operation {
  quoin_op kind = QUOIN_OP_HOST;
  decltype(quoin_operation::as) as = {};
  Clamp clamp;
  std::string name;
  std::vector<size_t> origins;  // The caller's operations that it stands for, the main one first.
  uint32_t node = 0;
  uint32_t colour = 0;
  // As many as the kind can have, and null where they are absent.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;

  // Output 0 gets leading axes of size 1 up to this rank. So a constant of shape [1, 1, 1] can be
  // folded away whatever the rank of its partner turns out to be.
  size_t least_rank = 0;
  std::vector<uint8_t> table;  // For QUOIN_FUNCTION_TABLE.
  std::vector<Post> posts;
  const Value* own_result = nullptr;  // With posts: has the encoding of what the first one reads.
  // This many operations from here on may be planned as one: bands, or products of one input.
  size_t group_size = 1;
  bool has_many_rows = false;  // A guess, for a product.

  // A shortcut makes values that plain operations before it make too. A plan takes it if the shapes
  // meet its conditions, and otherwise takes those. So a rewrite need not guess at shapes.
  bool is_shortcut = false;
  std::vector<const Value*> witnesses;  // Inner values whose shapes the conditions are about.
  std::shared_ptr<const Spelling> spelling;
  bool is_frozen = false;  // Passes leave it alone: a shortcut stands for it, or it is early.
  bool is_early = false;   // Planning computes it; see early.h.

  bool is_removed = false;
  size_t position = 0;  // Since Graph::refresh.
  std::list<Operation>::iterator place;

  bool is_layer() const { return kind == QUOIN_OP_CONVOLUTION || kind == QUOIN_OP_PRODUCT; }
  bool is_binary(quoin_binary_operation operation) const {
    return kind == QUOIN_OP_BINARY && as.binary == operation;
  }
  bool is_function(quoin_function function) const {
    return kind == QUOIN_OP_FUNCTION && as.function.function == function;
  }
  // Each output element is a copy of an input element.
  bool is_move() const { return kind >= QUOIN_OP_RESHAPE && kind <= QUOIN_OP_BLOCKS; }
  // Each output element depends on one element of each input.
  bool is_elementwise() const;
  // Of a move, a pool, a reduction or a resize: how many inputs are of the outputs' sort.
  size_t data_inputs() const { return kind == QUOIN_OP_CONCAT ? inputs.size() : 1; }
  // Whether input `i` decides shapes, so that planning needs its elements and runs do not.
  bool is_list(size_t i) const;
  // The encoding that a layer rounds its sums to.
  const Value& result() const { return posts.empty() ? *outputs[0] : *own_result; }

  // The caller's name for it, or else such as "operation 3 (convolution)".
  std::string describe() const;
};

}  // namespace quoin::graph
