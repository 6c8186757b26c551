// Products with blockwise weights: MatMulNBits, and MatMul or Gemm after a blocked
// DequantizeLinear.
#include <algorithm>
#include <cstring>

#include "pattern.h"
#include "product_step.h"

namespace quoin_ort {
namespace {

using Bytes = std::vector<uint8_t>;

bool is_4bit(quoin_type type) { return type == QUOIN_TYPE_U4 || type == QUOIN_TYPE_S4; }

// The bits of element `index` of a dense constant of 4 or 8 bits.
uint8_t code_at(const Value& codes, size_t index) {
  const auto* bytes = static_cast<const uint8_t*>(codes.data);
  return is_4bit(codes.type) ? (bytes[index / 2] >> index % 2 * 4) & 15 : bytes[index];
}

// Rows of codes, each padded to whole bytes.
template <typename Code>
Bytes pack_codes(size_t rows, size_t length, size_t bits, const Code& code) {
  const size_t row_bytes = (length * bits + 7) / 8;
  Bytes bytes(rows * row_bytes);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < length; ++i) {
      bytes[row * row_bytes + i * bits / 8] |= static_cast<uint8_t>(code(row, i) << i * bits % 8);
    }
  }
  return bytes;
}

float float_at(const Value& constant, size_t index) {
  if (constant.type == QUOIN_TYPE_F32) return static_cast<const float*>(constant.data)[index];
  const int half = static_cast<const uint16_t*>(constant.data)[index];
  const int exponent = half >> 10 & 31;
  const int mantissa = half & 1023;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * mantissa : 1024 + mantissa), exponent - 25);
  if (exponent == 31) size = mantissa == 0 ? INFINITY : NAN;
  return half >> 15 != 0 ? -size : size;
}

bool is_floats(const Value& value, size_t count) {
  return value.constant && (value.type == QUOIN_TYPE_F32 || value.type == QUOIN_TYPE_F16) &&
         product(value.dims) == count;
}

// One product's descriptor, and whatever had to be rearranged for it.
class Blockwise {
 public:
  Blockwise(const Node& node, const Settings& settings, Nodes& nodes) : output(node.outputs[0]) {
    desc.input_type = node.inputs[0]->type;
    desc.output_type = output->type;
    if (node.op == "com.microsoft.MatMulNBits") {
      read_nbits(node);
    } else {
      read_dequantize(node, nodes);
    }
    take_added_bias(node, nodes);
    call(quoin_matmul_check, settings.context, &desc);
  }
  Blockwise(const Blockwise&) = delete;
  Blockwise& operator=(const Blockwise&) = delete;

  // Once the operator has its own copy.
  void release() {
    for (Bytes* bytes : {&codes_, &scales_, &zero_points_}) Bytes().swap(*bytes);
  }

  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  const Value* weights = nullptr;
  Value* output;

 private:
  void set_block_size(int64_t size) {
    require(size >= 0 && size <= INT32_MAX, "block_size is out of range");
    desc.block_size = static_cast<uint32_t>(size);
    blocks_ = size == 0 ? 1 : (desc.k + desc.block_size - 1) / desc.block_size;
    desc.weight_quantization.scale_count = desc.n * blocks_;
  }

  void set_zero_points(const void* data) {
    desc.weight_quantization.zero_points = data;
    desc.weight_quantization.zero_point_count = desc.n * blocks_;
  }

  void set_bias(const Value& bias) {
    require(is_floats(bias, desc.n) &&
                (bias.dims.empty() || product(bias.dims) == static_cast<size_t>(bias.dims.back())),
            "the bias is not a constant with one value for each column");
    for (size_t i = 0; i < desc.n; ++i) bias_.push_back(float_at(bias, i));
    desc.bias = bias_.data();
    desc.bias_type = QUOIN_TYPE_F32;
  }

  void read_nbits(const Node& node) {
    const int64_t bits = node.integer("bits", 4);
    require(bits == 4 || bits == 8, "the weights are not 4-bit or 8-bit");
    require(node.input(4) == nullptr, "the blocks are reordered by g_idx");
    require(node.integer("weight_prepacked", 0) == 0,
            "the weights are packed for another provider");
    require(node.integer("block_size", 0) > 0, "block_size is out of range");
    // The lower levels allow f16 or bf16 at most, and f32 is always allowed.
    desc.flags = node.integer("accuracy_level", 0) == 4 ? QUOIN_FLAG_QUANTIZE_BY_BLOCK
                                                        : QUOIN_FLAG_FLOAT_ACTIVATIONS;
    desc.weight_type = bits == 4 ? QUOIN_TYPE_U4 : QUOIN_TYPE_U8;
    desc.k = node.integer("K", 0);
    desc.n = node.integer("N", 0);
    set_block_size(node.integer("block_size", 0));
    const auto is_bytes = [&](const Value& value, size_t codes) {
      return value.constant && value.type == QUOIN_TYPE_U8 &&
             product(value.dims) == desc.n * ((codes * bits + 7) / 8);
    };
    weights = node.inputs[1];
    const Value& scales = *node.inputs[2];
    require(is_bytes(*weights, blocks_ * desc.block_size) && is_floats(scales, desc.n * blocks_),
            "the weights or scales are not constants of the usual type and size");
    desc.weights = weights->data;
    desc.weight_quantization.scales = scales.data;
    desc.scale_type = scales.type;
    if (const Value* given = node.input(3); given != nullptr && is_bytes(*given, blocks_)) {
      set_zero_points(given->data);
    } else if (given != nullptr) {
      require(is_floats(*given, desc.n * blocks_),
              "the zero points are not a constant of the usual size");
      zero_points_ = pack_codes(desc.n, blocks_, bits, [&](size_t column, size_t block) {
        const float value = float_at(*given, column * blocks_ + block);
        require(value >= 0 && value < static_cast<float>(1 << bits) && value == std::floor(value),
                "a zero point is not one of the weights' codes");
        return static_cast<int>(value);
      });
      set_zero_points(zero_points_.data());
    }
    if (const Value* bias = node.input(5)) set_bias(*bias);
  }

