// What the passes look for, and how they try a rewrite.
#pragma once

#include <optional>

#include "graph/passes/passes.h"

namespace quoin::graph {

// Calls `visit` for each operation that is still there and not frozen when its turn comes.
void for_each_operation(Graph& graph, const std::function<void(Operation&)>& visit);
void for_each_operation_backwards(Graph& graph, const std::function<void(Operation&)>& visit);

// Whether `value` may vanish, given that it is read `uses` times by operations that go with it.
bool is_private(const Value* value, size_t uses = 1);
// The operation that wrote such a value, or that alone reads it, unless that is frozen. Else null.
Operation* private_producer(const Value* value, size_t uses = 1);
Operation* sole_reader(const Value* value);

// For shortcuts, which keep their inner values, so that others may read their shapes. The same as
// the last two, for operations from F32 to F32 that have no clamp.
Operation* inner_producer(const Value* value, size_t uses = 1);
Operation* inner_reader(const Value* value);

// The input of a binary operation that is not `operand`.
Value* other_operand(const Operation& binary, const Value* operand);
// The real number in a constant that has one element.
std::optional<float> scalar_of(const Value* value);
// An F32 constant with the same real numbers.
Value* widened(Graph& graph, const Value& constant);
// Whether broadcasting a constant onto a layer's result keeps its sizes and treats all pixels
// alike.
bool varies_by_channel_only(const Value& constant, const Operation& layer);

// Gives `operation` the inputs and attributes of `candidate` if that has a step. It is for the
// caller to absorb the operations whose outputs the candidate has.
bool adopt(Operation& operation, const Operation& candidate, const Settings& settings);

// Adds a shortcut for `members`, the last of which makes its first output, and freezes them.
void add_shortcut(Graph& graph, Operation shortcut, const std::vector<Operation*>& members);

// Extends a norm's shortcut and `members` over a product with a constant, and then a sum with one.
void take_scale_and_bias(Operation& norm, std::vector<Operation*>& members,
                         const std::function<bool(const Value&)>& suits);

// Runs operations whose inputs are constant, with `stand_in` for `replaced` if that is not null.
// Returns a constant of `graph` for each output of the last.
std::vector<Value*> evaluate(Graph& graph, const std::vector<const Operation*>& operations,
                             const Settings& settings, const Value* replaced = nullptr,
                             const Value* stand_in = nullptr);

}  // namespace quoin::graph
