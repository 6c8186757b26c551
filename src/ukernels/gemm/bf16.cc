// Provides the tiles that multiply bf16 and sum in f32, and the kernel that rounds their operands.
#include "ukernels/gemm/types.h"
#include "ukernels/simd.h"
#if defined(QUOIN_LEVEL_AVX512VNNI)
#include "ukernels/x86/bf16.h"
#elif defined(QUOIN_LEVEL_NEONI8MM)
#include "ukernels/arm/bf16.h"
#endif

namespace quoin {
namespace {

#if defined(QUOIN_LEVEL_SCALAR)
void install(Bf16Kernels& /*kernels*/) {}
#else
void round_rows(const MoveArgs& given) {
  using F32 = Simd::F32;
  constexpr size_t kLanes = Simd::kLanes;
  MoveArgs args = given;
  if (args.from_stride == 4 * args.columns && args.to_stride == 2 * args.columns) {
    args.columns *= args.rows;
    args.rows = 1;
  }
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.from_stride;
    uint8_t* to = args.to + row * args.to_stride;
    size_t left = args.columns;
    for (; left >= 2 * kLanes; left -= 2 * kLanes, from += 2 * sizeof(F32), to += sizeof(F32)) {
      store(to, round_to_bf16(load<F32>(from), load<F32>(from + sizeof(F32))));
    }
    if (left == 0) continue;
    const F32 low = Simd::load_first<F32>(from, smaller(left, kLanes));
    const F32 high = left > kLanes ? Simd::load_first<F32>(from + sizeof(F32), left - kLanes) : low;
    Simd::store_part(to, round_to_bf16(low, high), 2 * left);
  }
}

void install(Bf16Kernels& kernels) { kernels = {tile_set<Bf16Product>(Bf16Tiles{}), round_rows}; }
#endif

}  // namespace

QUOIN_PROVIDE(Bf16Kernels)

}  // namespace quoin
