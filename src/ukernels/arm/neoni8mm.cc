#include "ukernels/families.h"

namespace quoin {
namespace {

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(neoni8mm)

}  // namespace quoin
