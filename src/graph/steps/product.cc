// Matrix products: by packed weights, or by a second operand that comes at run time.
#include "graph/steps/blockwise.h"
#include "graph/steps/layer.h"
#include "graph/steps/weight_cache.h"

namespace quoin::graph {
namespace {

// With packed weights, all the input's axes but the last are just rows.
class PackedProductStep final : public LayerStep {
 public:
  PackedProductStep(const Operation& product, const Settings& settings) : LayerStep(product) {
    const Value& weights = *operation.inputs[kWeights];
    const quoin_input_rounding rounding = operation.as.product.input_rounding;
    const size_t n_axis = operation.as.product.transposes_b != 0 ? 0 : 1;
    desc_.weight_layout = n_axis == 0 ? QUOIN_MATRIX_NK : QUOIN_MATRIX_KN;
    desc_.n = narrow(weights.dims[n_axis]);
    desc_.k = narrow(weights.dims[1 - n_axis]);
    support(desc_.n <= 1 << 24, "there are more than 2^24 columns");
    const quoin_type input_type = operation.inputs[kInput]->type();
    support(input_type != QUOIN_TYPE_F16 && operation.result().type() != QUOIN_TYPE_F16,
            "the input or the result is F16");
    const bool is_blockwise =
        is_4bit(weights.type()) || weights.is_blockwise() ||
        (is_8bit(weights.type()) && is_float(input_type) && rounding != QUOIN_INPUT_BY_ROW);
    if (!is_blockwise) read_weight_parameters({desc_.n, n_axis});
    if (desc_.n != 0) read_bias(desc_.n);
    describe_layer(desc_);
    if (is_blockwise) blockwise_.emplace(weights, rounding, desc_);
    if (is_float(weights.type())) desc_.flags |= settings.bf16_flag;
    call(quoin_matmul_check, settings.context, &desc_);
    check_posts(settings);
    reads = writes = Strides::kRows;
  }

  void create(const Settings& settings) override {
    create_posts(settings, desc_);
    if (blockwise_) blockwise_->rearrange(desc_);
    const Value& weights = *operation.inputs[kWeights];
    std::vector<float> reals;
    const bool rounds = (desc_.flags & QUOIN_FLAG_F32_AS_BF16) != 0;
    if (operation.has_many_rows && !rounds) {
      reals = weights.reals();
      desc_.weight_type = QUOIN_TYPE_F32;
      desc_.weights = reals.data();
    }
    const auto create_from = [&](const quoin_matmul_desc& desc) {
      op_ = create_operator(quoin_matmul_create, settings, desc);
      return op_.get();
    };
    WeightCache* cache = WeightCache::for_weights(weights, settings);
    if (cache != nullptr && rounds) {
      shared_ = cache->share(weights, desc_, create_from);
    } else {
      if (cache != nullptr) blob_ = cache->pack(weights, *settings.context, desc_);
      create_from(desc_);
    }
    blockwise_.reset();
  }

  // Products of one input quantize it once.
  bool plan_group(Planner& planner) const override {
    const Tensor input = input_rows(planner);
    std::vector<quoin_operator*> ops;
    std::vector<Tensor> outputs;
    for (size_t i = 0; i < operation.group_size; ++i) {
      Planner own = planner.member(i);
      outputs.push_back(own.staged(own.output(), writes));
      ops.push_back(own.reshape(static_cast<const PackedProductStep&>(own.step()).op_,
                                quoin_matmul_reshape, sizes_of(input, outputs.back())));
    }
    const auto set_up = [=](const Frame& frame) {
      quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
      buffers.input = frame.data(input);
      for (size_t i = 0; i < ops.size(); ++i) {
        buffers.output = frame.data(outputs[i]);
        frame.set_up(ops[i], quoin_matmul_setup, buffers);
      }
    };
    planner.add(set_up, Repeat::kIfMoved);
    planner.add([ops](const Frame& frame) {
      call(quoin_matmul_run_together, ops.data(), ops.size(), frame.executor);
    });
    return true;
  }

 private:
  bool can_fuse(const Planner& planner) const override {
    return planner.input(kInput).rank() <= QUOIN_MAX_RANK;
  }

  Tensor input_rows(Planner& planner) const {
    const Tensor input = planner.input(kInput);
    const bool transposes = operation.as.product.transposes_a != 0;
    return planner.fitted(transposes ? with_last_axes_swapped(input) : input, reads);
  }

  static quoin_matmul_sizes sizes_of(const Tensor& input, const Tensor& output) {
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    const bool keeps_axes = input.rank() >= 2 && input.rank() <= QUOIN_MAX_RANK;
    sizes.input_shape = to_shape(
        keeps_axes ? input.dims
                   : Dims{product(input.dims, 0, input.rank() - 1), input.dims.from_end(1)});
    sizes.input_row_stride = input.row_stride();
    sizes.output_row_stride = output.row_stride();
    return sizes;
  }

  void plan_result(Planner& planner, Destination destination) const override {
    const Tensor input = input_rows(planner);
    destination.output = planner.staged(destination.output, writes);
    launch(planner, op_, quoin_matmul_reshape, sizes_of(input, destination.output),
           quoin_matmul_setup, source_of(planner, input), destination,
           [](const Frame& /*frame*/, auto& /*buffers*/) {});
  }

