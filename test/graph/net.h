// Writes graphs for tests, through the public API.
#ifndef QUOIN_TEST_GRAPH_NET_H_
#define QUOIN_TEST_GRAPH_NET_H_

#include <quoin/graph.h>

#include <deque>
#include <memory>

#include "support/test.h"

namespace quoin_test {

using Id = quoin_value;
using Ids = std::vector<Id>;
using Sizes = std::vector<int64_t>;
using Attributes = decltype(quoin_operation::as);

constexpr int64_t kOpen = QUOIN_OPEN;

struct Coding {
  quoin_type type = kF32;
  quoin_quantization quantization = {0, 1};
};

// The elements are as stored: codes, not the reals that they stand for.
struct Array {
  Sizes sizes;
  Values elements;
};

size_t count_of(const Sizes& sizes);
// Multiples of a quarter from -2 to 2, whose sums and products f32 holds exactly.
Array quarters(const Sizes& sizes);

// A call that fails here fails the test.
class Net {
 public:
  explicit Net(const quoin_context* given = context());

  quoin_graph* graph() const { return graph_.get(); }
  quoin_type type_of(Id id) const { return types_.at(id - 1); }
  const Ids& inputs() const { return inputs_; }

  Id add(const quoin_value_desc& desc);
  Id value(const Coding& coding = {});
  Id input(const Sizes& sizes, const Coding& coding = {});
  Id constant(const Array& array, const Coding& coding = {}, uint64_t identity = 0);
  Id number(double real) { return constant({{}, {real}}); }
  Id list(const Values& items) {
    return constant({{static_cast<int64_t>(items.size())}, items}, {kS32});
  }

  void emit(quoin_op kind, const Ids& operands, const Ids& results, const Attributes& as = {});
  // These return the one result.
  Id op(quoin_op kind, const Ids& operands, const Attributes& as = {}, const Coding& result = {});
  Id binary(quoin_binary_operation operation, Id a, Id b, const Coding& result = {});
  Id plus(Id a, Id b) { return binary(QUOIN_BINARY_ADD, a, b); }
  Id times(Id a, Id b) { return binary(QUOIN_BINARY_MULTIPLY, a, b); }
  Id function(quoin_function function, Id x, const Coding& result = {});
  Id clamp(Id x, float min, float max);
  Id convert(Id x, const Coding& to = {}) { return op(QUOIN_OP_CONVERT, {x}, {}, to); }
  Id reshape(Id x, const Values& sizes);  // A 0 copies the input's size.
  Id mean(Id x, const Values& axes);
  Id softmax(Id x, int32_t axis = -1);
  // The weights are [out, in / groups, height, width], and the output is as large as the input.
  Id convolve(Id x, Id weights, quoin_layout layout, uint32_t groups = 1, uint32_t stride = 1);
  // As exporters write it, over the last axis.
  Id spelt_norm(Id x, bool centres, double epsilon = 1e-3);

 private:
  std::unique_ptr<quoin_graph, void (*)(quoin_graph*)> graph_{nullptr, quoin_graph_delete};
  std::deque<Buffer> constants_;
  std::vector<quoin_type> types_;
  Ids inputs_;
};

quoin_operation operation_of(quoin_op kind, const Ids& operands, const Ids& results);

}  // namespace quoin_test

#endif  // QUOIN_TEST_GRAPH_NET_H_
