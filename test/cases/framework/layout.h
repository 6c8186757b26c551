// Finds the fields of a plain struct, so that the fuzzer needs no list of them.
//
// Aggregate initialization hands one initializer to each number and pointer, going down into nested
// structs and arrays. A Marker converts to any such type, as a value whose first byte tells its
// kind. A struct initialized with as many Markers as it takes is then a map of itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace quoin_cases {

enum Mark : uint8_t { kPadding, kInteger, kFloat, kPointer, kSameField };

struct Marker {
  template <typename T, typename = std::enable_if_t<std::is_scalar_v<T>>>
  operator T() const {                   // NOLINT(google-explicit-constructor)
    constexpr size_t kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    static_assert(kSize >= 4 && !std::is_enum_v<T>, "use 32-bit or wider numbers");
    uint8_t marks[kSize];
    std::memset(marks, kSameField, sizeof marks);
    marks[0] = std::is_pointer_v<T> ? kPointer : std::is_floating_point_v<T> ? kFloat : kInteger;
    T value;
    std::memcpy(&value, marks, sizeof marks);
    return value;
  }
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

template <size_t>
using MarkerFor = Marker;

// Static storage, so that the padding is zero.
template <typename T, size_t... kIndexes, typename = decltype(T{MarkerFor<kIndexes>{}...})>
const T& marked(std::index_sequence<kIndexes...> /*fields*/) {
  static const T value{MarkerFor<kIndexes>{}...};
  return value;
}

#pragma GCC diagnostic pop

template <typename T, size_t kCount, typename = void>
inline constexpr bool kTakes = false;
template <typename T, size_t kCount>
inline constexpr bool
    kTakes<T, kCount, std::void_t<decltype(marked<T>(std::make_index_sequence<kCount>()))>> = true;

// A binary search for the most initializers that T takes.
template <typename T, size_t kLow = 0, size_t kHigh = sizeof(T) / 4>
const T& layout_of() {
  static_assert(std::is_aggregate_v<T> && std::is_trivially_copyable_v<T>);
  constexpr size_t kMiddle = (kLow + kHigh + 1) / 2;
  if constexpr (kLow == kHigh) {
    return marked<T>(std::make_index_sequence<kLow>());
  } else if constexpr (kTakes<T, kMiddle>) {
    return layout_of<T, kMiddle, kHigh>();
  } else {
    return layout_of<T, kLow, kMiddle - 1>();
  }
}

}  // namespace quoin_cases
