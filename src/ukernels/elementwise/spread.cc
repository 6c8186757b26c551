// The kernel that repeats each element of a column along a row of a tile.
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

#if !defined(QUOIN_LEVEL_SCALAR)
// Spreads the first of some neighbouring elements by byte shuffles, and returns how many.
//
// Element t of the tile is that of row t / copies. A group of as many rows as a register has
// elements fills `copies` registers, and the shuffle for each of those is the same in every group.
size_t spread_groups(uint8_t* to, const uint8_t* from, size_t rows, uint32_t copies, size_t size) {
  // There is no multiplication of bytes, so a shuffle's even and odd bytes are worked out apart.
  using Pairs = Vector<uint16_t, sizeof(U32)>;
  Pairs even;
  QUOIN_UNROLL
  for (size_t i = 0; i < sizeof even / 2; ++i) even[i] = static_cast<uint16_t>(2 * i);
  const uint16_t shift = size == 1 ? 0 : 2;
  const uint32_t group = sizeof even >> shift;
  // A shuffle reads 16 bytes, which must not pass the last row.
  const size_t groups = (rows - (16 >> shift)) / group;
  const auto reciprocal = static_cast<uint16_t>((1023 + copies) / copies);  // Exact below 64.
  for (uint32_t part = 0; part < copies; ++part) {
    const auto pick = [&](Pairs byte) QUOIN_BODY {
      const Pairs t = (byte >> shift) + static_cast<uint16_t>(part * group % copies);
      return (t * reciprocal >> 10 << shift) + (byte & static_cast<uint16_t>(size - 1));
    };
    const auto order = bits<Simd::Bytes>(Pairs{pick(even) | pick(even + 1) << 8});
    const uint8_t* source = from + part * group / copies * size;
    for (size_t g = 0; g < groups; ++g) {
      store(to + (g * copies + part) * sizeof even,
            Simd::pick_bytes(source + g * sizeof even, order));
    }
  }
  return groups * group;
}
#endif

void spread(uint8_t* to, const uint8_t* from, size_t stride, size_t rows, size_t copies,
            size_t size) {
  using Words = Vector<uint32_t, (Simd::kLanes > 4 ? 32 : 16)>;
  const size_t bytes = copies * size;
  size_t row = 0;
#if !defined(QUOIN_LEVEL_SCALAR)
  if (stride == size && rows >= 64 && copies <= 16 && bytes < 32) {
    row = spread_groups(to, from, rows, static_cast<uint32_t>(copies), size);
  }
#endif
  for (; row < rows; ++row) {
    const uint8_t* element = from + row * stride;
    const Words words = (size == 1 ? *element * 0x01010101U : load<uint32_t>(element)) - Words{};
    store(to + row * bytes, words);
    for (size_t i = sizeof words; i < bytes; i += sizeof words) store(to + row * bytes + i, words);
  }
}

void install(SpreadKernels& kernels) { kernels.spread = spread; }

}  // namespace

QUOIN_PROVIDE(SpreadKernels)

}  // namespace quoin
