#include "product_step.h"

#include "shared_weights.h"

namespace quoin_ort {

ProductStep::ProductStep(const Node& node) : Step(node) {
  role = Role::kHeavy;
  reads = writes = Strides::kRows;
}

void ProductStep::create(const Settings& settings) {
  quoin_matmul_desc desc = desc_;
  if (weights_ != nullptr && weights_->shared) {
    settings.weights->use_packed(*weights_, settings.context, desc);
  }
  op_ = create_operator(quoin_matmul_create, settings, desc);
}

void ProductStep::infer(Shapes& shapes) const {
  Dims dims = shapes.dims(0);
  require(!dims.empty() && static_cast<size_t>(dims.back()) == desc_.k,
          "the input's last axis does not fit the weights");
  dims.back() = static_cast<int64_t>(desc_.n);
  shapes.set_output(0, dims);
}

void ProductStep::plan(Planner& planner) const {
  const Tensor& input = planner.input(0);
  const Tensor& output = planner.output(0);
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = {2, {product(input.dims.begin(), input.dims.end() - 1), desc_.k}};
  sizes.input_row_stride = input.row_stride();
  sizes.output_row_stride = output.row_stride();
  planner.launch(op_.get(), quoin_matmul_reshape, sizes, quoin_matmul_setup,
                 [&, quantization = input_quantization(planner)](const Frame& frame) {
                   quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
                   buffers.input = frame.data(input);
                   buffers.output = frame.data(output);
                   buffers.input_quantization = quantization(frame);
                   return buffers;
                 });
}

}  // namespace quoin_ort
