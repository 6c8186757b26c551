#include "graph/ir/operation.h"

#include <iterator>

namespace quoin::graph {
namespace {

constexpr uint8_t kAny = Kind::kAny;

// In the order of quoin_op.
constexpr Kind kKinds[] = {
    {"host", 0, kAny, kAny, 0},
    {"convolution", 2, kLayerInputs, 1, 1 << kOutputSize},
    {"product", 2, kLayerInputs, 1, 0},
    {"binary", 2, 2, 1, 0},
    {"function", 1, 1, 1, 0},
    {"convert", 1, 1, 1, 0},
    {"reinterpret", 1, 1, 1, 0},
    {"quantize dynamic", 1, 1, 3, 0},
    {"select", 3, 3, 1, 0},
    {"pool", 1, 1, 1, 0},
    {"reduce", 1, 2, 1, 0b10},
    {"resize", 1, 4, 1, 0b1110},
    {"reshape", 1, 2, 1, 0b10},
    {"transpose", 1, 2, 1, 0b10},
    {"slice", 3, 5, 1, 0b11110},
    {"split", 1, 2, kAny, 0b10},
    {"concat", 1, kAny, 1, 0},
    {"pad", 2, 4, 1, 0b1010},
    {"expand", 2, 2, 1, 0b10},
    {"gather", 2, 2, 1, 0},
    {"blocks", 1, 1, 1, 0},
    {"softmax", 1, 1, 1, 0},
    {"norm", 1, 5, 2, 0},
    {"group norm", 1, 3, 1, 0},
    {"rotary", 3, 4, 1, 0},
    {"attention", 1, QUOIN_ATTENTION_POSITIONS + 1, 3, 1 << QUOIN_ATTENTION_ROOM},
    {"shape", 1, 1, 1, 0},
    {"range", 3, 3, 1, 0b111},
    {"argmax pool", 1, 1, 2, 0},
    {"unpool", 2, 2, 1, 0},
    {"spelt attention", 3, kAny, 3, 0},
};
static_assert(std::size(kKinds) == kSpeltAttention + 1);

}  // namespace

const Kind& kind_of(quoin_op kind) { return kKinds[kind]; }

bool Operation::is_elementwise() const {
  return (kind >= QUOIN_OP_BINARY && kind <= QUOIN_OP_REINTERPRET) || kind == QUOIN_OP_SELECT;
}

bool Operation::is_list(size_t i) const {
  if (kind == kSpeltAttention) return i >= kFirstFactor;
  return i < 16 && (kind_of(kind).lists >> i & 1) != 0;
}

std::string Operation::describe() const {
  if (!name.empty()) return name;
  const std::string number = origins.empty() ? "" : std::to_string(origins[0]) + " ";
  return "operation " + number + "(" + kind_of(kind).name + ")";
}

}  // namespace quoin::graph
