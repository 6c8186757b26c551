// Provides attention's products in bf16.
#include "ukernels/transformer/product.h"
#if !defined(QUOIN_LEVEL_SCALAR)
#include "ukernels/bf16.h"
#endif

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_SCALAR)
void install(Bf16AttentionKernels& /*kernels*/) {}
#else
struct PairProducts {
  static QUOIN_INLINE F32 add(F32 sums, F32 a, F32 b) { return add_pairs(sums, a, b); }
};

template <class V, size_t... kI>
QUOIN_INLINE V zip_halves(V v, std::index_sequence<kI...> /*elements*/) {
  return __builtin_shufflevector(v, v, kI / 2 + kI % 2 * kLanes...);
}

void pair_rows(float* matrix, size_t stride, KeyRange rows, size_t columns) {
  using Halves = Vector<uint16_t, sizeof(F32)>;
  for (size_t row = rows.begin / 2 * 2; row < rows.end; row += 2) {
    const float* from = matrix + row * stride;
    for (size_t i = 0; i < columns; i += kLanes) {
      const F32 even = row >= rows.begin ? load<F32>(from + i) : F32{};
      const F32 odd = row + 1 < rows.end ? load<F32>(from + stride + i) : F32{};
      store(matrix + row / 2 * stride + i, zip_halves(bits<Halves>(round_to_bf16(even, odd)),
                                                      std::make_index_sequence<2 * kLanes>{}));
    }
  }
}

void install(Bf16AttentionKernels& kernels) {
  kernels = {multiply<PairProducts>, round_rows<2>, pair_rows};
}
#endif

}  // namespace

QUOIN_PROVIDE(Bf16AttentionKernels)

}  // namespace quoin
