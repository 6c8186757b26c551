// MatMul, Gemm, MatMulInteger and QLinearMatMul.
#include <algorithm>

#include "product_step.h"

namespace quoin_ort {
namespace {

bool transposes_weights(const Node& node) { return node.integer("transB", 0) != 0; }

Channels channels_of(const Node& node) {
  const Dims& dims = weight_operand(node)->dims;
  Channels channels;
  if (dims.size() < 2) return channels;
  channels.weight_axis = transposes_weights(node) ? 0 : dims.size() - 1;
  channels.count = std::max<int64_t>(dims[channels.weight_axis], 0);
  channels.output_rank = std::max<size_t>(node.inputs[0]->dims.size(), 1);
  return channels;
}

class MatMulStep : public ProductStep {
 public:
  MatMulStep(const Node& node, const Settings& settings)
      : ProductStep(node), layer_(node, channels_of(node), nodes) {
    require(node.integer("transA", 0) == 0 && node.attribute("alpha", 1.0f) == 1 &&
                node.attribute("beta", 1.0f) == 1,
            "transA, alpha or beta is not the default");
    inputs = layer_.inputs();
    outputs = {layer_.output};
    layer_.describe(desc_);
    desc_.weight_layout = transposes_weights(node) ? QUOIN_MATRIX_NK : QUOIN_MATRIX_KN;
    const Dims& dims = layer_.weights->dims;
    if (layer_.weights->constant && dims.size() == 2) {
      weights_ = layer_.weights;
      desc_.k = dims[transposes_weights(node) ? 1 : 0];
      desc_.n = dims[transposes_weights(node) ? 0 : 1];
    } else {
      require(layer_.input->has_rank &&
                  std::max(layer_.input->dims.size(), dims.size()) <= QUOIN_MAX_RANK,
              "an operand's rank is unknown or above 6");
      inputs.push_back(layer_.weights);
      desc_.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
      desc_.weights = nullptr;
      desc_.bias = nullptr;
      desc_.weight_quantization = {};
    }
    call(quoin_matmul_check, settings.context, &desc_);
  }

  void infer(Shapes& shapes) const override {
    if (weights_ != nullptr) return ProductStep::infer(shapes);
    const Dims& a = shapes.dims(0);
    Dims b = shapes.dims(Layer::kInputs);
    require(!a.empty() && !b.empty(), "an operand is a scalar");
    if (desc_.weight_layout == QUOIN_MATRIX_NK) std::reverse(b.begin(), b.end());
    const auto batch = [](const Dims& dims) {
      return dims.size() < 2 ? Dims() : Dims(dims.begin(), dims.end() - 2);
    };
    Dims dims = broadcast(batch(a), batch(b));
    if (a.size() > 1) dims.push_back(a[a.size() - 2]);
    if (b.size() > 1) dims.push_back(b.back());
    require(layer_.fits_channels(b.size() > 1 ? b.back() : 1),
            "the second operand's columns do not fit its bias or scales");
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    if (weights_ != nullptr) return ProductStep::plan(planner);
    const Tensor& a = planner.input(0);
    const Tensor& b = planner.input(Layer::kInputs);
    const Tensor& output = planner.output(0);
    // As in NumPy, a vector is a row on the left and a column on the right.
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape(a.rank() == 1 ? Dims{1, a.dims[0]} : a.dims);
    sizes.weight_shape = to_shape(b.rank() == 1 ? Dims{b.dims[0], 1} : b.dims);
    sizes.input_row_stride = a.row_stride();
    if (b.rank() > 1) sizes.weight_row_stride = b.row_stride();
    planner.launch(op_.get(), quoin_matmul_reshape, sizes, quoin_matmul_setup,
                   [&, quantization = input_quantization(planner)](const Frame& frame) {
                     quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
                     buffers.input = frame.data(a);
                     buffers.weights = frame.data(b);
                     buffers.output = frame.data(output);
                     buffers.input_quantization = quantization(frame);
                     buffers.bias = layer_.bias();
                     buffers.weight_quantization = layer_.weight_quantization();
                     return buffers;
                   });
  }

  void create(const Settings& settings) override {
    if (weights_ == nullptr) writes = Strides::kDense;
    ProductStep::create(settings);
  }

 private:
  Layer::InputQuantization input_quantization(const Planner& planner) const override {
    return layer_.input_quantization(planner);
  }

  Layer layer_;
};

const Matcher kMatcher(Round::kLayer, {"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul"},
                       construct<MatMulStep>);

}  // namespace
}  // namespace quoin_ort