  void read_dequantize(const Node& node, Nodes& nodes) {
    require(node.integer("transA", 0) == 0 && node.attribute("alpha", 1.0f) == 1 &&
                node.attribute("beta", 1.0f) == 1,
            "transA, alpha or beta is not the default");
    const Node& dequantize = *node.inputs[1]->producer;
    nodes.push_back(&dequantize);
    weights = dequantize.inputs[0];
    const size_t k_axis = node.integer("transB", 0) != 0 ? 1 : 0;
    desc.flags = QUOIN_FLAG_FLOAT_ACTIVATIONS;
    desc.weight_type = weights->type;
    desc.weight_layout = k_axis == 1 ? QUOIN_MATRIX_NK : QUOIN_MATRIX_KN;
    desc.weights = weights->data;
    desc.k = weights->dims[k_axis];
    desc.n = weights->dims[1 - k_axis];
    set_block_size(dequantize.integer("block_size", 0));

    const Value& scales = *dequantize.inputs[1];
    const size_t axis = to_axis(dequantize.integer("axis", 1), 2);
    const bool per_tensor = desc.block_size == 0 && is_floats(scales, 1);
    require(per_tensor ||
                (is_floats(scales, desc.n * blocks_) && (axis == k_axis) == (desc.block_size != 0)),
            "the scales are not constant, or do not go by columns and by blocks of K");
    const auto index = [&](size_t column, size_t block) -> size_t {
      if (per_tensor) return 0;
      return k_axis == 0 ? block * desc.n + column : column * blocks_ + block;
    };
    const size_t size = size_of(desc.scale_type = scales.type);
    scales_.resize(desc.n * blocks_ * size);
    for (size_t i = 0; i < desc.n * blocks_; ++i) {
      std::memcpy(&scales_[i * size],
                  static_cast<const char*>(scales.data) + index(i / blocks_, i % blocks_) * size,
                  size);
    }
    desc.weight_quantization.scales = scales_.data();

    // ONNX's default zero point is 0, where Quoin's is the middle code. S4 takes none, so with them
    // it becomes U4.
    const Value* given = dequantize.input(2);
    require(given == nullptr || (given->constant && given->type == weights->type &&
                                 product(given->dims) == product(scales.dims)),
            "the zero points are not a constant like the scales");
    const auto is_set = [](uint8_t byte) { return byte != 0; };
    const auto* bytes = given != nullptr ? static_cast<const uint8_t*>(given->data) : nullptr;
    const bool any = given != nullptr && std::any_of(bytes, bytes + given->bytes(), is_set);
    const size_t bits = is_4bit(weights->type) ? 4 : 8;
    const uint8_t flip = any && weights->type == QUOIN_TYPE_S4 ? 8 : 0;
    if (flip != 0) desc.weight_type = QUOIN_TYPE_U4;
    if (any || weights->type == QUOIN_TYPE_U4 || weights->type == QUOIN_TYPE_U8) {
      zero_points_ = pack_codes(desc.n, blocks_, bits, [&](size_t column, size_t block) {
        return any ? code_at(*given, index(column, block)) ^ flip : 0;
      });
      set_zero_points(zero_points_.data());
    }

    // ONNX does not pad its rows to whole bytes, or to whole blocks.
    const auto length = static_cast<size_t>(weights->dims[1]);
    desc.weight_row_stride = (length * bits + 7) / 8;
    if (length * bits % 8 != 0) {
      codes_ = pack_codes(weights->dims[0], length, bits, [&](size_t row, size_t i) {
        return code_at(*weights, row * length + i);
      });
    } else if (flip != 0) {
      const auto* first = static_cast<const uint8_t*>(weights->data);
      codes_.assign(first, first + weights->bytes());
    }
    for (uint8_t& byte : codes_) byte ^= flip * 0x11;
    if (!codes_.empty()) desc.weights = codes_.data();
    if (const Value* bias = node.input(2)) set_bias(*bias);
  }

