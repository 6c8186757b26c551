#include "layer_step.h"

#include <algorithm>

namespace quoin_ort {
namespace {

// By the declared shapes, in which an unknown size is negative, whether `other` leaves the shape of
// `result` as it is.
bool seems_to_fit(const Value& other, const Value& result) {
  if (!other.has_rank || !result.has_rank || other.dims.size() > result.dims.size()) return false;
  return std::equal(other.dims.rbegin(), other.dims.rend(), result.dims.rbegin(),
                    [](int64_t theirs, int64_t ours) { return theirs <= 1 || ours != 1; });
}

}  // namespace

bool LayerStep::absorb(const Step& next) {
  const Stage* stage = next.stage();
  const Value* result = outputs[0];
  if (stage == nullptr || posts_.size() == QUOIN_MAX_POST_OPS ||
      result->dims.size() > QUOIN_MAX_RANK)
    return false;
  if (result->type != QUOIN_TYPE_F32 && !is_8bit(result->type)) return false;
  if (scale_comes_at_run_time_ && stage->output.type != QUOIN_TYPE_F32) return false;
  Post post = {*stage, QUOIN_POST_PREVIOUS, QUOIN_POST_PREVIOUS, 0};
  for (size_t i = 0; i < next.inputs.size(); ++i) {
    if (next.inputs[i] == result) continue;
    if (!seems_to_fit(*next.inputs[i], *result)) return false;
    (i == 0 ? post.a : post.b) = QUOIN_POST_TENSOR;
    post.input = inputs.size();
    inputs.push_back(next.inputs[i]);
  }
  posts_.push_back(std::move(post));
  outputs = next.outputs;
  nodes.insert(nodes.end(), next.nodes.begin(), next.nodes.end());
  return true;
}

Strides LayerStep::strides_of_input(size_t input) const {
  return may_overwrite(input) ? Strides::kOuter : reads;
}

bool LayerStep::may_overwrite(size_t input) const {
  return input != 0 && std::any_of(posts_.begin(), posts_.end(),
                                   [&](const Post& post) { return post.input == input; });
}

void LayerStep::infer(Shapes& shapes) const {
  Dims dims = result_dims(shapes);
  for (const Post& post : posts_) {
    if (post.input != 0) dims = broadcast(dims, shapes.dims(post.input));
  }
  shapes.set_output(0, dims);
}

LayerStep::Destination LayerStep::destination_at(const Planner& planner, const Dims& starts,
                                                 const Dims& dims) const {
  const Tensor& output = planner.output(0);
  Destination destination = {sliced(output, starts, dims), std::vector<Tensor>(posts_.size())};
  for (size_t i = 0; i < posts_.size(); ++i) {
    if (posts_[i].input == 0) continue;
    destination.operands[i] =
        sliced(broadcast_to(planner.input(posts_[i].input), output.dims), starts, dims);
    destination.operands[i].channels_last = output.channels_last;
  }
  return destination;
}

void LayerStep::plan(Planner& planner) const {
  const Tensor& output = planner.output(0);
  const Dims dims = result_dims(planner);
  if (dims == output.dims)
    return plan_result(planner, destination_at(planner, Dims(dims.size()), dims));

  // Against expectation, a second tensor stretches the result, so the stages run by themselves.
  const Post& first = posts_.front();
  const Encoding& encoding = first.a == QUOIN_POST_PREVIOUS ? first.stage.a : first.stage.b;
  Tensor previous = planner.scratch(encoding.type, dims, output.channels_last);
  plan_result(planner, {previous, {}});
  for (const Post& post : posts_) {
    std::vector<Tensor> operands = {post.a == QUOIN_POST_TENSOR ? planner.input(post.input)
                                                                : previous};
    if (post.stage.is_binary) {
      operands.push_back(post.b == QUOIN_POST_TENSOR ? planner.input(post.input) : previous);
    }
    previous = &post == &posts_.back()
                   ? output
                   : planner.scratch(post.stage.output.type, output.dims, output.channels_last);
    post.stage.plan(planner, post.op.get(), operands, previous);
  }
}

void LayerStep::fill_with_nan(const Frame& frame, const Tensor& output) {
  const size_t count = output.count();
  if (count == 0) return;
  const size_t length =
      output.dims.empty() ? 1 : static_cast<size_t>(output.dims[output.inner_axis()]);
  for (size_t row = 0; row < count / length; ++row) {
    std::fill_n(frame.data<float>(output) + row * output.row_stride(), length, NAN);
  }
}

}  // namespace quoin_ort
