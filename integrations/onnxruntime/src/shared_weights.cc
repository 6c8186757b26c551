#include "shared_weights.h"

#include <string_view>

namespace quoin_ort {
namespace {

// Names alone will not do: the branches of an If may each have their own constant of one name.
class Key {
 public:
  explicit Key(const Value& weights) : text_(weights.name) {
    add_contents(weights.data, weights.bytes());
  }

  void add(std::initializer_list<size_t> numbers) {
    for (const size_t number : numbers) text_ += " " + std::to_string(number);
  }
  void add_contents(const void* data, size_t bytes) {
    if (data == nullptr) bytes = 0;
    add({bytes, std::hash<std::string_view>()({static_cast<const char*>(data), bytes})});
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

size_t zero_point_bytes(const quoin_matmul_desc& desc) {
  const size_t count = desc.weight_quantization.zero_point_count;
  if (desc.weight_type != QUOIN_TYPE_U4 || count == 0) return count;
  return desc.n * ((count / desc.n + 1) / 2);
}

}  // namespace

void SharedWeights::use_packed(const Value& weights, const quoin_context* context,
                               quoin_matmul_desc& desc) {
  const quoin_weight_quantization& parameters = desc.weight_quantization;
  Key key(weights);
  key.add({desc.weight_type, desc.weight_layout, desc.k, desc.n, desc.block_size});
  key.add_contents(parameters.scales, parameters.scale_count * size_of(desc.scale_type));
  key.add_contents(parameters.zero_points, zero_point_bytes(desc));

  const std::lock_guard<std::mutex> lock(mutex_);
  Blob& blob = blobs_[key.text()];
  if (blob.start == nullptr) {
    call(quoin_matmul_packed_size, context, &desc, &blob.size);
    blob.memory.reset(new char[blob.size + QUOIN_PACKED_ALIGNMENT]);
    char* start = blob.memory.get();
    start += -reinterpret_cast<uintptr_t>(start) % QUOIN_PACKED_ALIGNMENT;
    call(quoin_matmul_pack, context, &desc, start, blob.size);
    blob.start = start;
  }
  desc.weights = nullptr;
  desc.weight_quantization = {};
  desc.packed = blob.start;
  desc.packed_size = blob.size;
}

void SharedWeights::share_convolution(
    const Value& weights, bool transposed, quoin_conv2d_desc desc,
    const std::function<const quoin_operator*(const quoin_conv2d_desc&)>& create) {
  Key key(weights);
  key.add({transposed ? 1U : 0U, desc.weight_type, desc.groups, desc.stride_height,
           desc.stride_width, desc.dilation_height, desc.dilation_width});
  key.add_contents(desc.weight_quantization.zero_points, desc.weight_quantization.zero_point_count);

  const std::lock_guard<std::mutex> lock(mutex_);
  Operator& first = convolutions_.try_emplace(key.text(), no_operator()).first->second;
  desc.same_weights = first.get();
  const quoin_operator* created = create(desc);
  if (first != nullptr) return;
  quoin_operator* copy = nullptr;
  call(quoin_clone, created, &copy);
  first.reset(copy);
}

}  // namespace quoin_ort
