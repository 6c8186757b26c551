#include <quoin/select.h>

#include "cases/transformer.h"

namespace quoin_cases {
namespace {

struct Select {
  QUOIN_CASE_API(select, SELECT);

  void constants(Memory& /*memory*/) {}
  void tensors(Memory& memory, const quoin_plan& plan) {
    const quoin_type type = desc.element_size == 4 ? kS32 : desc.element_size == 2 ? kF16 : kU8;
    memory.input(buffers.a, type, extent(sizes.a_shape, sizes.a_strides));
    memory.input(buffers.b, type, extent(sizes.b_shape, sizes.b_strides));
    const double truths = extent(sizes.condition_shape, sizes.condition_strides);
    auto* condition = static_cast<uint8_t*>(memory.input(buffers.condition, kU8, truths));
    // Few random bytes are 0.
    for (size_t i = 0; condition != nullptr && count(i) < truths; ++i) condition[i] &= 0x10;
    memory.output(buffers.output, type, extent(plan.output_shape, sizes.output_strides));
  }
};

Select where(uint32_t element_size, quoin_shape condition, quoin_shape a, quoin_shape b) {
  Select c;
  c.desc.element_size = element_size;
  c.sizes.condition_shape = condition;
  c.sizes.a_shape = a;
  c.sizes.b_shape = b;
  return c;
}

QUOIN_CASES(select) {
  table.test("words", where(4, {2, {47, 131}}, {3, {3, 47, 131}}, {1, {1}}));
  table.test("halves", where(2, {2, {5, 1}}, {1, {67}}, {2, {5, 1}}));
  table.test("bytes", where(1, {2, {3, 201}}, {}, {}));

  constexpr quoin_shape kScores = {3, {12, 128, 128}};
  table.bench("words", where(4, kScores, kScores, kScores));
  table.bench("masked_fill", where(4, {2, {128, 128}}, {}, kScores));
  table.bench("halves", where(2, kScores, kScores, kScores));
}

}  // namespace
}  // namespace quoin_cases
