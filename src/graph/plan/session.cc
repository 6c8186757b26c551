#include "graph/plan/session.h"

#include <cstring>

namespace quoin::graph {
namespace {

// A large model keeps enough for a prompt, a token and a few sizes of picture. A small one keeps
// more, since its plans are small too and planning costs it as much as many runs.
size_t plans_to_keep(size_t steps) { return std::clamp<size_t>(1024 / (steps + 1), 4, 64); }

uintptr_t address_of(const void* data) { return reinterpret_cast<uintptr_t>(data); }

void check_buffer(const Value* value, const Tensor& tensor, const void* data) {
  const bool is_good = data != nullptr && address_of(data) % size_of(tensor.type) == 0;
  if (is_good || tensor.count() == 0) return;
  fail(QUOIN_INVALID_ARGUMENT,
       ("the buffer of " + value->describe() + " is NULL or misaligned").c_str());
}

}  // namespace

char* Session::Room::with_size(const quoin_context& context, size_t bytes) {
  if (bytes > size) {
    // Some to spare, as a decoder needs a little more for each token.
    const size_t wanted = size == 0 ? bytes : bytes + bytes / 8;
    block.reset();
    size = 0;
    block = allocate(context, wanted);
    size = wanted;
  }
  return block.get();
}

Session::Session(const Program& program, size_t max_threads, bool owns_workspace)
    : program_(program),
      max_threads_(max_threads),
      owns_workspace_(owns_workspace),
      outputs_(program.graph().outputs.size()),
      inputs_(program.graph().inputs.size()),
      rescued_(inputs_.size()) {
  plans_.reserve(plans_to_keep(program.size()));
}

void Session::choose_plan(const quoin_tensor* inputs) {
  for (auto kept = plans_.end(); kept != plans_.begin();) {
    if (!(*--kept)->suits(inputs)) continue;
    std::rotate(kept, kept + 1, plans_.end());
    return;
  }
  std::unique_ptr<Plan> plan;
  if (plans_.size() < plans_to_keep(program_.size())) {
    plan = std::make_unique<Plan>(program_, max_threads_);
  } else {
    plan = std::move(plans_.front());
    plans_.erase(plans_.begin());
  }
  plan->update(inputs);
  plans_.push_back(std::move(plan));
}

void Session::reshape(const quoin_tensor* inputs, size_t count) {
  has_shape_ = false;
  require(count == inputs_.size() && (count == 0 || inputs != nullptr),
          "inputs is NULL, or they are not as many as the program's");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    support(inputs[i].rank <= QUOIN_GRAPH_MAX_RANK, "an input's rank is above 12");
    require(inputs[i].rank == 0 || inputs[i].dims != nullptr, "an input's dims is NULL");
  }
  choose_plan(inputs);
  if (owns_workspace_) workspace_.with_size(program_.graph().context, plans_.back()->arena_size());
  has_shape_ = true;
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = shape_of(program_.graph().outputs[i]);
}

const Plan& Session::plan() const {
  if (!has_shape_) fail(QUOIN_INVALID_STATE, "the session has had no good reshape");
  return *plans_.back();
}

quoin_session_plan Session::result() const {
  const size_t size = plan().arena_size();
  return {outputs_.data(), size == 0 ? 0 : size + kAlignment};
}

quoin_tensor Session::shape_of(const Value* value) const {
  const Dims& dims = plan().tensor(value).dims;
  return {dims.size(), dims.begin(), nullptr};
}

void Session::check_buffers(const quoin_session_buffers& buffers) const {
  const Graph& graph = program_.graph();
  const Plan& current = plan();
  require(buffers.input_count == inputs_.size() && buffers.output_count == outputs_.size(),
          "the buffers are not as many as the program's inputs and outputs");
  require((inputs_.empty() || buffers.inputs != nullptr) &&
              (outputs_.empty() || buffers.outputs != nullptr),
          "buffers.inputs or buffers.outputs is NULL");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Value* input = graph.inputs[i];
    check_buffer(input, current.tensor(input), buffers.inputs[i]);
    if (current.has_same_elements(input, buffers.inputs[i])) continue;
    fail(QUOIN_INVALID_STATE,
         (input->describe() + " decides shapes, and has changed since reshape").c_str());
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    check_buffer(graph.outputs[i], current.tensor(graph.outputs[i]), buffers.outputs[i]);
  }
  const size_t needed = owns_workspace_ ? 0 : result().workspace_size;
  require(needed == 0 || (buffers.workspace != nullptr && buffers.workspace_size >= needed),
          "the workspace is NULL or too small");
  require(buffers.executor == nullptr ||
              (buffers.executor->struct_size >= sizeof(quoin_executor) &&
               buffers.executor->parallel_for != nullptr && buffers.executor->width >= 1),
          "the executor lacks its size, function or width");
}

// Copies each input that an output would overwrite while it is still needed.
void Session::rescue_inputs(const quoin_session_buffers& buffers) {
  const Graph& graph = program_.graph();
  const Plan& current = plan();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i] = buffers.inputs[i];
    const uintptr_t start = address_of(inputs_[i]);
    const size_t bytes = current.tensor(graph.inputs[i]).bytes();
    for (size_t k = 0; k < outputs_.size() && bytes != 0; ++k) {
      const uintptr_t other = address_of(buffers.outputs[k]);
      if (other >= start + bytes || other + current.tensor(graph.outputs[k]).bytes() <= start ||
          !current.would_spoil(graph.inputs[i], graph.outputs[k], other == start)) {
        continue;
      }
      inputs_[i] = std::memcpy(rescued_[i].with_size(graph.context, bytes), inputs_[i], bytes);
      break;
    }
  }
}

void Session::run(const quoin_session_buffers& buffers) {
  check_buffers(buffers);
  rescue_inputs(buffers);
  char* arena = nullptr;
  if (plan().arena_size() != 0) {
    arena = owns_workspace_ ? workspace_.block.get() : aligned(buffers.workspace);
  }
  plans_.back()->run(inputs_.data(), buffers, arena);
}

}  // namespace quoin::graph
