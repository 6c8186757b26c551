#include "cases/framework/instance.h"

#include <cstring>
#include <new>
#include <utility>

#include "cases/framework/bell.h"

namespace quoin_cases {
namespace {

constexpr std::align_val_t kCacheLine{64};

template <typename T, typename Draw>
void fill_with(const Block& block, uint64_t state, Draw draw) {
  T* values = reinterpret_cast<T*>(block.data());
  for (size_t i = 0; i < block.size() / sizeof(T); ++i) {
    values[i] = static_cast<T>(draw(next_bits(state)));
  }
}

float fraction(uint64_t bits) { return static_cast<float>(bits & 0xFFFFFF) * 0x1p-24F; }

}  // namespace

size_t element_size(quoin_type type) {
  if (type == kF32 || type == kS32) return 4;
  return type == kF16 ? 2 : 1;
}

Block::Block(size_t size)
    : bytes_(size == 0 ? nullptr : static_cast<uint8_t*>(::operator new(size, kCacheLine))),
      size_(size) {}

void Block::Free::operator()(uint8_t* bytes) const { ::operator delete(bytes, kCacheLine); }

Instance::Instance(Case given, Limits limits) : case_(std::move(given)), limits_(limits) {}

bool Instance::make_constants() {
  constants_.clear();
  lent_ = &constants_;
  too_large_ = discarded_ = false;
  api().constants(fields(), *this);
  return !too_large_ && !discarded_;
}

bool Instance::make_tensors(const quoin_plan& plan) {
  tensors_.clear();
  lent_ = &tensors_;
  too_large_ = discarded_ = false;
  work_ = count(plan.output_shape);
  api().tensors(fields(), *this, plan);
  return !too_large_ && !discarded_ && work_ <= limits_.work;
}

void Instance::make_workspace(size_t size, size_t offset) {
  workspace_ = Block(offset + size);
  uint8_t* start = size == 0 ? nullptr : workspace_.data() + offset;
  if (size != 0) std::memset(start, 0xFF, size);
  std::memcpy(buffers() + api().workspace_offset, &start, sizeof start);
  std::memcpy(buffers() + api().workspace_offset + sizeof start, &size, sizeof size);
}

void Instance::set_max_threads(size_t max_threads) {
  std::memcpy(sizes() + api().max_threads_offset, &max_threads, sizeof max_threads);
}

void* Instance::lend(void* field, Role role, quoin_type type, double elements) {
  const double bytes = elements * count(element_size(type));
  too_large_ = too_large_ || !(bytes >= 0 && bytes <= limits_.array_bytes);
  Block block(too_large_ ? 0 : static_cast<size_t>(elements) * element_size(type));
  uint8_t* data = block.data();
  if (data != nullptr)
    fill(block, role, type, seed << 8 | lent_->size() << 1 | (lent_ == &tensors_));
  std::memcpy(field, &data, sizeof data);
  if (role == Role::kOutput && data != nullptr && (type == kF32 || type == kF16)) exact_ = false;
  lent_->push_back({std::move(block), type, role == Role::kOutput, field});
  return data;
}

void Instance::fill(const Block& block, Role role, quoin_type type, uint64_t state) const {
  const bool scales = role == Role::kScales;
  if (role == Role::kOutput) {
    std::memset(block.data(), 0, block.size());
  } else if (!any_bits && type == kF32) {
    fill_with<float>(block, state, [=](uint64_t bits) {
      return scales ? (1 + fraction(bits)) / 512 : 2 * fraction(bits) - 1;
    });
  } else if (!any_bits && type == kF16) {
    // Any mantissa. Scales lie from 1/512 to 1/256, and the rest from 1/4 to 1 with either sign.
    fill_with<uint16_t>(block, state, [=](uint64_t bits) {
      return scales ? 0x1800 + (bits & 0x03FF) : 0x3400 + (bits & 0x87FF);
    });
  } else if (!any_bits && type == kS32) {
    fill_with<int32_t>(block, state, [](uint64_t bits) { return static_cast<int32_t>(bits) >> 8; });
  } else if (!any_bits && role == Role::kWeights && (type == kS8 || type == kU8)) {
    const int middle = type == kU8 ? 128 : 0;
    fill_with<uint8_t>(block, state, [=](uint64_t bits) { return middle + bell_code(bits); });
  } else {
    fill_with<uint8_t>(block, state, [](uint64_t bits) { return bits; });
  }
}

}  // namespace quoin_cases
