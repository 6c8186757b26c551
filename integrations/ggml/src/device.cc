// The entry point, and the device that ggml lists. llama.cpp asks that one where weights belong.
#include <ggml-impl.h>

#include <algorithm>
#include <string_view>

#include "backend.h"
#include "buffer.h"
#include "operations.h"

namespace quoin_ggml {
namespace {

// Fewer columns than a panel has would be padded to it.
constexpr int64_t kFewestColumns = 16;

// With a GPU, llama.cpp sends it the CPU's weights for long prompts, and cannot send packed ones.
bool has_gpu() {
  return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU) != nullptr ||
         ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_IGPU) != nullptr;
}

bool wants(ggml_backend_dev_t /*device*/, const ggml_tensor* node) {
  if (is_passive(node)) return true;
  return (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) &&
         node->src[0]->ne[1] >= kFewestColumns && takes_product(node) && !has_gpu();
}

void get_properties(ggml_backend_dev_t device, ggml_backend_dev_props* properties) {
  *properties = {};
  properties->name = ggml_backend_dev_name(device);
  properties->description = ggml_backend_dev_description(device);
  properties->type = ggml_backend_dev_type(device);
  properties->caps.mmap_support = true;
}

ggml_backend_device make_device(ggml_backend_reg_t registry) {
  ggml_backend_device device{};
  device.reg = registry;
  ggml_backend_device_i& calls = device.iface;
  calls.get_name = [](ggml_backend_dev_t) { return "Quoin"; };
  calls.get_description = [](ggml_backend_dev_t) { return quoin_best_level(options()); };
  calls.get_memory = [](ggml_backend_dev_t, size_t* free, size_t* total) { *free = *total = 0; };
  calls.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; };
  calls.get_props = get_properties;
  calls.init_backend = [](ggml_backend_dev_t self, const char*) { return make_backend(*self); };
  calls.get_buffer_type = [](ggml_backend_dev_t self) {
    static ggml_backend_buffer_type type = make_buffer_type(self);
    return &type;
  };
  calls.supports_op = wants;
  calls.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
    return is_own_buffer_type(type) || ggml_backend_buft_is_host(type);
  };
  return device;
}

ggml_backend_reg make_registry() {
  ggml_backend_reg registry{};
  registry.api_version = GGML_BACKEND_API_VERSION;
  registry.iface.get_name = [](ggml_backend_reg_t) { return "Quoin"; };
  registry.iface.get_device_count = [](ggml_backend_reg_t) { return size_t{1}; };
  registry.iface.get_device = [](ggml_backend_reg_t self, size_t) {
    static ggml_backend_device device = make_device(self);
    return &device;
  };
  registry.iface.get_proc_address = [](ggml_backend_reg_t, const char* name) {
    const bool is_known = std::string_view(name) == "ggml_backend_set_n_threads";
    return is_known ? reinterpret_cast<void*>(set_threads) : nullptr;
  };
  return registry;
}

// ggml's structs change between releases. Between its commits, the numbers of operations may too.
bool is_same_ggml() {
  return std::string_view(ggml_version()) == QUOIN_GGML_VERSION &&
         std::string_view(ggml_op_name(GGML_OP_FLASH_ATTN_EXT)) == "FLASH_ATTN_EXT";
}

// Quoin's kernels for the lower levels are small rather than fast.
bool is_fast(std::string_view level) {
  return level.substr(0, 3) == "avx" || level == "neondot" || level == "neoni8mm";
}

}  // namespace
}  // namespace quoin_ggml

// ggml goes on without a back end for which this is NULL.
extern "C" ggml_backend_reg_t ggml_backend_init() {
  using namespace quoin_ggml;
  if (!is_same_ggml()) {
    GGML_LOG_ERROR("Quoin is off: it was built for ggml %s, and this is another, %s\n",
                   QUOIN_GGML_VERSION, ggml_version());
    return nullptr;
  }
  const char* level = quoin_best_level(options());
  if (level == nullptr) {
    GGML_LOG_ERROR("Quoin is off: QUOIN_MAX_LEVEL is not a level of this architecture\n");
    return nullptr;
  }
  if (!is_fast(level)) {
    GGML_LOG_ERROR("Quoin is off: its level is %s, and it needs AVX2 or Arm's dot product\n",
                   level);
    return nullptr;
  }
  static ggml_backend_reg registry = make_registry();
  return &registry;
}
