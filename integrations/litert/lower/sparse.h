// Expands LiteRT's sparse constants.
#ifndef QUOIN_LITERT_LOWER_SPARSE_H
#define QUOIN_LITERT_LOWER_SPARSE_H

#include <vector>

#include "abi.h"

namespace quoin_litert {

// Throws if the tensor's indices are damaged.
std::vector<uint8_t> densify(const abi::Tensor& tensor);

}  // namespace quoin_litert
#endif
