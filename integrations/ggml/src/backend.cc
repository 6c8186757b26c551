#include "backend.h"

#include <ggml-cpp.h>
#include <ggml-impl.h>

#include <algorithm>

#include "buffer.h"
#include "operations.h"
#include "pages.h"

namespace quoin_ggml {
namespace {

bool is_product(const ggml_tensor* node) {
  return node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
}

bool is_skipped(const ggml_tensor* node) {
  return is_passive(node) || ggml_is_empty(node) || (node->flags & GGML_TENSOR_FLAG_COMPUTE) == 0;
}

// Whether it is a leaf with no memory yet, or a view of one. ggml's tests ask about such operands,
// and a scheduler has none for weights or a cache.
bool is_unplaced(const ggml_tensor* tensor) {
  if (tensor->view_src != nullptr) tensor = tensor->view_src;
  return tensor->op == GGML_OP_NONE && tensor->buffer == nullptr;
}

ggml_backend_dev_t cpu_device() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

class Backend {
 public:
  explicit Backend(const ggml_backend_device& listed) : device(listed) {}

  bool takes(const ggml_tensor* node) const {
    if (is_passive(node)) return true;
    if (node->op == GGML_OP_FLASH_ATTN_EXT) {
      return (has_been_scheduled || is_unplaced(node->src[1])) && takes_attention(node);
    }
    if (!is_product(node)) return false;
    const ggml_tensor* weights = node->src[0];
    if (is_in_own_buffer(weights)) {
      // Such as an adapter's floats, which llama.cpp puts beside the weights that they adapt.
      if (weights_of(weights) == nullptr) return ggml_backend_dev_supports_op(cpu_device(), node);
      return takes_product(node);
    }
    // Packing for a single run would lose to ggml, so a model's other weights stay with it.
    return is_unplaced(weights) && takes_product(node);
  }

  void run(ggml_cgraph* graph) {
    for (int i = 0; i < graph->n_nodes; ++i) {
      const ggml_tensor* node = graph->nodes[i];
      if (is_skipped(node)) continue;
      if (node->op == GGML_OP_FLASH_ATTN_EXT) {
        run_attention(node, threads);
      } else if (!is_in_own_buffer(node->src[0])) {
        pack_and_run(graph, i);
      } else if (const Weights* weights = packed_weights(node); weights == nullptr) {
        run_on_cpu(graph, i);
      } else if (node->op == GGML_OP_MUL_MAT_ID) {
        run_experts({node, weights}, threads);
      } else {
        run_products(products_from(graph, i), threads);
      }
    }
  }

  ggml_backend_device device;
  Threads threads;
  // llama.cpp first schedules a graph that it never runs, and turns flash attention off unless that
  // falls to the CPU's own device. So Quoin takes attention only from the second graph on.
  bool has_been_scheduled = false;

 private:
  static const Weights* packed_weights(const ggml_tensor* node) {
    Weights* weights = is_in_own_buffer(node->src[0]) ? weights_of(node->src[0]) : nullptr;
    return weights != nullptr && weights->prepare() ? weights : nullptr;
  }

  // Node `i` and those after it that multiply the same input. Leaves `i` at the last of them.
  static std::vector<Product> products_from(const ggml_cgraph* graph, int& i) {
    std::vector<Product> products;
    const ggml_tensor* input = graph->nodes[i]->src[1];
    for (int next = i; next < graph->n_nodes; ++next) {
      const ggml_tensor* node = graph->nodes[next];
      if (is_skipped(node)) continue;
      if (node->op != GGML_OP_MUL_MAT || node->src[1] != input) break;
      const Weights* weights = packed_weights(node);
      if (weights == nullptr) break;
      products.push_back({node, weights});
      i = next;
    }
    return products;
  }

  void pack_and_run(ggml_cgraph* graph, int i) {
    const ggml_tensor* node = graph->nodes[i];
    const Pages pages(Weights::size_for(node->src[0]));
    Weights weights(node->src[0], pages.data());
    weights.write(node->src[0]->data, 0, ggml_nbytes(node->src[0]));
    if (!weights.prepare()) return run_on_cpu(graph, i);
    if (node->op == GGML_OP_MUL_MAT_ID) return run_experts({node, &weights}, threads);
    run_products({{node, &weights}}, threads);
  }

  // For weights that are in ggml's layout, which the scheduler would copy out on every run.
  void run_on_cpu(ggml_cgraph* graph, int i) {
    if (!cpu_) cpu_.reset(ggml_backend_dev_init(cpu_device(), nullptr));
    if (!cpu_) throw std::bad_alloc();
    reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
        ggml_backend_dev_backend_reg(cpu_device()), "ggml_backend_set_n_threads"))(
        cpu_.get(), static_cast<int>(threads.count()));
    ggml_cgraph one = *graph;
    one.nodes += i;
    one.n_nodes = 1;
    const ggml_status status = ggml_backend_graph_compute(cpu_.get(), &one);
    if (status == GGML_STATUS_ALLOC_FAILED) throw std::bad_alloc();
    if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
  }

  ggml_backend_ptr cpu_;
};

Backend& own(ggml_backend_t backend) { return *static_cast<Backend*>(backend->context); }

ggml_status compute(ggml_backend_t backend, ggml_cgraph* graph) {
  try {
    own(backend).run(graph);
    return GGML_STATUS_SUCCESS;
  } catch (const std::bad_alloc&) {
    return GGML_STATUS_ALLOC_FAILED;
  } catch (const std::exception& failure) {
    GGML_LOG_ERROR("Quoin: %s\n", failure.what());
    return GGML_STATUS_FAILED;
  }
}

}  // namespace

bool is_passive(const ggml_tensor* node) { return ggml_op_is_empty(node->op); }

ggml_backend_t make_backend(const ggml_backend_device& listed) try {
  static ggml_guid guid = {0x51, 0x75, 0x6F, 0x69, 0x6E, 0x9C, 0x41, 0xE2,
                           0xB7, 0x0D, 0x5A, 0x83, 0x26, 0xF4, 0x6B, 0x1E};
  auto context = std::make_unique<Backend>(listed);
  ggml_backend_device& device = context->device;
  device.context = context.get();
  device.iface.get_buffer_type = [](ggml_backend_dev_t) { return ggml_backend_cpu_buffer_type(); };
  device.iface.supports_op = [](ggml_backend_dev_t self, const ggml_tensor* node) {
    return static_cast<const Backend*>(self->context)->takes(node);
  };

  auto backend = std::make_unique<ggml_backend>();
  backend->guid = &guid;
  backend->device = &device;
  backend->context = context.release();
  backend->iface.get_name = [](ggml_backend_t) { return "Quoin"; };
  backend->iface.free = [](ggml_backend_t self) {
    delete &own(self);
    delete self;
  };
  backend->iface.graph_compute = compute;
  backend->iface.graph_optimize = [](ggml_backend_t self, auto... /*graph*/) {
    own(self).has_been_scheduled = true;
  };
  return backend.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

void set_threads(ggml_backend_t backend, int count) {
  own(backend).threads.resize(static_cast<size_t>(std::max(count, 1)));
}

}  // namespace quoin_ggml
