#include "fuzz/input.h"

#include <cstdlib>
#include <cstring>

namespace quoin_fuzz {
namespace {

// Only little-endian targets are tested, so a narrow field is the start of a wide value.
struct Field {
  uint8_t* bytes;
  size_t size;
  bool is_float;

  uint64_t get() const {
    uint64_t value = 0;
    std::memcpy(&value, bytes, size);
    return value;
  }
  void set(uint64_t value) const { std::memcpy(bytes, &value, size); }
};

std::vector<Field> numbers_in(Instance& instance, size_t offset, size_t size) {
  const quoin_cases::Api& api = instance.api();
  const auto* marks = static_cast<const uint8_t*>(api.layout);
  std::vector<Field> fields;
  for (size_t at = offset; at < offset + size; ++at) {
    if (marks[at] != quoin_cases::kInteger && marks[at] != quoin_cases::kFloat) continue;
    if (at == api.desc.offset || at == api.sizes.offset || at == api.buffers.offset) continue;
    size_t end = at + 1;
    while (end < api.size && marks[end] == quoin_cases::kSameField) ++end;
    fields.push_back({instance.fields() + at, end - at, marks[at] == quoin_cases::kFloat});
  }
  return fields;
}

}  // namespace

size_t Input::size(size_t low, size_t high) {
  const uint32_t drawn = byte();
  if (drawn < 240) return low + drawn % (high - low + 1);
  const size_t power = size_t{1} << byte() % (8 * sizeof(size_t));
  return power + pick<size_t>({0, 1, SIZE_MAX, power - 1});
}

quoin_context Input::context() {
  quoin_context drawn = QUOIN_CONTEXT_INIT;
  drawn.max_level = quoin_level_name(byte() % 8);
  drawn.allocate = [](void*, size_t size) {
    return size > kMostAllocated ? nullptr : std::malloc(size);
  };
  drawn.deallocate = [](void*, void* block) { std::free(block); };
  return drawn;
}

size_t Input::integer_after(size_t old) {
  switch (byte() % 5) {
    case 0:
      return size(0, 5);
    case 1:
      return size(0, 16);
    case 2:
      return size(0, 239);
    case 3:
      return old + byte() % 17 - 8;
    default:
      return old ^ size_t { 1 } << byte() % 8;
  }
}

uint32_t Input::float_bits() {
  const float usual = pick({0.0F, 1.0F, -1.0F, 0.013F, 6.0F, 700.0F, INFINITY, -INFINITY, NAN});
  uint32_t bits = 0;
  std::memcpy(&bits, &usual, sizeof bits);
  if (byte() < 192) return bits;
  bits = byte() << 24;
  return bits | byte() << 16;
}

void Input::mutate(Instance& instance, size_t offset, size_t size) {
  const std::vector<Field> fields = numbers_in(instance, offset, size);
  for (int changes = pick({0, 1, 1, 1, 2, 2, 3, 8}); changes > 0; --changes) {
    size_t index = byte() % fields.size();
    // Most zeros are fields that this case does not use.
    for (int tries = byte() % 4; tries > 0 && fields[index].get() == 0; --tries) {
      index = byte() % fields.size();
    }
    const Field& chosen = fields[index];
    const uint64_t old = chosen.get();
    const uint64_t value = chosen.is_float ? float_bits() : integer_after(old);
    chosen.set(value);
    // Equal numbers are often one size, which must change everywhere to stay valid.
    if (old < 2 || byte() % 4 == 0) continue;
    for (const Field& field : fields) {
      if (field.is_float == chosen.is_float && field.get() == old) field.set(value);
    }
  }
}

void Input::choose_values(Instance& instance) {
  instance.seed = byte();
  instance.any_bits = instance.seed >= 224;
}

}  // namespace quoin_fuzz
