#include "graph/steps/layer.h"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "graph/ir/infer.h"
#include "graph/ir/interpret.h"
#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

uint32_t bits_of(float real) {
  uint32_t bits = 0;
  std::memcpy(&bits, &real, sizeof bits);
  return bits;
}

// In double, so that the product of an int32 code and its scale loses nothing.
double exact_real(const Value& bias, size_t index) {
  if (is_float(bias.type())) return float_at(bias.type(), bias.data, index);
  const quoin_quantization given = bias.parameters(index % bias.parameter_count());
  return static_cast<double>(integer_at(bias.type(), bias.data, index) - given.zero_point) *
         given.scale;
}

// A bias is a whole number of the sums' steps if it was quantized with the usual scale. Rounding
// any other could change a code, so such a layer must give floats.
int32_t whole_steps(double real, float step) {
  const double count = real == 0 ? 0 : std::nearbyint(real / step);
  const bool is_whole = std::fabs(count * step - real) <= 2 * FLT_EPSILON * std::fabs(real);
  support(is_whole && count >= INT32_MIN && count <= INT32_MAX,
          "the bias is not a whole number of the sums' steps");
  return static_cast<int32_t>(count);
}

}  // namespace

// The operators want parameters by full output channel.
void LayerStep::read_weight_parameters(const Channels& channels) {
  const Value& weights = *operation.inputs[kWeights];
  if (is_float(weights.type())) return;
  const size_t given = weights.parameter_count();
  size_t count = 1;
  size_t repeat = 1;
  if (weights.grid != nullptr) {
    support(!weights.is_blockwise(), "the weights' scales are not by channel");
    const size_t axis = to_axis(weights.grid->axis, weights.has_rank ? weights.dims.size() : 2);
    count = channels.count != 0 ? channels.count : given;
    const bool by_group = axis == channels.group_axis;
    support(by_group || axis == channels.weight_axis,
            "the weights' scales do not follow the output channels");
    if (by_group) repeat = count / given;
  }
  // A step is made several times as a graph compiles, so the usual forms are copied whole.
  if (const auto& grid = weights.grid;
      grid != nullptr && count == given && grid->scales != nullptr &&
      grid->scale_type == QUOIN_TYPE_F32 && grid->zero_points != nullptr) {
    const auto* scales = static_cast<const float*>(grid->scales);
    weight_scales_.assign(scales, scales + count);
    const auto* zero_points = static_cast<const uint8_t*>(grid->zero_points);
    weight_zero_points_.assign(zero_points, zero_points + count);
    return;
  }
  for (size_t channel = 0; channel < count; ++channel) {
    const quoin_quantization parameters = weights.parameters(channel / repeat % given);
    weight_scales_.push_back(parameters.scale);
    weight_zero_points_.push_back(static_cast<uint8_t>(parameters.zero_point));
  }
}

void LayerStep::read_bias(size_t channels) {
  const Value& result = operation.result();
  support(
      operation.inputs[kScale] == nullptr || (result.is_f32() && operation.outputs[0]->is_f32()),
      "a scale that comes at run time needs a float output");
  const Value* bias = operation.inputs[kBias];
  if (bias == nullptr) return;
  support(bias->is_constant() && !bias->is_blockwise(), "the bias is not a constant");
  const size_t given = bias->count();
  if (channels == 0) channels = std::max(given, weight_scales_.size());
  require(given == channels || given == 1, "the bias does not have one value for each channel");

  const bool counts_steps = !bias->is_real();
  require(!counts_steps || is_8bit(operation.inputs[kInput]->type()),
          "a bias that counts steps needs an input of codes");
  bias_type_ = counts_steps || !result.is_f32() ? QUOIN_TYPE_S32 : QUOIN_TYPE_F32;
  support(bias_type_ == QUOIN_TYPE_F32 || !weight_scales_.empty(), "the result is not F32");
  if (given == channels && given != 0 &&
      (counts_steps || (is_float(bias->type()) && result.is_f32()))) {
    const std::vector<float> reals = counts_steps ? std::vector<float>() : bias->reals();
    bias_.resize(channels);
    std::memcpy(bias_.data(), counts_steps ? bias->data : reals.data(),
                channels * sizeof(bias_[0]));
    return;
  }
  for (size_t channel = 0; channel < channels; ++channel) {
    const double real = exact_real(*bias, channel % given);
    if (bias_type_ == QUOIN_TYPE_F32) {
      bias_.push_back(bits_of(static_cast<float>(real)));
      continue;
    }
    const float step = operation.inputs[kInput]->encoding.quantization.scale *
                       weight_scales_[channel % weight_scales_.size()];
    bias_.push_back(counts_steps ? static_cast<int32_t>(real) : whole_steps(real, step));
  }
}

