// What one of LiteRT's tensors holds.
#ifndef QUOIN_LITERT_LOWER_TENSOR_H
#define QUOIN_LITERT_LOWER_TENSOR_H

#include <quoin/graph.h>

#include <string>
#include <vector>

#include "abi.h"

namespace quoin_litert {

using Dims = std::vector<int64_t>;

// A type with a form of quantization, or a set of those.
using Kinds = unsigned;
enum : Kinds {
  kSingles = 1,
  kHalves = 2,
  kCodes = 4,  // int8 or uint8, with one scale.
  kIntegers = 8,
  kBools = 16,
  kBytes = 32,       // int8 or uint8, with no scale.
  kOtherCodes = 64,  // Narrower, or with a scale for each channel or block.
  kFloats = kSingles | kHalves,
  kReals = kFloats | kCodes,
  kMovable = kReals | kIntegers | kBools | kBytes
};

Kinds kind_of(const abi::Tensor& tensor);  // 0 if Quoin has no such tensors.
std::string describe_kind(const abi::Tensor& tensor);
quoin_type quoin_type_of(abi::Type type);
size_t bits_of(abi::Type type);

// Null unless the tensor is quantized in that way.
const abi::AffineQuantization* affine_of(const abi::Tensor& tensor);
const abi::BlockwiseQuantization* blockwise_of(const abi::Tensor& tensor);

// For kCodes. Other tensors stand for their own elements.
quoin_quantization quantization_of(const abi::Tensor& tensor);

Dims dims_of(const abi::Tensor& tensor);
// The same, with QUOIN_OPEN where the model says that a size varies.
Dims declared_dims_of(const abi::Tensor& tensor);
size_t element_count(const Dims& dims);

}  // namespace quoin_litert
#endif
