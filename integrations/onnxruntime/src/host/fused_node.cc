#include "host/fused_node.h"

#include <algorithm>
#include <cstring>

namespace quoin_ort {
namespace {

bool has_shape(const quoin_tensor& given, const Value& value) {
  return std::equal(value.dims.begin(), value.dims.end(), given.dims, given.dims + given.rank);
}

bool has_elements(const quoin_tensor& given, const Value& value) {
  return has_shape(given, value) && (given.data == value.data || value.bytes() == 0 ||
                                     std::memcmp(given.data, value.data, value.bytes()) == 0);
}

}  // namespace

FusedNode::FusedNode(const OrtGraph* graph, const OrtNode* fused, const Settings& settings,
                     Constants& constants)
    : OrtNodeComputeInfo{}, settings_(settings), constants_(constants) {
  Initializers initializers;
  model_ = read_graph(graph, fused, initializers);
  std::vector<size_t> positions(model_->values.size(), SIZE_MAX);
  for (size_t i = 0; i < model_->inputs.size(); ++i) positions[model_->inputs[i]->index] = i;
  for (const Initializer& each : initializers) {
    const size_t position = positions[each.value->index];
    is_late_ |= position != SIZE_MAX;
    if (position == SIZE_MAX || each.is_default) constants.keep(each);
    if (each.is_default) defaults_.push_back({position, *each.value});
  }

  ort_version_supported = kApiVersion;
  // The host lets go of its constants between Compile and this, so each can be freed once it is
  // packed.
  CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) {
    auto* node = static_cast<FusedNode*>(self);
    *state = node;
    return guarded([&] {
      if (node->is_late_ || node->executable_ != nullptr) return;
      require(node->model_ != nullptr, "an earlier attempt failed to pack the weights");
      const std::unique_ptr<Model> model = std::move(node->model_);
      node->executable_ = std::make_shared<Executable>(*model, node->settings_, true);
    });
  };
  Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* context) {
    return guarded([&] { static_cast<FusedNode*>(state)->run(context); });
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
}

void FusedNode::run(OrtKernelContext* context) {
  is_late_ ? executable_for(context)->run(context) : executable_->run(context);
}

std::shared_ptr<Executable> FusedNode::executable_for(OrtKernelContext* context) {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::vector<const Default*> fed;
  for (const Default& each : defaults_) {
    const Value& assumed = *model_->inputs[each.input];
    if (assumed.is_constant && !has_elements(input_of(context, each.input), assumed))
      fed.push_back(&each);
  }
  if (executable_ == nullptr || !fed.empty()) compile_for(context, fed);
  return executable_;
}

void FusedNode::compile_for(OrtKernelContext* context, const std::vector<const Default*>& fed) {
  executable_ = nullptr;
  for (size_t i = 0; i < model_->inputs.size(); ++i) {
    Value& value = *model_->inputs[i];
    if (!value.is_constant || value.owner != nullptr) continue;
    const quoin_tensor given = input_of(context, i);
    require(has_shape(given, value), "an initializer was replaced by one of another shape");
    value.data = given.data;
    if (value.uses > 1 && value.identity == 0) value.identity = constants_.new_identity();
  }

  // What is fed once may be fed with each run, so it is best as an input.
  for (const Default* each : fed) model_->inputs[each->input]->is_constant = false;
  try {
    executable_ = std::make_shared<Executable>(*model_, settings_, false);
    return;
  } catch (const Error&) {
    if (fed.empty()) throw;
  }
  // But a convolution's weights, say, must be constant.
  for (const Default* each : fed) {
    Value& value = *model_->inputs[each->input] = each->original;
    const quoin_tensor given = input_of(context, each->input);
    if (has_elements(given, value)) continue;
    value.dims.assign(given.dims, given.dims + given.rank);
    value.data = given.data;
    value.identity = constants_.new_identity();
    copy_elements(value);
  }
  executable_ = std::make_shared<Executable>(*model_, settings_, false);
}

void FusedNode::write_profile() const {
  if (settings_.profile == nullptr || executable_ == nullptr) return;
  require(std::fputs(executable_->profile().c_str(), settings_.profile.get()) >= 0,
          "the profile cannot be written");
}

}  // namespace quoin_ort
