#include "part.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace quoin_litert {
namespace {

// For LiteRT to free.
template <class Item>
abi::Ints* new_ints(const Item* items, size_t count) {
  auto* list = static_cast<int*>(std::malloc((1 + count) * sizeof(int)));
  if (list == nullptr) throw std::bad_alloc();
  list[0] = static_cast<int>(count);
  std::copy_n(items, count, list + 1);
  return reinterpret_cast<abi::Ints*>(list);
}

void resize(abi::Context& context, abi::Tensor& tensor, const quoin_tensor& shape) {
  const int64_t* end = shape.dims + shape.rank;
  require(std::all_of(shape.dims, end, [](int64_t size) { return size <= INT32_MAX; }),
          "an output is too large for LiteRT");
  require(context.ResizeTensor(&context, &tensor, new_ints(shape.dims, shape.rank)) == abi::kOk,
          "LiteRT cannot resize an output");
}

void* data_of(const abi::Tensor& tensor) {
  require(tensor.data != nullptr || tensor.bytes == 0, "a tensor has no memory");
  return tensor.data;
}

// `known`, open wherever `given` differs from it.
Dims widen(Dims known, const Dims& given) {
  if (known.size() != given.size()) return given;
  for (size_t axis = 0; axis < known.size(); ++axis) {
    if (known[axis] != given[axis]) known[axis] = QUOIN_OPEN;
  }
  return known;
}

// A model stores 1 for a size that varies. That suits a batch, but an image so small may fail.
Shapes first_guess(Shapes shapes) {
  for (auto& [tensor, dims] : shapes.inputs) {
    if (!dims.empty() && dims[0] == QUOIN_OPEN) dims[0] = 1;
  }
  return shapes;
}

}  // namespace

Part::Part(std::shared_ptr<const Subgraph> subgraph, Constants& constants, Partition partition)
    : subgraph_(std::move(subgraph)),
      model_(subgraph_->model),
      options_(subgraph_->delegate->options),
      partition_(std::move(partition)),
      is_last_(!partition_.nodes.empty() && partition_.nodes.back() == &model_.nodes().back()),
      variables_(model_, partition_),
      declared_(declared_shapes(model_, partition_.inputs)),
      program_(*subgraph_, constants, partition_, first_guess(declared_)) {}

void Part::complete(abi::Node& node) const {
  if (variables_.empty()) return;
  const std::vector<int>& tensors = variables_.temporaries();
  std::free(std::exchange(node.temporaries, new_ints(tensors.data(), tensors.size())));
  node.might_have_side_effect = true;  // Or a later delegate could change the order of parts.
}

// Fixed shapes allow the most rewrites, and most apps choose theirs before the first run. So a size
// stays fixed until it changes after a run. A new program finds the old one's weights in the cache.
void Part::compile_for_inputs() {
  Shapes shapes = {program_.shapes.inputs, true};
  for (const int tensor : program_.inputs) {
    const Dims given = dims_of(model_.tensor(tensor));
    Dims& dims = shapes.inputs[tensor];
    dims = has_run_ ? widen(dims, given) : given;
    const Dims& declared = declared_.inputs[tensor];
    shapes.are_as_declared &= widen(declared, dims) == declared;
  }
  if (shapes.inputs == program_.shapes.inputs) return;
  Constants constants(model_);
  Program next(*subgraph_, constants, partition_, std::move(shapes));
  session_.reset();
  program_ = std::move(next);
}

void Part::prepare(abi::Context& context) {
  write_profile();
  is_planned_ = false;
  variables_.prepare(context);
  compile_for_inputs();
  for (size_t i = 0; i < program_.inputs.size(); ++i) {
    plans_at_invoke_ |= quoin_program_plans_with(program_.compiled.get(), i) != 0 &&
                        model_.tensor(program_.inputs[i]).allocation_type != abi::kPersistentRo;
  }
  if (!plans_at_invoke_) return plan(context);
  for (const int index : partition_.outputs) {
    abi::Tensor& tensor = model_.tensor(index);
    if (tensor.allocation_type == abi::kDynamic) continue;
    tensor.allocation_type = abi::kDynamic;
    tensor.data = nullptr;
  }
}

void Part::plan(abi::Context& context) {
  const size_t threads = options_.thread_count(context.recommended_num_threads);
  if (session_ == nullptr || threads != threads_) {
    write_profile();
    const quoin_session_desc desc = {sizeof(desc), threads, QUOIN_SESSION_CALLERS_WORKSPACE};
    session_ =
        make_owned(quoin_session_create, quoin_session_delete, program_.compiled.get(), &desc);
    threads_ = threads;
  }
  is_planned_ = false;
  std::vector<Dims> dims(program_.inputs.size());
  std::vector<quoin_tensor> inputs;
  for (size_t i = 0; i < dims.size(); ++i) {
    const abi::Tensor& tensor = model_.tensor(program_.inputs[i]);
    dims[i] = dims_of(tensor);
    inputs.push_back({dims[i].size(), dims[i].data(), tensor.data});
  }
  quoin_session_plan planned;
  call(quoin_session_reshape, session_.get(), inputs.data(), inputs.size(), &planned);
  for (size_t i = 0; i < partition_.outputs.size(); ++i) {
    resize(context, model_.tensor(partition_.outputs[i]), planned.outputs[i]);
  }
  workspace_size_ = planned.workspace_size;
  input_data_.resize(program_.inputs.size());
  output_data_.resize(partition_.outputs.size());
  is_planned_ = true;
}

void Part::invoke(abi::Context& context) {
  variables_.read(context);
  if (plans_at_invoke_ || !is_planned_ ||
      options_.thread_count(context.recommended_num_threads) != threads_) {
    plan(context);
  }
  for (size_t i = 0; i < input_data_.size(); ++i) {
    input_data_[i] = data_of(model_.tensor(program_.inputs[i]));
  }
  for (size_t i = 0; i < output_data_.size(); ++i) {
    output_data_[i] = data_of(model_.tensor(partition_.outputs[i]));
  }
  Loan loan(*subgraph_->delegate, is_last_);
  const quoin_executor executor = loan.executor(threads_);
  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
  buffers.inputs = input_data_.data();
  buffers.input_count = input_data_.size();
  buffers.outputs = output_data_.data();
  buffers.output_count = output_data_.size();
  buffers.workspace = loan.workspace(workspace_size_);
  buffers.workspace_size = workspace_size_;
  buffers.executor = &executor;
  if (!options_.profile_file.empty()) buffers.step_seconds = profile_.times(program_);
  call(quoin_session_run, session_.get(), &buffers);
  variables_.assign(context);
  profile_.note_run();
  has_run_ = true;
}

void Part::write_profile() {
  const Profile profile = std::exchange(profile_, {});
  if (!is_planned_) return;
  const std::string lines = profile.describe(program_, session_.get());
  if (!lines.empty()) append(options_.profile_file, lines);
}

}  // namespace quoin_litert
