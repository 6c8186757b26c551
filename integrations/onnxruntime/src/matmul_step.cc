// MatMul, Gemm, MatMulInteger, QLinearMatMul and QGemm.
#include <algorithm>

#include "product_step.h"
#include "recipe.h"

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
    inputs = layer_.inputs();
    scale_comes_at_run_time_ = inputs.back() != nullptr;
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
    own_inputs_ = inputs.size();
    if (layer_.leaves_gemm_terms) take_gemm_terms(node, settings);
  }

  Steps expand(Graph& graph) override {
    if (terms_.empty()) return {};
    Value* output = outputs[0];
    inputs.resize(own_inputs_);
    outputs[0] = graph.add_value(*layer_.output);
    return terms_.make_steps(graph, *nodes[0], outputs[0], output);
  }

  // With a vector for its second operand, the result lacks the operator's last axis.
  bool absorb(const Step& next) override {
    const bool has_matrices = layer_.weights->dims.size() >= 2 && layer_.input->dims.size() >= 2;
    return (weights_ != nullptr || has_matrices) && ProductStep::absorb(next);
  }

  void create(const Settings& settings) override {
    if (weights_ == nullptr) writes = Strides::kDense;
    ProductStep::create(settings);
  }

 private:
  // alpha * product + beta * C.
  void take_gemm_terms(const Node& node, const Settings& settings) {
    const float alpha = node.attribute("alpha", 1.0f);
    const float beta = node.attribute("beta", 1.0f);
    const Stage multiply = Stage::of_binary(QUOIN_BINARY_MULTIPLY);
    const bool adds = node.input(2) != nullptr;
    // A stage reads only the result before it, so the sum is formed as beta * (ratio * product +
    // C).
    const float ratio = adds && beta != 0 ? alpha / beta : alpha;
    require(std::isnormal(ratio) || alpha == 0, "alpha and beta are too far apart");
    terms_.add(multiply, {}, Operand::of_number(ratio));
    if (adds && beta != 0) {
      terms_.add(Stage::of_binary(QUOIN_BINARY_ADD), {}, take_operand(node.inputs[2], nodes));
      if (beta != 1) terms_.add(multiply, {}, Operand::of_number(beta));
    }
    outputs = {terms_.take_output(layer_.output, nodes)};
    terms_.finish(settings, inputs);
  }

  Dims result_dims(const Shapes& shapes) const override {
    Dims a = shapes.dims(0);
    if (transposes_input_) std::reverse(a.begin(), a.end());
    Dims b = weights_ != nullptr ? weights_->dims : shapes.dims(Layer::kInputs);
    if (desc_.weight_layout == QUOIN_MATRIX_NK) std::reverse(b.begin(), b.end());
    require(!a.empty() && !b.empty(), "an operand is a scalar");
    require(a.back() == b[b.size() < 2 ? 0 : b.size() - 2],
            "the input's last axis does not fit the weights");
    const auto batch = [](const Dims& dims) {
      return dims.size() < 2 ? Dims() : Dims(dims.begin(), dims.end() - 2);
    };
    Dims dims = broadcast(batch(a), batch(b));
    if (a.size() > 1) dims.push_back(a[a.size() - 2]);
    if (b.size() > 1) dims.push_back(b.back());
    require(layer_.fits_channels(b.size() > 1 ? b.back() : 1),
            "the second operand's columns do not fit its bias or scales");
    return dims;
  }

  void plan_result(Planner& planner, const Destination& destination) const override {
    Tensor a = planner.input(0);
    if (transposes_input_) {
      require(a.rank() == 2, "the input is not a matrix");
      const Tensor view = permuted(a, {1, 0});
      a = planner.scratch(a.type, view.dims);
      planner.copy(view, a);
    }
    if (weights_ != nullptr) return plan_packed(planner, a, destination);

    const Tensor& b = planner.input(Layer::kInputs);
    // As in NumPy, a vector is a row on the left and a column on the right.
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape(a.rank() == 1 ? Dims{1, a.dims[0]} : a.dims);
    sizes.weight_shape = to_shape(b.rank() == 1 ? Dims{b.dims[0], 1} : b.dims);
    sizes.input_row_stride = a.row_stride();
    if (b.rank() > 1) sizes.weight_row_stride = b.row_stride();
    launch(planner, destination, quoin_matmul_reshape, sizes, quoin_matmul_setup, in_memory_order,
           [this, a, &b](const Frame& frame) {
             quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
             buffers.input = frame.data(a);
             buffers.weights = frame.data(b);
             buffers.bias = layer_.bias();
             buffers.weight_quantization = layer_.weight_quantization();
             return buffers;
           });
  }

  Layer::InputQuantization input_quantization(const Planner& planner) const override {
    return layer_.input_quantization(planner);
  }

  Layer layer_;
  bool transposes_input_ = nodes[0]->integer("transA", 0) != 0;
  Recipe terms_;
  size_t own_inputs_;  // The others are for `terms_`.
};

const Matcher kMatcher(Round::kLayer,
                       {"MatMul", "Gemm", "MatMulInteger", "QLinearMatMul", "com.microsoft.QGemm"},
                       construct<MatMulStep>);

}  // namespace
}  // namespace quoin_ort
