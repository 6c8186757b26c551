#include "ukernels/families.h"

namespace quoin {
namespace {

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(neondot)

}  // namespace quoin
