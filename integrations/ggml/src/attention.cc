#include <cstring>

#include "operations.h"

namespace quoin_ggml {
namespace {

struct Parameters {
  float scale;
  float max_bias;  // Of ALiBi.
  float softcap;
};

Parameters parameters_of(const ggml_tensor* node) {
  Parameters parameters{};
  std::memcpy(&parameters, node->op_params, sizeof parameters);
  return parameters;
}

quoin_attention_desc describe(const ggml_tensor* node) {
  quoin_attention_desc desc = QUOIN_ATTENTION_DESC_INIT;
  desc.scale = parameters_of(node).scale;
  desc.softcap = parameters_of(node).softcap;
  desc.cache_type = desc.mask_type = QUOIN_TYPE_F16;
  desc.mask_hides = 1;
  return desc;
}

// ggml repeats a mask along heads and batch with any period, and Quoin only broadcasts.
bool takes_mask(const ggml_tensor* mask, const ggml_tensor* query, const ggml_tensor* key) {
  return has_plain_rows(mask, GGML_TYPE_F16) && mask->ne[0] >= key->ne[1] &&
         mask->ne[1] >= query->ne[1] && (mask->ne[2] == 1 || mask->ne[2] == query->ne[2]) &&
         (mask->ne[3] == 1 || mask->ne[3] == query->ne[3]);
}

}  // namespace

bool takes_attention(const ggml_tensor* node) {
  const ggml_tensor* query = node->src[0];
  const ggml_tensor* key = node->src[1];
  const ggml_tensor* value = node->src[2];
  const ggml_tensor* mask = node->src[3];
  const quoin_attention_desc desc = describe(node);
  return has_plain_rows(query, GGML_TYPE_F32) && has_plain_rows(key, GGML_TYPE_F16) &&
         has_plain_rows(value, GGML_TYPE_F16) && key->ne[1] == value->ne[1] &&
         key->ne[2] == value->ne[2] && key->ne[0] > 0 &&
         std::max(key->ne[0], value->ne[0]) <= 65536 &&
         (mask == nullptr || takes_mask(mask, query, key)) && parameters_of(node).max_bias == 0 &&
         desc.scale != 0 && quoin_attention_check(options(), &desc, nullptr) == QUOIN_OK;
}

void run_attention(const ggml_tensor* node, Threads& threads) {
  const ggml_tensor* mask = node->src[3];
  const ggml_tensor* sinks = node->src[4];
  quoin_attention_sizes sizes = QUOIN_ATTENTION_SIZES_INIT;
  sizes.query_shape = shape_of(node->src[0]);
  sizes.key_shape = shape_of(node->src[1]);
  sizes.value_shape = shape_of(node->src[2]);
  read_strides(node->src[0], sizes.query_strides);
  read_strides(node->src[1], sizes.key_strides);
  read_strides(node->src[2], sizes.value_strides);
  read_strides(node, sizes.output_strides);
  std::swap(sizes.output_strides[1], sizes.output_strides[2]);  // Its heads lie within its queries.
  if (mask != nullptr) {
    sizes.mask_shape = {
        4, {length(mask, 3), length(mask, 2), sizes.query_shape.dims[2], sizes.key_shape.dims[2]}};
    read_strides(mask, sizes.mask_strides);
  }
  sizes.max_threads = threads.count();
  const Operator op = create(quoin_attention_create, describe(node));
  quoin_plan plan;
  call(quoin_attention_reshape, op.get(), &sizes, &plan);

  quoin_attention_buffers buffers = QUOIN_ATTENTION_BUFFERS_INIT;
  buffers.query = node->src[0]->data;
  buffers.key = node->src[1]->data;
  buffers.value = node->src[2]->data;
  buffers.mask = mask != nullptr ? mask->data : nullptr;
  buffers.sinks = sinks != nullptr ? static_cast<const float*>(sinks->data) : nullptr;
  buffers.output = node->data;
  buffers.workspace = threads.workspace.reserve(plan.workspace_size);
  buffers.workspace_size = plan.workspace_size;
  call(quoin_attention_setup, op.get(), &buffers);
  call(quoin_run, op.get(), threads.executor());
}

}  // namespace quoin_ggml
