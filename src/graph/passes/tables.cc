// Elementwise operations from one tensor of 8-bit codes to another become a table.
//
// Conditions: their other operands are constants of one element, and nothing else reads what lies
// between. The table holds what those very operations give for each code, so it is exact.
#include <map>
#include <numeric>

#include "graph/passes/matching.h"

namespace quoin::graph {
namespace {

constexpr size_t kMostOperations = 48;

struct Formula {
  Value* input = nullptr;
  std::vector<Operation*> operations;  // From the last one back.
  size_t least_rank = 0;
};

// Grows the formula backwards, the latest operation first. Whenever it reads just one tensor of
// codes, that is a start.
Formula longest_formula(Operation& last) {
  struct Edge {
    Value* value;
    size_t uses;
  };
  std::map<size_t, Edge> edges;  // By index, which follows the order of the producers.
  Formula formula;
  Formula longest;
  for (Operation* next = &last; next != nullptr && next->is_elementwise();) {
    for (Value* input : next->inputs) {
      if (input->grid != nullptr || (input->is_constant() && input->count() != 1)) return longest;
      if (input->is_constant()) {
        formula.least_rank = std::max(formula.least_rank, input->dims.size());
      } else {
        ++edges.try_emplace(input->index, Edge{input, 0}).first->second.uses;
      }
    }
    formula.operations.push_back(next);
    if (edges.empty() || formula.operations.size() > kMostOperations) break;
    const Edge latest = edges.rbegin()->second;
    if (edges.size() == 1 && latest.value->is_uniform_codes()) {
      formula.input = latest.value;
      longest = formula;
    }
    edges.erase(latest.value->index);
    next = private_producer(latest.value, latest.uses);
  }
  return longest;
}

std::vector<uint8_t> tabulate(Graph& graph, const Formula& formula, Settings settings) {
  uint8_t codes[256];
  std::iota(codes, codes + 256, formula.input->type() == QUOIN_TYPE_S8 ? 128 : 0);
  Value all;
  all.encoding = formula.input->encoding;
  all.has_rank = true;
  all.dims = {256};
  all.data = codes;
  // The last bits of curves differ among levels, and a table's codes must not.
  quoin_context context = *settings.context;
  context.max_level = "scalar";
  settings.context = &context;
  const Value* results = evaluate(graph, {formula.operations.rbegin(), formula.operations.rend()},
                                  settings, formula.input, &all)[0];
  const auto* bytes = static_cast<const uint8_t*>(results->data);
  if (results->type() == all.type() && std::equal(codes, codes + 256, bytes)) return {};
  return {bytes, bytes + 256};
}

}  // namespace

void make_tables(Graph& graph, const Settings& settings) {
  for_each_operation_backwards(graph, [&](Operation& last) {
    if (!last.is_elementwise() || !last.outputs[0]->is_uniform_codes()) return;
    const Formula formula = longest_formula(last);
    if (formula.input == nullptr ||
        (formula.operations.size() == 1 && last.kind == QUOIN_OP_REINTERPRET))
      return;
    on_behalf_of(last, [&] { last.table = tabulate(graph, formula, settings); });
    for (Operation* operation : formula.operations) {
      if (operation == &last) continue;
      if (operation->kind != QUOIN_OP_CONVERT && last.kind == QUOIN_OP_CONVERT) {
        std::swap(operation->origins, last.origins);  // A step is named after what it computes.
        last.name = operation->name;
      }
      graph.retire(*operation, last);
    }
    // If each code stays, there is nothing to compute.
    last.kind = last.table.empty() ? QUOIN_OP_REINTERPRET : QUOIN_OP_FUNCTION;
    last.as.function = {QUOIN_FUNCTION_TABLE, 1, 0};
    last.clamp = {};
    last.least_rank = formula.least_rank;
    last.inputs = {formula.input};
    formula.input->reader = &last;
  });
}

}  // namespace quoin::graph
