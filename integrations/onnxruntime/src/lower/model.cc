#include "lower/model.h"

#include <algorithm>
#include <cmath>

namespace quoin_ort {
namespace {

template <typename T>
const T* find(const Node& node, const char* key) {
  const auto found = node.attributes.find(key);
  if (found == node.attributes.end()) return nullptr;
  require(std::holds_alternative<T>(found->second), "an attribute has an unexpected type");
  return &std::get<T>(found->second);
}

template <typename T>
T find_or(const Node& node, const char* key, T fallback) {
  const T* found = find<T>(node, key);
  return found != nullptr ? *found : fallback;
}

}  // namespace

size_t Value::count() const {
  size_t result = 1;
  for (const int64_t size : dims) result *= static_cast<size_t>(size);
  return result;
}

size_t Value::bytes() const {
  if (type == QUOIN_TYPE_U4 || type == QUOIN_TYPE_S4) return (count() + 1) / 2;
  if (type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_S32) return count() * sizeof(int32_t);
  return count() * (type == QUOIN_TYPE_S64 ? sizeof(int64_t) : type == QUOIN_TYPE_F16 ? 2 : 1);
}

double Value::number(size_t i) const {
  if (type == QUOIN_TYPE_F32) return static_cast<const float*>(data)[i];
  if (type == QUOIN_TYPE_F16) {
    const int half = static_cast<const uint16_t*>(data)[i];
    const int exponent = half >> 10 & 31;
    const int fraction = half & 1023;
    const double finite = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    const double size = exponent != 31 ? finite : fraction == 0 ? INFINITY : NAN;
    return half >> 15 != 0 ? -size : size;
  }
  if (type == QUOIN_TYPE_S64) return static_cast<double>(static_cast<const int64_t*>(data)[i]);
  if (type == QUOIN_TYPE_S32) return static_cast<const int32_t*>(data)[i];
  if (type == QUOIN_TYPE_S8) return static_cast<const int8_t*>(data)[i];
  const auto* bytes = static_cast<const uint8_t*>(data);
  if (type != QUOIN_TYPE_U4 && type != QUOIN_TYPE_S4) return bytes[i];
  const int nibble = bytes[i / 2] >> i % 2 * 4 & 15;
  return type == QUOIN_TYPE_S4 ? (nibble ^ 8) - 8 : nibble;
}

int64_t Node::integer(const char* key, int64_t fallback) const {
  return find_or(*this, key, fallback);
}
float Node::real(const char* key, float fallback) const { return find_or(*this, key, fallback); }
std::string Node::text(const char* key, const char* fallback) const {
  return find_or<std::string>(*this, key, fallback);
}
Integers Node::integers(const char* key) const { return find_or<Integers>(*this, key, {}); }
std::vector<float> Node::reals(const char* key) const {
  return find_or<std::vector<float>>(*this, key, {});
}
const Value* Node::tensor(const char* key) const { return find<Value>(*this, key); }

uint32_t Node::count(const char* key, int64_t fallback) const {
  return narrow(integer(key, fallback));
}

int32_t Node::axis(int64_t fallback) const {
  const int64_t given = integer("axis", fallback);
  require(given >= -QUOIN_GRAPH_MAX_RANK && given <= QUOIN_GRAPH_MAX_RANK,
          "the axis is out of range");
  return static_cast<int32_t>(given);
}

uint32_t Node::choice(const char* key, const char* fallback,
                      std::initializer_list<const char*> names) const {
  const std::string given = text(key, fallback);
  const auto* found = std::find(names.begin(), names.end(), given);
  if (found == names.end()) throw Error("Quoin does not have " + std::string(key) + " " + given);
  return static_cast<uint32_t>(found - names.begin());
}

uint32_t narrow(int64_t size) {
  require(size >= 0 && size <= INT32_MAX, "a size or attribute is negative, or above 2^31 - 1");
  return static_cast<uint32_t>(size);
}

}  // namespace quoin_ort
