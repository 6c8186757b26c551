// Provides the kernels of select.
#include "ukernels/elementwise/steps.h"
#include "ukernels/selection/types.h"

namespace quoin {
namespace {

void select_words(const StepArgs& args, const Step& /*step*/) {
  map_to_words<1, sizeof(uint32_t), sizeof(uint32_t)>(args, [](const Inputs& in) QUOIN_BODY {
    return in.values[0] == 0 ? in.values[2] : in.values[1];
  });
}

template <class Element>
void select_narrow(const StepArgs& given, const Step& /*step*/) {
  const StepArgs args = given;
  constexpr size_t kCount = sizeof(U32) / sizeof(Element);
  const size_t step = args.repeated ? 0 : sizeof(Element);
  for (size_t row = 0; row < args.rows; ++row) {
    uint8_t* to = args.output() + row * args.strides[0];
    const uint8_t* condition = args.operands[1] + row * args.strides[1];
    const uint8_t* a = args.operands[2] + row * args.strides[2];
    const uint8_t* b = args.operands[3] + row * args.strides[3];
    size_t i = 0;
    if constexpr (Simd::kLanes > 1) {
      using Elements = Vector<Element, sizeof(U32)>;
      const Elements first_a = load<Element>(a) - Elements{};
      const Elements first_b = load<Element>(b) - Elements{};
      for (; i + kCount <= args.columns; i += kCount) {
        const auto bytes = load<Vector<uint8_t, kCount>>(condition + i);
        const Elements if_true = step == 0 ? first_a : load<Elements>(a + i * sizeof(Element));
        const Elements if_false = step == 0 ? first_b : load<Elements>(b + i * sizeof(Element));
        store(to + i * sizeof(Element),
              __builtin_convertvector(bytes, Elements) == 0 ? if_false : if_true);
      }
    }
    for (; i < args.columns; ++i) {
      store(to + i * sizeof(Element), load<Element>((condition[i] != 0 ? a : b) + i * step));
    }
  }
  clear_upper_halves();
}

void spread_halves(uint8_t* to, const uint8_t* from, size_t stride, size_t rows, size_t copies,
                   size_t size) {
  using Halves = Vector<uint16_t, 16>;
  const size_t bytes = copies * size;
  for (size_t row = 0; row < rows; ++row) {
    const uint8_t* element = from + row * stride;
    const auto half =
        static_cast<uint16_t>(size == 1 ? *element * 0x0101 : load<uint16_t>(element));
    for (size_t i = 0; i < bytes; i += sizeof(Halves)) store(to + row * bytes + i, half - Halves{});
  }
}

void install(SelectKernels& kernels) {
  kernels = {select_narrow<uint8_t>, select_narrow<uint16_t>, select_words, spread_halves};
}

}  // namespace

QUOIN_PROVIDE(SelectKernels)

}  // namespace quoin