  quoin_matmul_desc desc_ = QUOIN_MATMUL_DESC_INIT;
  std::optional<BlockwiseWeights> blockwise_;
  Block blob_;
  std::shared_ptr<quoin_operator> shared_;
  Operator op_;
};

class RunTimeProductStep final : public LayerStep {
 public:
  RunTimeProductStep(const Operation& product, const Settings& settings) : LayerStep(product) {
    const Value& weights = *operation.inputs[kWeights];
    support(is_float(operation.inputs[kInput]->type()) == is_float(weights.type()) &&
                weights.type() != QUOIN_TYPE_F16,
            "the operands are not both F32 or both 8-bit");
    read_weight_parameters({0, n_axis(weights.has_rank ? weights.dims.size() : 2)});
    read_bias(0);
    describe_layer(desc_);
    desc_.flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
    desc_.weights = desc_.bias = nullptr;
    desc_.weight_quantization = {};
    call(quoin_matmul_check, settings.context, &desc_);
    check_posts(settings);
    reads = Strides::kOuter;
  }

  void create(const Settings& settings) override {
    create_posts(settings, desc_);
    for (const quoin_matrix_layout layout : {QUOIN_MATRIX_NK, QUOIN_MATRIX_KN}) {
      desc_.weight_layout = layout;
      ops_[layout] = create_operator(quoin_matmul_create, settings, desc_);
    }
  }

  bool packs(size_t input) const override { return input == kBias; }

  // A transposed view is the other layout.
  Strides strides_of_input(size_t input) const override {
    return input == kWeights ? Strides::kForward : LayerStep::strides_of_input(input);
  }

 private:
  size_t n_axis(size_t rank) const {
    return rank < 2 ? SIZE_MAX - 1 : rank - (operation.as.product.transposes_b != 0 ? 2 : 1);
  }

  // With a vector for an operand, the result lacks one of the operator's axes.
  bool can_fuse(const Planner& planner) const override {
    const auto [least, most] =
        std::minmax({planner.input(kInput).rank(), planner.input(kWeights).rank()});
    return least >= 2 && most <= QUOIN_MAX_RANK;
  }

  void plan_result(Planner& planner, Destination destination) const override {
    Tensor a = planner.input(kInput);
    Tensor b = planner.input(kWeights);
    const Grid* grid = operation.inputs[kWeights]->grid.get();
    require(grid == nullptr || to_axis(grid->axis, b.rank()) == n_axis(b.rank()),
            "the weights' scales do not follow the output channels");
    Tensor& output = destination.output = planner.staged(destination.output, Strides::kDense);
    if (operation.as.product.transposes_a != 0) a = with_last_axes_swapped(a);
    if (operation.as.product.transposes_b != 0) b = with_last_axes_swapped(b);
    if (b.rank() == 1) {
      b = with_axes_at(b, 1);
      output = with_axes_at(output, output.rank());
    }
    if (a.rank() == 1) {
      a = with_axes_at(a, 0);
      output = with_axes_at(output, output.rank() - 1);
    }
    b.channels_last = false;
    const bool is_transposed =
        !fits(b, Strides::kOuter) && fits(with_last_axes_swapped(b), Strides::kOuter);
    b = planner.fitted(is_transposed ? with_last_axes_swapped(b) : b, Strides::kOuter);
    plan_matrices(planner, planner.fitted(a, reads), b, is_transposed, destination);
  }

  static void describe_matrices(const Tensor& tensor, size_t& row_stride, size_t* batch_strides) {
    size_t strides[QUOIN_MAX_RANK] = {};
    describe_strides(tensor, strides);
    row_stride = strides[tensor.rank() - 2];
    std::copy_n(strides, tensor.rank() - 2, batch_strides);
  }

  void plan_matrices(Planner& planner, const Tensor& a, const Tensor& b, bool is_transposed,
                     const Destination& destination) const {
    const Tensor& output = destination.output;
    if (output.rank() > QUOIN_MAX_RANK) {
      for (int64_t i = 0; i < output.dims[0]; ++i) {
        const auto entry = [&](const Tensor& tensor) {
          return tensor.rank() < output.rank() ? tensor : entry_of(tensor, i % tensor.dims[0]);
        };
        plan_matrices(planner, entry(a), entry(b), is_transposed, {entry(output), {}});
      }
      return;
    }
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape(a.dims);
    sizes.weight_shape = to_shape(b.dims);
    describe_matrices(a, sizes.input_row_stride, sizes.input_batch_strides);
    describe_matrices(b, sizes.weight_row_stride, sizes.weight_batch_strides);
    std::vector<uint32_t> bias = bias_;
    const auto columns = static_cast<size_t>(output.dims.from_end(1));
    require(bias.size() <= 1 || bias.size() == columns, "the bias does not fit the columns");
    if (bias.size() == 1) bias.assign(columns, bias_[0]);
    launch(planner, ops_[is_transposed ? QUOIN_MATRIX_NK : QUOIN_MATRIX_KN], quoin_matmul_reshape,
           sizes, quoin_matmul_setup, source_of(planner, a), destination,
           [this, b, bias](const Frame& frame, auto& buffers) {
             buffers.weights = frame.data(b);
             buffers.bias = bias.empty() ? nullptr : bias.data();
             buffers.weight_quantization = weight_quantization();
           });
  }

  quoin_matmul_desc desc_ = QUOIN_MATMUL_DESC_INIT;
  Operator ops_[2];  // By layout.
};

}  // namespace

StepPointer make_product(const Operation& operation, const Settings& settings) {
  const Value& weights = *operation.inputs[kWeights];
  if (weights.is_constant() && weights.dims.size() == 2) {
    return std::make_unique<PackedProductStep>(operation, settings);
  }
  return std::make_unique<RunTimeProductStep>(operation, settings);
}

}  // namespace quoin::graph
