#include "constants.h"

#include "error.h"
#include "sparse.h"

namespace quoin_litert {
namespace {

// The codes are signed, and the first lies in a byte's low bits.
std::vector<int8_t> widen(const uint8_t* packed, size_t count, size_t bits) {
  std::vector<int8_t> codes(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t bit = i * bits;
    codes[i] = static_cast<int8_t>(packed[bit / 8] << (8 - bits - bit % 8)) >> (8 - bits);
  }
  return codes;
}

Bytes read(const abi::Tensor& tensor, bool as_bytes) {
  if (tensor.sparsity != nullptr) return share(densify(tensor));
  const size_t count = element_count(dims_of(tensor)), bits = bits_of(tensor.type);
  if (count == 0) return share(std::vector<uint8_t>());
  require(tensor.data != nullptr && (uint64_t{count} * bits + 7) / 8 <= tensor.bytes,
          "a constant has fewer bytes than its shape needs");
  const auto* data = static_cast<const uint8_t*>(tensor.data);
  if (bits < 8 && as_bytes) return share(widen(data, count, bits));
  if (bits > 8 && reinterpret_cast<uintptr_t>(data) % (bits / 8) != 0) {
    return share(std::vector<uint8_t>(data, data + tensor.bytes));
  }
  return {Bytes(), data};
}

}  // namespace

Bytes Constants::elements(int index, bool as_bytes) {
  const int holder = model_.held_by(index);
  Bytes& bytes = made_[{holder, as_bytes}];
  if (bytes == nullptr) bytes = read(model_.tensor(holder), as_bytes);
  return bytes;
}

}  // namespace quoin_litert