quoin_weight_quantization LayerStep::weight_quantization() const {
  return {weight_scales_.data(), weight_zero_points_.data(), weight_scales_.size(),
          weight_zero_points_.size()};
}

void LayerStep::check_posts(const Settings& settings) const {
  for (const Post& post : operation.posts) check_stage(*post.stage, settings);
}

void LayerStep::create_stages(const Settings& settings) {
  const auto source = [](bool is_previous) -> quoin_post_source {
    return is_previous ? QUOIN_POST_PREVIOUS : QUOIN_POST_TENSOR;
  };
  for (const Post& post : operation.posts) {
    stages_.push_back(create_stage(*post.stage, settings));
    post_list_.push_back(
        {stages_.back().get(), source(post.previous_is_a), source(post.previous_is_b)});
  }
}

Strides LayerStep::strides_of_input(size_t input) const {
  return input >= kLayerInputs ? Strides::kRepeats : reads;
}

// The condition for fusing: no second tensor stretches the layer's result.
std::optional<LayerStep::Destination> LayerStep::fused_destination(Planner& planner) const {
  Destination destination = {planner.output(), {}};
  if (operation.posts.empty()) return destination;
  if (layer_dims(operation, planner.shapes()) != destination.output.dims || !can_fuse(planner)) {
    return std::nullopt;
  }
  for (const Post& post : operation.posts) {
    Tensor& operand = destination.operands.emplace_back();
    if (post.input == 0) continue;
    operand = planner.fitted(planner.input(post.input), Strides::kForward);
    operand = broadcast_to(operand, destination.output.dims);
  }
  return destination;
}

void LayerStep::plan(Planner& planner) const {
  if (planner.output().count() == 0) return;
  if (const std::optional<Destination> destination = fused_destination(planner)) {
    return plan_result(planner, *destination);
  }
  plan_apart(planner);
}

// Each stage has the shape that its own operands give it.
void LayerStep::plan_apart(Planner& planner) const {
  const Tensor output = planner.output();
  const auto scratch = [&](const Value& like, const Dims& dims) {
    return planner.scratch(like.type(), dims, output.channels_last && dims.size() == output.rank());
  };
  Tensor previous = scratch(operation.result(), layer_dims(operation, planner.shapes()));
  plan_result(planner, {previous, {}});
  planner.finish();
  for (size_t i = 0; i < operation.posts.size(); ++i) {
    const Post& post = operation.posts[i];
    const Tensor other = post.input != 0 ? planner.input(post.input) : previous;
    const Tensor next =
        i + 1 == operation.posts.size()
            ? output
            : scratch(*post.stage->outputs[0], broadcast(previous.dims, other.dims));
    const Tensor b = post.previous_is_b ? previous : other;
    plan_stage(planner, stages_[i], post.previous_is_a ? previous : other,
               post.stage->kind == QUOIN_OP_BINARY ? b : Tensor(), next);
    previous = next;
  }
}

LayerStep::Source LayerStep::source_of(const Planner& planner, const Tensor& input) {
  const Source source = {input, planner.input(kZeroPoint), planner.input(kScale)};
  require(source.zero_point.count() == 1 && source.scale.count() == 1,
          "the input's zero point or scale is not one number");
  return source;
}

quoin_quantization LayerStep::input_quantization(const Frame& frame, const Source& source) const {
  quoin_quantization result = operation.inputs[kInput]->encoding.quantization;
  if (const void* zero_point = frame.data(source.zero_point)) {
    result.zero_point = static_cast<int32_t>(integer_at(source.zero_point.type, zero_point, 0));
  }
  if (source.scale) result.scale = *frame.data<float>(source.scale);
  return result;
}

std::vector<quoin_post_tensor> LayerStep::describe_posts(const Destination& destination) const {
  std::vector<quoin_post_tensor> posts(operation.posts.size());
  for (size_t i = 0; i < destination.operands.size(); ++i) {
    describe(without_repeats(destination.operands[i]), posts[i].shape, posts[i].strides);
  }
  return posts;
}

bool LayerStep::prepare(const Frame& frame, const Source& source, const Destination& destination,
                        quoin_quantization& quantization,
                        std::vector<quoin_post_tensor>& posts) const {
  quantization = input_quantization(frame, source);
  if (std::isnan(quantization.scale)) {
    // The input held NaN or Inf when it was quantized, which leaves nothing of the rest.
    const Tensor& output = destination.output;
    float not_a_number = NAN;
    copy_elements({broadcast_to(Tensor::dense(output.type, {}), output.dims), &not_a_number},
                  {output, frame.data(output)});
    return false;
  }
  for (size_t i = 0; i < destination.operands.size(); ++i) {
    posts[i].data = frame.data(destination.operands[i]);
  }
  return true;
}

}  // namespace quoin::graph