  // The operator adds its bias last, so this changes no result.
  void take_added_bias(const Node& node, Nodes& nodes) {
    const Node* add = sole_consumer(output, "Add");
    if (add == nullptr || desc.bias_type != QUOIN_TYPE_NONE || output->type != QUOIN_TYPE_F32)
      return;
    const Value* bias = other_operand(*add, node.outputs[0]);
    if (bias->dims.size() != 1 || !is_floats(*bias, desc.n)) return;
    set_bias(*bias);
    nodes.push_back(add);
    output = add->outputs[0];
  }

  size_t blocks_ = 0;
  Bytes codes_;
  Bytes scales_;
  Bytes zero_points_;
  std::vector<float> bias_;
};

class BlockwiseStep : public ProductStep {
 public:
  BlockwiseStep(const Node& node, const Settings& settings)
      : ProductStep(node), product_(node, settings, nodes) {
    inputs = {node.inputs[0]};
    outputs = {product_.output};
    weights_ = product_.weights;
    desc_ = product_.desc;
    streams_weights = true;
  }

  void create(const Settings& settings) override {
    ProductStep::create(settings);
    product_.release();
  }

 private:
  Blockwise product_;
};

// Products that quantize one input, such as attention's queries, keys and values, do so once.
class SiblingsStep : public Step {
 public:
  SiblingsStep(const Nodes& siblings, const Settings& settings) : Step(*siblings[0]) {
    role = Role::kHeavy;
    streams_weights = true;
    reads = writes = Strides::kRows;
    inputs = {siblings[0]->inputs[0]};
    for (const Node* node : siblings) {
      nodes.push_back(node);
      outputs.push_back(products_.emplace_back(*node, settings, nodes).output);
    }
  }

  void create(const Settings& settings) override {
    for (Blockwise& product : products_) {
      ops_.push_back(create_operator(quoin_matmul_create, settings, product.desc));
      product.release();
    }
  }

  void infer(Shapes& shapes) const override {
    for (size_t i = 0; i < products_.size(); ++i) {
      Dims dims = shapes.dims(0);
      require(!dims.empty() && static_cast<size_t>(dims.back()) == products_[i].desc.k,
              "the input's last axis does not fit the weights");
      dims.back() = static_cast<int64_t>(products_[i].desc.n);
      shapes.set_output(i, dims);
    }
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = {2,
                         {product(input.dims.begin(), input.dims.end() - 1), products_[0].desc.k}};
    sizes.input_row_stride = input.row_stride();
    std::vector<quoin_operator*> ops;
    std::vector<const Tensor*> results;
    for (size_t i = 0; i < ops_.size(); ++i) {
      results.push_back(&planner.output(i));
      sizes.output_row_stride = results[i]->row_stride();
      ops.push_back(planner.reshape(ops_[i].get(), quoin_matmul_reshape, sizes));
    }
    planner.add([&input, ops, results](const Frame& frame) {
      quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
      buffers.input = frame.data(input);
      buffers.workspace = frame.workspace;
      buffers.workspace_size = frame.workspace_size;
      for (size_t i = 0; i < ops.size(); ++i) {
        buffers.output = frame.data(*results[i]);
        call(quoin_matmul_setup, ops[i], &buffers);
      }
      call(quoin_matmul_run_together, ops.data(), ops.size(), frame.executor);
    });
  }

 private:
  std::deque<Blockwise> products_;
  std::vector<Operator> ops_;
};

// A pair is usually a gated feed-forward block, which gains more from post-operations.
StepPointer match_siblings(const Node& node, const Settings& settings) {
  Nodes siblings;
  for (const Node* reader : node.inputs[0]->consumers) {
    if (reader->op == node.op && reader->inputs[0] == node.inputs[0] &&
        reader->integer("accuracy_level", 0) == 4 && !reader->inputs[1]->shared) {
      siblings.push_back(reader);
    }
  }
  if (siblings.size() < 3 || siblings[0] != &node) return nullptr;
  return std::make_unique<SiblingsStep>(siblings, settings);
}

// 8-bit weights without blocks belong to the integer product.
StepPointer match_dequantized(const Node& node, const Settings& settings) {
  const Node* dequantize = private_producer(node.inputs[1], "DequantizeLinear");
  if (dequantize == nullptr) return nullptr;
  const Value& weights = *dequantize->inputs[0];
  const bool blocked_bytes = is_8bit(weights.type) && dequantize->integer("block_size", 0) != 0;
  if (!weights.constant || weights.dims.size() != 2 || !(is_4bit(weights.type) || blocked_bytes)) {
    return nullptr;
  }
  return std::make_unique<BlockwiseStep>(node, settings);
}

const Matcher kSiblings(Round::kPattern, {"com.microsoft.MatMulNBits"}, match_siblings);
const Matcher kDequantized(Round::kPattern, {"MatMul", "Gemm"}, match_dequantized);
const Matcher kSingle(Round::kLayer, {"com.microsoft.MatMulNBits"}, construct<BlockwiseStep>);

}  // namespace
}  // namespace quoin_ort
