// Values and operations, and the edits that passes make. Each edit takes constant time.
#pragma once

#include <deque>

#include "graph/ir/operation.h"

namespace quoin::graph {

class Graph {
 public:
  explicit Graph(const quoin_context& its_context) : context(its_context) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // A copy that no operation reads or writes.
  Value* copy_value(const Value& value);
  // A value that only a run knows, with the shape of `like`.
  Value* add_value(const Value& like, const Encoding& encoding);
  // A constant of that shape, whose elements the caller then writes to `own_data`.
  Value* add_constant(const Value& like, const Encoding& encoding);

  // A new value takes the place of `output` among the graph's outputs. It is for the caller to
  // write.
  Value* replace_output(Value* output, const Encoding& encoding);

  // Adds `operation` before `next`, or at the end, and makes it the producer of its outputs.
  Operation& insert(Operation operation, const Operation* next = nullptr);
  // A QUOIN_OP_CONVERT, on behalf of `beside`.
  Operation& insert_conversion(Value* from, Value* to, const Operation& beside,
                               const Operation* next);
  const Operation* after(const Operation& operation) const;
  void move_before(Operation& operation, const Operation* next);
  void remove(Operation& operation);
  // Removes `gone`, for which `heir` stands from now on.
  void retire(Operation& gone, Operation& heir);
  // The same for the sole reader of an output, whose own output `heir` then writes.
  void absorb(Operation& heir, Operation& reader, size_t output = 0);
  static void set_input(Operation& operation, size_t i, Value* value);

  // Removes what no output depends on, counts the uses, and numbers the rest.
  void refresh();

  // The operations of the moment, in an order in which they can run.
  std::vector<Operation*> operations();
  const std::list<Operation>& list() const { return operations_; }
  // By index.
  const std::vector<Value*>& values() const { return values_; }

  quoin_context context;
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;

 private:
  std::deque<Value> all_values_;
  std::vector<Value*> values_;
  std::list<Operation> operations_;
  std::list<Operation> removed_;  // Posts still point to some.
};

// One line for each operation.
std::string to_text(const Graph& graph);

}  // namespace quoin::graph
