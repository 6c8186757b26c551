// A buffer ends with its root's offset, type and width. A map's values follow the offset and the
// width of its keys and their count, and a type for each comes after them. Offsets point backwards.
#include "flexbuffer.h"

#include <cstdint>
#include <cstring>
#include <string_view>

#include "error.h"

namespace quoin_litert {
namespace {

constexpr const char* kUnreadable = "its options are damaged";
enum : uint64_t { kNull = 0, kFloat = 3, kMap = 9 };

// A place that has wrapped below 0 is past the end too.
struct Buffer {
  std::string_view bytes;

  template <class Number = uint64_t>
  Number read(uint64_t place, uint64_t width) const {
    require(width <= sizeof(Number) && place < bytes.size() && width <= bytes.size() - place,
            kUnreadable);
    Number number = 0;
    std::memcpy(&number, &bytes[place], width);
    return number;
  }

  uint64_t follow(uint64_t place, uint64_t width) const { return place - read(place, width); }

  std::string text(uint64_t place) const {
    require(place < bytes.size(), kUnreadable);
    return std::string(bytes.substr(place, bytes.find('\0', place) - place));
  }
};

}  // namespace

std::map<std::string, float> read_float_map(const void* data, size_t size) {
  if (size == 0) return {};
  const Buffer buffer = {{static_cast<const char*>(data), size}};
  const uint64_t root_width = buffer.read(size - 1, 1), root_type = buffer.read(size - 2, 1);
  require(root_type >> 2 == kMap, kUnreadable);
  const uint64_t values = buffer.follow(size - 2 - root_width, root_width);
  const uint64_t width = uint64_t{1} << (root_type & 3), count = buffer.read(values - width, width);
  const uint64_t keys = buffer.follow(values - 3 * width, width);
  const uint64_t key_width = buffer.read(values - 2 * width, width);
  require(count < size, kUnreadable);
  std::map<std::string, float> floats;
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t type = buffer.read(values + count * width + i, 1) >> 2;
    const uint64_t place = values + i * width;
    if (type == kNull) continue;
    require(type == kFloat && width >= sizeof(float), "one of its options is not a float");
    floats[buffer.text(buffer.follow(keys + i * key_width, key_width))] =
        width == sizeof(float) ? buffer.read<float>(place, width)
                               : static_cast<float>(buffer.read<double>(place, width));
  }
  return floats;
}

}  // namespace quoin_litert
