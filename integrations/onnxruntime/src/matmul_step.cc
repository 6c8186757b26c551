// MatMul, Gemm, MatMulInteger, QLinearMatMul and MatMulNBits.
#include <quoin/matmul.h>

#include "layer.h"
#include "step.h"

namespace quoin_ort {
namespace {

class ProductStep : public Step {
 public:
  using Step::Step;

  void create(const quoin_context* context) override {
    create_operator(quoin_matmul_create, context, desc_);
  }

 protected:
  // With packed weights the leading axes are just rows, so the input may have any rank.
  void run_packed(Frame& frame, quoin_matmul_buffers buffers) const {
    const Tensor& input = frame[inputs[0]];
    Dims dims = input.dims;
    require(!dims.empty() && static_cast<size_t>(dims.back()) == desc_.k,
            "the input's last axis does not fit the weights");
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = {2, {product(dims.begin(), dims.end() - 1), desc_.k}};
    const Operator op = clone();
    const quoin_plan plan = reshape(quoin_matmul_reshape, op, sizes, frame);

    dims.back() = static_cast<int64_t>(desc_.n);
    buffers.input = input.data;
    buffers.output = frame.allocate(outputs[0], dims);
    frame.execute(op.get(), plan, quoin_matmul_setup, buffers);
  }

  quoin_matmul_desc desc_ = QUOIN_MATMUL_DESC_INIT;
};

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
  MatMulStep(const Node& node, const quoin_context* context)
      : ProductStep(node), layer_(node, channels_of(node), nodes) {
    inputs = layer_.inputs();
    outputs = {layer_.output};
    layer_.describe(desc_);
    desc_.weight_layout = transposes_weights(node) ? QUOIN_MATRIX_NK : QUOIN_MATRIX_KN;
    const Dims& dims = layer_.weights->dims;
    if (layer_.weights->constant && dims.size() == 2) {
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
    call(quoin_matmul_check, context, &desc_);
  }

  void run(Frame& frame) const override {
    quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
    buffers.input_quantization = layer_.input_quantization(frame);
    if ((desc_.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0) {
      run_unpacked(frame, buffers);
    } else {
      run_packed(frame, buffers);
    }
  }

 private:
  void run_unpacked(Frame& frame, quoin_matmul_buffers buffers) const {
    const Tensor& a = frame[layer_.input];
    const Tensor& b = frame[layer_.weights];
    // As in NumPy, a vector is a row on the left and a column on the right, and loses that axis.
    const bool a_is_row = a.dims.size() == 1;
    const bool b_is_column = b.dims.size() == 1;
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape(a_is_row ? Dims{1, a.dims[0]} : a.dims);
    sizes.weight_shape = to_shape(b_is_column ? Dims{b.dims[0], 1} : b.dims);
    const Operator op = clone();
    const quoin_plan plan = reshape(quoin_matmul_reshape, op, sizes, frame);

    Dims dims = to_dims(plan.output_shape);
    const size_t columns = channels_of(*nodes[0]).count;
    require(columns == 0 || static_cast<size_t>(dims.back()) == columns,
            "the second operand does not have the columns that the model declares");
    if (a_is_row) dims.erase(dims.end() - 2);
    if (b_is_column) dims.pop_back();
    buffers.input = a.data;
    buffers.weights = b.data;
    buffers.bias = layer_.bias();
    buffers.weight_quantization = layer_.weight_quantization();
    buffers.output = frame.allocate(layer_.output, dims);
    frame.execute(op.get(), plan, quoin_matmul_setup, buffers);
  }

  Layer layer_;
};

class FourBitStep : public ProductStep {
 public:
  FourBitStep(const Node& node, const quoin_context* context) : ProductStep(node) {
    require(node.integer("bits", 4) == 4, "the weights are not 4-bit");
    require(node.integer("accuracy_level", 0) == 4, "accuracy_level does not allow int8");
    require(node.input(4) == nullptr, "the blocks are reordered by g_idx");
    const int64_t block_size = node.integer("block_size", 0);
    require(block_size > 0 && block_size <= INT32_MAX, "block_size is out of range");
    inputs = {node.inputs[0]};
    outputs = {node.outputs[0]};

    desc_.input_type = inputs[0]->type;
    desc_.output_type = outputs[0]->type;
    desc_.weight_type = QUOIN_TYPE_U4;
    desc_.k = node.integer("K", 0);
    desc_.n = node.integer("N", 0);
    desc_.block_size = static_cast<uint32_t>(block_size);
    desc_.scale_type = node.inputs[2]->type;
    const size_t blocks = (desc_.k + block_size - 1) / block_size;
    const auto constant = [&](const Value* value, quoin_type type, size_t per_channel) {
      require(
          value->constant && value->type == type && product(value->dims) == desc_.n * per_channel,
          "weights, scales, zero points or bias are not constants of the usual type and size");
      return value->data;
    };
    desc_.weights = constant(node.inputs[1], QUOIN_TYPE_U8, blocks * block_size / 2);
    quoin_weight_quantization& parameters = desc_.weight_quantization;
    parameters.scales = constant(node.inputs[2], desc_.scale_type, blocks);
    parameters.scale_count = desc_.n * blocks;
    if (const Value* zero_points = node.input(3)) {
      parameters.zero_points = constant(zero_points, QUOIN_TYPE_U8, (blocks + 1) / 2);
      parameters.zero_point_count = parameters.scale_count;
    }
    if (const Value* bias = node.input(5)) {
      desc_.bias = constant(bias, QUOIN_TYPE_F32, 1);
      desc_.bias_type = QUOIN_TYPE_F32;
    }
    call(quoin_matmul_check, context, &desc_);
  }

  void run(Frame& frame) const override { run_packed(frame, QUOIN_MATMUL_BUFFERS_INIT); }
};

}  // namespace

StepPointer match_matmul(const Node& node, const quoin_context* context) {
  if (node.op == "com.microsoft.MatMulNBits") return std::make_unique<FourBitStep>(node, context);
  // The host rewrites MatMul and Add as Gemm before a provider sees them.
  if (node.op == "Gemm") {
    require(node.integer("transA", 0) == 0 && node.attribute("alpha", 1.0f) == 1 &&
                node.attribute("beta", 1.0f) == 1,
            "transA, alpha or beta is not the default");
  } else if (node.op != "MatMul" && node.op != "MatMulInteger" && node.op != "QLinearMatMul") {
    return nullptr;
  }
  return std::make_unique<MatMulStep>(node, context);
}

}  // namespace quoin_ort
