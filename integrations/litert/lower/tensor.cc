#include "tensor.h"

#include <iterator>

#include "error.h"

namespace quoin_litert {

Kinds kind_of(const abi::Tensor& tensor) {
  const abi::AffineQuantization* affine = affine_of(tensor);
  const Kinds other = affine != nullptr || blockwise_of(tensor) != nullptr ? Kinds{kOtherCodes} : 0;
  switch (tensor.type) {
    case abi::kFloat32:
      return kSingles;
    case abi::kFloat16:
      return kHalves;
    case abi::kInt32:
    case abi::kInt64:
      return kIntegers;
    case abi::kBool:
      return kBools;
    case abi::kInt8:
    case abi::kUInt8:
      if (tensor.quantization.type == abi::kNoQuantization) return kBytes;
      return affine != nullptr && affine->scale->size == 1 ? kCodes : other;
    case abi::kInt4:
    case abi::kInt2:
      return other;
  }
  return 0;
}

std::string describe_kind(const abi::Tensor& tensor) {
  constexpr const char* kTypes[] = {
      "untyped",  "float32",   "int32",  "uint8",   "int64",   "string",     "bool",
      "int16",    "complex64", "int8",   "float16", "float64", "complex128", "uint64",
      "resource", "variant",   "uint32", "uint16",  "int4",    "bfloat16",   "int2"};
  const auto type = static_cast<size_t>(tensor.type);
  std::string text = type < std::size(kTypes) ? kTypes[type] : "of type " + std::to_string(type);
  if (kind_of(tensor) == kBytes) return text + " with no scale";
  const abi::AffineQuantization* affine = affine_of(tensor);
  const bool one_scale = affine != nullptr && affine->scale->size == 1;
  if (tensor.quantization.type != abi::kNoQuantization && !one_scale) text += " with many scales";
  return text;
}

quoin_type quoin_type_of(abi::Type type) {
  switch (type) {
    case abi::kFloat32:
      return QUOIN_TYPE_F32;
    case abi::kFloat16:
      return QUOIN_TYPE_F16;
    case abi::kInt32:
      return QUOIN_TYPE_S32;
    case abi::kInt64:
      return QUOIN_TYPE_S64;
    case abi::kBool:
      return QUOIN_TYPE_BOOL;
    case abi::kInt8:
      return QUOIN_TYPE_S8;
    case abi::kUInt8:
      return QUOIN_TYPE_U8;
    case abi::kInt4:
      return QUOIN_TYPE_S4;
    default:
      return QUOIN_TYPE_NONE;
  }
}

size_t bits_of(abi::Type type) {
  switch (type) {
    case abi::kInt64:
      return 64;
    case abi::kFloat32:
    case abi::kInt32:
      return 32;
    case abi::kFloat16:
      return 16;
    case abi::kInt4:
      return 4;
    case abi::kInt2:
      return 2;
    default:
      return 8;
  }
}

const abi::AffineQuantization* affine_of(const abi::Tensor& tensor) {
  if (tensor.quantization.type != abi::kAffine) return nullptr;
  const auto* affine = static_cast<const abi::AffineQuantization*>(tensor.quantization.params);
  if (affine == nullptr || affine->scale == nullptr || affine->zero_point == nullptr)
    return nullptr;
  // LiteRT may keep one zero point for all channels.
  const int scales = affine->scale->size, zero_points = affine->zero_point->size;
  return scales > 0 && (zero_points == scales || zero_points == 1) ? affine : nullptr;
}

const abi::BlockwiseQuantization* blockwise_of(const abi::Tensor& tensor) {
  if (tensor.quantization.type != abi::kBlockwise) return nullptr;
  return static_cast<const abi::BlockwiseQuantization*>(tensor.quantization.params);
}

quoin_quantization quantization_of(const abi::Tensor& tensor) {
  if (kind_of(tensor) != kCodes) return {0, 1.0f};
  const abi::AffineQuantization& affine = *affine_of(tensor);
  return {(*affine.zero_point)[0], (*affine.scale)[0]};
}

Dims dims_of(const abi::Tensor& tensor) {
  return tensor.dims == nullptr ? Dims() : Dims(tensor.dims->begin(), tensor.dims->end());
}

Dims declared_dims_of(const abi::Tensor& tensor) {
  Dims dims = dims_of(tensor);
  const abi::Ints* signature = tensor.dims_signature;
  if (signature != nullptr && static_cast<size_t>(signature->size) == dims.size()) {
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if ((*signature)[axis] < 0) dims[axis] = QUOIN_OPEN;
    }
  }
  return dims;
}

size_t element_count(const Dims& dims) {
  size_t count = 1;
  for (const int64_t size : dims) {
    require(size >= 0 && !__builtin_mul_overflow(count, size, &count) && count <= INT32_MAX,
            "a constant has a negative size, or 2^31 elements or more");
  }
  return count;
}

}  // namespace quoin_litert
