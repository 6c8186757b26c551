#include "host/executable.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "host/pages.h"

namespace quoin_ort {
namespace {

// A decoder's outputs grow, so the host's arena would lend it another block for each token, and all
// its operators would be set up anew.
constexpr size_t kLargestOwnWorkspace = size_t{512} << 10;

// The host's threads and memory, for one call of a fused node.
class Loan {
 public:
  Loan(OrtKernelContext* context, size_t max_threads) : context_(context) {
    executor.parallel_for = parallel_for;
    executor.executor_data = this;
    executor.width = max_threads;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (block_ != nullptr) allocator_->Free(allocator_.get(), block_);
    succeeds(failure_);
  }

  // From the session's arena, so that all fused nodes and the host's kernels reuse the same memory.
  void* borrow(const OrtMemoryInfo* memory, size_t bytes) {
    allocator_.reset(ask<OrtAllocator*>(ort->KernelContext_GetAllocator, context_, memory));
    block_ = allocator_->Alloc(allocator_.get(), bytes);
    require(block_ != nullptr, "out of memory");
    return block_;
  }

  // Throws if the host's pool has failed.
  void finish() { check(std::exchange(failure_, nullptr)); }

  quoin_executor executor = QUOIN_EXECUTOR_INIT;

 private:
  static void parallel_for(void* data, quoin_task task, void* task_data, size_t count) noexcept {
    Loan& self = *static_cast<Loan*>(data);
    if (self.failure_ != nullptr) return;
    self.failure_ = ort->KernelContext_ParallelFor(self.context_, task, count, 0, task_data);
  }

  OrtKernelContext* context_;
  Owned<OrtAllocator> allocator_{nullptr, ort->ReleaseAllocator};
  void* block_ = nullptr;
  OrtStatus* failure_ = nullptr;
};

// Such products usually have few rows, and so wait for memory.
bool streams_weights(const Node& node) {
  return node.type == "MatMulNBits" ||
         (node.type == "DequantizeLinear" && node.integer("block_size", 0) != 0);
}

std::string shape_text(const quoin_tensor& tensor) {
  std::string text;
  for (size_t i = 0; i < tensor.rank; ++i)
    text += (i == 0 ? "" : "x") + std::to_string(tensor.dims[i]);
  return text;
}

// A tab or a line's end in a name would start another field.
std::string as_field(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

}  // namespace

quoin_tensor input_of(OrtKernelContext* context, size_t index) {
  const auto* value = ask<const OrtValue*>(ort->KernelContext_GetInput, context, index);
  require(value != nullptr, "the host did not give an input");
  quoin_tensor tensor = {0, nullptr, ask<const void*>(ort->GetTensorData, value)};
  ONNXTensorElementDataType type{};
  check(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &tensor.dims, &tensor.rank));
  return tensor;
}

Executable::Executable(Model& model, const Settings& settings, bool takes_constants)
    : settings_(settings), output_count_(model.outputs.size()) {
  Lowering lowering(model, settings.lowering(true));
  for (const Node& node : model.nodes) {
    const std::string& reason = lowering.reasons()[node.index];
    if (!reason.empty()) throw Error(node.describe() + ": " + reason);
    if (settings.profile != nullptr) labels_.push_back({as_field(node.name), node.type});
  }
  std::vector<quoin_value> inputs;
  std::vector<quoin_value> outputs;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    if (model.inputs[i]->is_constant) continue;
    inputs_.push_back(i);
    inputs.push_back(lowering.id_of(*model.inputs[i]));
  }
  for (const Value* output : model.outputs) outputs.push_back(lowering.id_of(*output));
  constants_ = lowering.take_owners();
  for (Value& value : model.values) {
    if (takes_constants) value.owner.reset();
  }

  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = inputs.data();
  desc.input_count = inputs.size();
  desc.outputs = outputs.data();
  desc.output_count = outputs.size();
  desc.flags = settings.options.f32_winograd ? QUOIN_FLAG_F32_WINOGRAD : 0;
  if (settings.options.bf16) desc.flags |= QUOIN_FLAG_F32_AS_BF16;
  desc.cache = settings.weights.get();
  desc.release = [](void* owners, quoin_value id) {
    static_cast<Lowering::Owners*>(owners)->erase(id);
  };
  desc.callback_data = &constants_;
  PackedBlocks blocks;
  quoin_program* program = nullptr;
  call(quoin_program_create, lowering.graph(), &desc, &program);
  program_.reset(program);
  for (auto entry = constants_.begin(); entry != constants_.end();) {
    entry = quoin_program_reads(program, entry->first) != 0 ? std::next(entry)
                                                            : constants_.erase(entry);
  }
  if (std::any_of(model.nodes.begin(), model.nodes.end(), streams_weights))
    blocks.move_to_huge_pages();
  if (settings.profile == nullptr) return;
  nodes_ = lowering.nodes();
  fastest_.assign(quoin_program_step_count(program), INFINITY);
}

