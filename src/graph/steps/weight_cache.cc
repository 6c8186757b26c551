#include "graph/steps/weight_cache.h"

namespace quoin::graph {
namespace {

// All that packing depends on, in full: a hash could collide.
class Key {
 public:
  explicit Key(const Value& weights) {
    add({weights.identity, weights.identity == 0 ? weights.index : 0});
  }

  void add(std::initializer_list<uint64_t> numbers) {
    add_bytes(numbers.begin(), numbers.size() * sizeof(uint64_t));
  }
  void add_bytes(const void* data, size_t bytes) {
    if (data == nullptr) bytes = 0;
    text += std::to_string(bytes) + ":";
    if (bytes != 0) text.append(static_cast<const char*>(data), bytes);
  }

  std::string text;
};

size_t zero_point_bytes(const quoin_matmul_desc& desc) {
  const size_t count = desc.weight_quantization.zero_point_count;
  if (desc.weight_type != QUOIN_TYPE_U4 || count == 0) return count;
  return desc.n * ((count / desc.n + 1) / 2);
}

}  // namespace

WeightCache* WeightCache::for_weights(const Value& weights, const Settings& settings) {
  if (weights.identity != 0) return settings.shared;
  return weights.uses > 1 ? settings.local : nullptr;
}

Block WeightCache::pack(const Value& weights, const quoin_context& context,
                        quoin_matmul_desc& desc) {
  const quoin_weight_quantization& parameters = desc.weight_quantization;
  Key key(weights);
  key.add({desc.weight_type, desc.weight_layout, desc.k, desc.n, desc.block_size, desc.scale_type,
           desc.weight_row_stride});
  key.add_bytes(parameters.scales, parameters.scale_count * size_of(desc.scale_type));
  key.add_bytes(parameters.zero_points, zero_point_bytes(desc));
  desc.flags |= QUOIN_FLAG_SKIP_CHECKSUM;  // The blob never leaves memory.

  const std::lock_guard<std::mutex> lock(mutex_);
  Entry& entry = entries_[key.text];
  Block blob = entry.blob.lock();
  if (blob == nullptr) {
    call(quoin_matmul_packed_size, &context, &desc, &entry.size);
    blob = allocate(context, entry.size);
    call(quoin_matmul_pack, &context, &desc, blob.get(), entry.size);
    entry.blob = blob;
  }
  desc.weights = nullptr;
  desc.weight_quantization = {};
  desc.packed = blob.get();
  desc.packed_size = entry.size;
  return blob;
}

template <class Desc>
std::shared_ptr<quoin_operator> WeightCache::share(const std::string& key, Desc desc,
                                                   const Create<Desc>& create) {
  const std::lock_guard<std::mutex> lock(mutex_);
  Entry& entry = entries_[key];
  std::shared_ptr<quoin_operator> first = entry.first.lock();
  desc.same_weights = first.get();
  const quoin_operator* created = create(desc);
  if (first == nullptr) entry.first = first = clone_operator(created);
  return first;
}

std::shared_ptr<quoin_operator> WeightCache::share(const Value& weights, bool transposed,
                                                   const quoin_conv2d_desc& desc,
                                                   const Create<quoin_conv2d_desc>& create) {
  Key key(weights);
  key.add({transposed ? 1U : 0U, desc.weight_type, desc.weight_layout, desc.groups,
           desc.stride_height, desc.stride_width, desc.dilation_height, desc.dilation_width,
           desc.flags & QUOIN_FLAG_F32_AS_BF16});
  key.add_bytes(desc.weight_quantization.zero_points, desc.weight_quantization.zero_point_count);
  return share(key.text, desc, create);
}

std::shared_ptr<quoin_operator> WeightCache::share(const Value& weights,
                                                   const quoin_matmul_desc& desc,
                                                   const Create<quoin_matmul_desc>& create) {
  Key key(weights);
  key.add({desc.weight_layout, desc.k, desc.n});
  return share(key.text, desc, create);
}

}  // namespace quoin::graph
