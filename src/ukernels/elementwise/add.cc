// Provides add's kernels.
#include "ukernels/elementwise/add.h"

namespace quoin {
namespace {

void install(AddKernels& kernels) {
  kernels = {{add_words<Simd, true, false>, add_words<Simd, true, true>},
             {add_words<Simd, false, false>, add_words<Simd, false, true>},
             {add_codes<Simd, false>, add_codes<Simd, true>}};
}

}  // namespace

QUOIN_PROVIDE(AddKernels)

}  // namespace quoin
