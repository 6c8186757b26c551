// Provides the kernels that convert between f16 and f32.
#include "ukernels/halves/read.h"
#include "ukernels/halves/types.h"

namespace quoin {
namespace {

template <class From, class To>
void convert(const uint8_t* from, uint8_t* to, size_t count) {
  constexpr size_t kLanes = Simd::kLanes;
  const auto write = [&](size_t i, Simd::F32 v, size_t lanes) QUOIN_BODY {
    if constexpr (sizeof(To) == sizeof(Half)) return Simd::store_f16(to + i * sizeof(To), v, lanes);
    Simd::store_first(to + i * sizeof(To), v, lanes);
  };
  constexpr size_t kVectors = kLanes == 1 ? 1 : 4;
  size_t i = 0;
  for (; i + kVectors * kLanes <= count; i += kVectors * kLanes) {
    Simd::F32 vectors[kVectors];
    QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) {
      vectors[j] = read_as_f32<From>(from + (i + j * kLanes) * sizeof(From));
    }
    QUOIN_UNROLL for (size_t j = 0; j < kVectors; ++j) write(i + j * kLanes, vectors[j], kLanes);
  }
  for (; kLanes > 1 && i < count; i += kLanes) {
    const size_t lanes = smaller(kLanes, count - i);
    write(i, read_as_f32<From>(from + i * sizeof(From), lanes), lanes);
  }
  clear_upper_halves();
}

void install(HalvesKernels& kernels) { kernels = {convert<Half, float>, convert<float, Half>}; }

}  // namespace

QUOIN_PROVIDE(HalvesKernels)

}  // namespace quoin
