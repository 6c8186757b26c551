// MatMulNBits.
#include "product_step.h"

namespace quoin_ort {
namespace {

class FourBitStep : public ProductStep {
 public:
  FourBitStep(const Node& node, const Settings& settings) : ProductStep(node) {
    require(node.integer("bits", 4) == 4, "the weights are not 4-bit");
    require(node.integer("accuracy_level", 0) == 4, "accuracy_level does not allow int8");
    require(node.input(4) == nullptr, "the blocks are reordered by g_idx");
    const int64_t block_size = node.integer("block_size", 0);
    require(block_size > 0 && block_size <= INT32_MAX, "block_size is out of range");
    inputs = {node.inputs[0]};
    weights_ = node.inputs[1];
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
    quoin_weight_quantization& scaling = desc_.weight_quantization;
    scaling.scales = constant(node.inputs[2], desc_.scale_type, blocks);
    scaling.scale_count = desc_.n * blocks;
    if (const Value* zero_points = node.input(3)) {
      scaling.zero_points = constant(zero_points, QUOIN_TYPE_U8, (blocks + 1) / 2);
      scaling.zero_point_count = scaling.scale_count;
    }
    if (const Value* bias = node.input(5)) {
      desc_.bias = constant(bias, QUOIN_TYPE_F32, 1);
      desc_.bias_type = QUOIN_TYPE_F32;
    }
    call(quoin_matmul_check, settings.context, &desc_);
  }
};

const Matcher kMatcher(Round::kLayer, {"com.microsoft.MatMulNBits"}, construct<FourBitStep>);

}  // namespace
}  // namespace quoin_ort
