#include "host/constants.h"

#include <cstring>

namespace quoin_ort {
namespace {

// A sequence holds a reference to its tensor, so the elements stay where they are when the host
// lets go of them. A copy would double the memory that loading takes.
void hold_elements(const Initializer& initializer) {
  constexpr size_t kLargestCopy = 4096;
  Value& value = *initializer.value;
  OrtValue* sequence = nullptr;
  if (value.bytes() <= kLargestCopy ||
      !succeeds(ort->CreateValue(&initializer.tensor, 1, ONNX_TYPE_SEQUENCE, &sequence))) {
    return copy_elements(value);
  }
  value.owner = std::shared_ptr<OrtValue>(sequence, ort->ReleaseValue);
}

}  // namespace

void copy_elements(Value& value) {
  const auto* bytes = static_cast<const char*>(value.data);
  const auto copy = std::make_shared<std::vector<char>>(bytes, bytes + value.bytes());
  value.data = copy->data();
  value.owner = copy;
}

Constants::Constants(const OrtSessionOptions* options, bool all_are_late)
    : all_are_late_(all_are_late),
      probe_options_(ask<OrtSessionOptions*>(ort->CloneSessionOptions, options),
                     ort->ReleaseSessionOptions) {}

// Adding an initializer to the options fails exactly where they have one of that name. They never
// read the one that is added here, as no session is made from them.
bool Constants::is_replaced(const std::string& name) {
  const auto [entry, is_new] = replaced_.try_emplace(name);
  if (!is_new) return entry->second;
  float element = 0;
  const Owned<OrtMemoryInfo> memory(
      ask<OrtMemoryInfo*>(ort->CreateCpuMemoryInfo, OrtDeviceAllocator, OrtMemTypeDefault),
      ort->ReleaseMemoryInfo);
  const Owned<OrtValue> any(
      ask<OrtValue*>(ort->CreateTensorWithDataAsOrtValue, memory.get(), &element, sizeof element,
                     nullptr, 0, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT),
      ort->ReleaseValue);
  return entry->second =
             !succeeds(ort->AddInitializer(probe_options_.get(), name.c_str(), any.get()));
}

bool Constants::is_late(const Initializer& initializer) {
  return all_are_late_ || initializer.is_default || is_replaced(initializer.value->name);
}

void Constants::note_sharing(const Initializers& initializers) {
  for (const Initializer& each : initializers) {
    if (each.is_outer || each.value->uses > 1) shared_names_.insert(each.value->name);
  }
}

void Constants::keep(const Initializer& initializer) {
  Value& value = *initializer.value;
  if (shared_names_.count(value.name) == 0) return hold_elements(initializer);
  const auto [first, last] = shared_.equal_range(value.name);
  for (auto entry = first; entry != last; ++entry) {
    const Shared& known = entry->second;
    value.owner = known.owner.lock();
    if (value.owner != nullptr && known.type == value.type && known.dims == value.dims &&
        (known.data == value.data || value.bytes() == 0 ||
         std::memcmp(known.data, value.data, value.bytes()) == 0)) {
      value.data = known.data;
      value.identity = known.identity;
      return;
    }
  }
  hold_elements(initializer);
  value.identity = new_identity();
  shared_.emplace(value.name,
                  Shared{value.owner, value.data, value.type, value.dims, value.identity});
}

}  // namespace quoin_ort