std::unique_ptr<Executable::Lane> Executable::take_lane() {
  std::unique_ptr<Lane> lane;
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!idle_.empty()) {
      lane = std::move(idle_.back());
      idle_.pop_back();
      return lane;
    }
  }
  lane = std::make_unique<Lane>();
  const quoin_session_desc desc = {sizeof desc, settings_.options.max_threads,
                                   QUOIN_SESSION_CALLERS_WORKSPACE};
  quoin_session* session = nullptr;
  call(quoin_session_create, program_.get(), &desc, &session);
  lane->session.reset(session);
  lane->inputs.resize(inputs_.size());
  lane->input_data.resize(inputs_.size());
  lane->output_data.resize(output_count_);
  lane->seconds.resize(fastest_.size());
  return lane;
}

void Executable::run_in(Lane& lane, OrtKernelContext* context) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    lane.inputs[i] = input_of(context, inputs_[i]);
    lane.input_data[i] = lane.inputs[i].data;
  }
  quoin_session_plan plan;
  call(quoin_session_reshape, lane.session.get(), lane.inputs.data(), lane.inputs.size(), &plan);
  for (size_t i = 0; i < output_count_; ++i) {
    auto* value = ask<OrtValue*>(ort->KernelContext_GetOutput, context, i, plan.outputs[i].dims,
                                 plan.outputs[i].rank);
    lane.output_data[i] = ask<void*>(ort->GetTensorMutableData, value);
  }
  Loan loan(context, settings_.options.max_threads);
  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
  buffers.inputs = lane.input_data.data();
  buffers.input_count = lane.input_data.size();
  buffers.outputs = lane.output_data.data();
  buffers.output_count = output_count_;
  if (plan.workspace_size > kLargestOwnWorkspace) {
    buffers.workspace = loan.borrow(settings_.memory.get(), plan.workspace_size);
  } else {
    lane.small_workspace.resize(std::max(lane.small_workspace.size(), plan.workspace_size + 1));
    buffers.workspace = lane.small_workspace.data();
  }
#ifndef NDEBUG
  // NaN, so that tests notice what is read and never written.
  std::memset(buffers.workspace, 0xFF, plan.workspace_size);
#endif
  buffers.workspace_size = plan.workspace_size;
  buffers.executor = &loan.executor;
  if (!lane.seconds.empty()) buffers.step_seconds = lane.seconds.data();
  call(quoin_session_run, lane.session.get(), &buffers);
  loan.finish();
}

void Executable::run(OrtKernelContext* context) {
  std::unique_ptr<Lane> lane = take_lane();
  run_in(*lane, context);
  const std::lock_guard<std::mutex> lock(mutex_);
  for (size_t i = 0; i < fastest_.size(); ++i) {
    if (lane->seconds[i] != 0) fastest_[i] = std::min(fastest_[i], lane->seconds[i]);
  }
  idle_.push_back(std::move(lane));
}

// Its main node's name, a tab, and the types of its nodes but for the conversions among them.
std::string Executable::describe_operations(const quoin_step& step) const {
  if (step.operation_count == 0) return "\t";
  std::vector<size_t> nodes = {nodes_[step.operations[0]]};
  std::string text = labels_[nodes[0]].name + "\t" + labels_[nodes[0]].type;
  for (size_t i = 1; i < step.operation_count; ++i) {
    const size_t node = nodes_[step.operations[i]];
    const std::string& type = labels_[node].type;
    if (type == "QuantizeLinear" || type == "DequantizeLinear" ||
        std::count(nodes.begin(), nodes.end(), node) != 0)
      continue;
    nodes.push_back(node);
    text += " " + type;
  }
  return text;
}

std::string Executable::profile() const {
  std::string lines;
  for (size_t i = 0; i < fastest_.size() && !idle_.empty(); ++i) {
    quoin_step step;
    call(quoin_session_describe_step, idle_.back()->session.get(), i, &step);
    if (step.kernels == nullptr || fastest_[i] == INFINITY) continue;
    lines += std::to_string(fastest_[i] * 1e6) + "\t" + shape_text(step.input) + "\t" +
             shape_text(step.output) + "\t" + describe_operations(step) + "\t" + step.kernels +
             "\n";
  }
  return lines;
}

}  // namespace quoin_ort
