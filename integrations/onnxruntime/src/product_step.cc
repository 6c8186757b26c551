#include "product_step.h"

#include "shared_weights.h"

namespace quoin_ort {

ProductStep::ProductStep(const Node& node) : LayerStep(node) { reads = writes = Strides::kRows; }

void ProductStep::create(const Settings& settings) {
  quoin_matmul_desc desc = desc_;
  if (weights_ != nullptr && weights_->shared) {
    settings.weights->use_packed(*weights_, settings.context, desc);
  }
  create_layer(quoin_matmul_create, settings, desc);
}

Dims ProductStep::result_dims(const Shapes& shapes) const {
  Dims dims = shapes.dims(0);
  require(!dims.empty() && static_cast<size_t>(dims.back()) == desc_.k,
          "the input's last axis does not fit the weights");
  dims.back() = static_cast<int64_t>(desc_.n);
  return dims;
}

void ProductStep::plan_result(Planner& planner, const Destination& destination) const {
  plan_packed(planner, planner.input(0), destination);
}

void ProductStep::plan_packed(Planner& planner, const Tensor& input,
                              const Destination& destination) const {
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  if (input.rank() >= 2 && input.rank() <= QUOIN_MAX_RANK) {
    sizes.input_shape = to_shape(input.dims);
  } else {
    sizes.input_shape = {2, {product(input.dims.begin(), input.dims.end() - 1), desc_.k}};
  }
  sizes.input_row_stride = input.row_stride();
  sizes.output_row_stride = destination.output.row_stride();
  launch(planner, destination, quoin_matmul_reshape, sizes, quoin_matmul_setup, in_memory_order,
         [input](const Frame& frame) {
           quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
           buffers.input = frame.data(input);
           return buffers;
         });
}

}  // namespace quoin_ort
