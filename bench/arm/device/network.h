// Builds a network with random weights through the graph API, and times it.
#ifndef QUOIN_BENCH_ARM_DEVICE_NETWORK_H
#define QUOIN_BENCH_ARM_DEVICE_NETWORK_H

#include <quoin/graph.h>

#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "layers.h"

namespace bench {

using Dims = std::vector<int64_t>;

// Int4 is for products: its weights have blocks of 32, and the tensors between layers are floats.
enum class Form { kF32, kInt8, kInt4 };

struct Tensor {
  quoin_value value;
  uint32_t channels;
};

// Every call throws std::runtime_error with Quoin's message if that fails.
class Network {
 public:
  // The channels are the input's last axis.
  Network(const char* level, Form form, const Dims& input);

  Tensor input() const { return {input_, static_cast<uint32_t>(input_dims_.back())}; }
  // The image's size is that of `x`, whatever the layer says.
  Tensor convolution(Tensor x, const Layer& layer, float min = -INFINITY, float max = INFINITY);
  Tensor product(Tensor x, uint32_t outputs);
  Tensor add(Tensor a, Tensor b, float min = -INFINITY);
  Tensor max_pool(Tensor x);  // 3 x 3, with a stride of 2.
  Tensor mean_of_pixels(Tensor x);

  // The fastest run on one thread.
  double seconds(Tensor output, double time_to_spend);

 private:
  quoin_value add_value(const quoin_value_desc& desc);
  quoin_value_desc activation() const;
  quoin_value weights(const Dims& dims);
  const void* random_elements(size_t count, bool are_floats, float largest);
  Tensor apply(quoin_operation operation, std::vector<quoin_value> inputs, uint32_t channels);

  Form form_;
  Dims input_dims_;
  std::unique_ptr<quoin_graph, void (*)(quoin_graph*)> graph_{nullptr, quoin_graph_delete};
  quoin_value input_ = QUOIN_NO_VALUE;
  std::deque<std::vector<float>> arrays_;  // The graph points into them.
  std::minstd_rand random_;                // NOLINT(cert-msc32-c,cert-msc51-cpp): runs repeat.
};

}  // namespace bench

#endif
