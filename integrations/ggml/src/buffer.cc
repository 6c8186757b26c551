#include "buffer.h"

#include <ggml-impl.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "pages.h"

namespace quoin_ggml {
namespace {

struct Buffer {
  explicit Buffer(size_t size) : pages(size) {}

  Pages pages;
  std::deque<std::pair<Weights, size_t>> tensors;  // Each with its bytes in ggml's layout.
};

Buffer& own(ggml_backend_buffer_t buffer) { return *static_cast<Buffer*>(buffer->context); }

const ggml_tensor* viewed(const ggml_tensor* tensor) {
  return tensor->view_src != nullptr ? tensor->view_src : tensor;
}

uint8_t* bytes_of(const ggml_tensor* tensor) { return static_cast<uint8_t*>(tensor->data); }

ggml_status init_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor) {
  tensor->extra = nullptr;
  if (Weights::size_for(tensor) == 0) return GGML_STATUS_SUCCESS;
  try {
    auto& added = own(buffer).tensors.emplace_back(std::piecewise_construct,
                                                   std::forward_as_tuple(tensor, tensor->data),
                                                   std::forward_as_tuple(ggml_nbytes(tensor)));
    tensor->extra = &added.first;
    return GGML_STATUS_SUCCESS;
  } catch (const std::bad_alloc&) {
    return GGML_STATUS_ALLOC_FAILED;
  }
}

void set_tensor(ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, const void* data,
                size_t offset, size_t size) {
  Weights* weights = weights_of(tensor);
  if (weights == nullptr) {
    std::memcpy(bytes_of(tensor) + offset, data, size);
    return;
  }
  weights->write(data, tensor->view_offs + offset, size);
  // llama.cpp keeps the whole file mapped, which would double the model's resident memory.
  release_if_mapped(data, size);
}

void memset_tensor(ggml_backend_buffer_t /*buffer*/, ggml_tensor* tensor, uint8_t value,
                   size_t offset, size_t size) {
  Weights* weights = weights_of(tensor);
  if (weights != nullptr) return weights->fill(value, tensor->view_offs + offset, size);
  std::memset(bytes_of(tensor) + offset, value, size);
}

void get_tensor(ggml_backend_buffer_t /*buffer*/, const ggml_tensor* tensor, void* data,
                size_t offset, size_t size) {
  Weights* weights = weights_of(tensor);
  if (weights == nullptr) {
    std::memcpy(data, bytes_of(tensor) + offset, size);
    return;
  }
  try {
    weights->read(data, tensor->view_offs + offset, size);
  } catch (const std::exception& failure) {
    // ggml has no status for this. Scales of NaN keep the bytes from passing for weights.
    GGML_LOG_ERROR("Quoin: cannot read back %s: %s\n", tensor->name, failure.what());
    std::memset(data, 0xFF, size);
  }
}

void clear(ggml_backend_buffer_t buffer, uint8_t value) {
  std::memset(own(buffer).pages.data(), value, buffer->size);
  for (auto& [weights, bytes] : own(buffer).tensors) weights.fill(value, 0, bytes);
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
  ggml_backend_buffer_i calls{};
  calls.free_buffer = [](ggml_backend_buffer_t buffer) { delete &own(buffer); };
  calls.get_base = [](ggml_backend_buffer_t buffer) -> void* { return own(buffer).pages.data(); };
  calls.init_tensor = init_tensor;
  calls.memset_tensor = memset_tensor;
  calls.set_tensor = set_tensor;
  calls.get_tensor = get_tensor;
  calls.clear = clear;
  calls.reset = [](ggml_backend_buffer_t buffer) { own(buffer).tensors.clear(); };
  try {
    auto buffer = std::make_unique<Buffer>(size);
    ggml_backend_buffer_t result = ggml_backend_buffer_init(type, calls, buffer.get(), size);
    result->context = buffer.release();
    return result;
  } catch (const std::bad_alloc&) {
    GGML_LOG_ERROR("Quoin: cannot allocate a buffer of %zu bytes\n", size);
    return nullptr;
  }
}

}  // namespace

ggml_backend_buffer_type make_buffer_type(ggml_backend_dev_t device) {
  ggml_backend_buffer_type type{};
  type.device = device;
  type.iface.get_name = [](ggml_backend_buffer_type_t) { return "Quoin"; };
  type.iface.alloc_buffer = allocate;
  type.iface.get_alignment = [](ggml_backend_buffer_type_t) {
    return size_t{QUOIN_PACKED_ALIGNMENT};
  };
  type.iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor* tensor) {
    return std::max(Weights::size_for(tensor), ggml_nbytes(tensor));
  };
  return type;
}

bool is_own_buffer_type(ggml_backend_buffer_type_t type) {
  return type->iface.alloc_buffer == allocate;
}

bool is_in_own_buffer(const ggml_tensor* tensor) {
  const ggml_backend_buffer* buffer = viewed(tensor)->buffer;
  return buffer != nullptr && is_own_buffer_type(buffer->buft);
}

Weights* weights_of(const ggml_tensor* tensor) {
  return static_cast<Weights*>(viewed(tensor)->extra);
}

}  // namespace quoin_ggml
