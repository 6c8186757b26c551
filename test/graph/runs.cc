#include "graph/runs.h"

namespace quoin_test {
namespace {

// The type that load and store know such elements by.
quoin_type stored_as(quoin_type type) { return type == QUOIN_TYPE_BOOL ? kU8 : type; }

quoin_program_desc skipping(quoin_program_desc desc, const char* passes) {
  desc.skipped_passes = passes;
  return desc;
}

}  // namespace

quoin_program_desc program_desc(const Net& net, const Ids& outputs) {
  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = net.inputs().data();
  desc.input_count = net.inputs().size();
  desc.outputs = outputs.data();
  desc.output_count = outputs.size();
  return desc;
}

Program::Program(const quoin_program_desc& desc, const Net& net) {
  for (size_t i = 0; i < desc.input_count; ++i)
    input_types.push_back(stored_as(net.type_of(desc.inputs[i])));
  for (size_t i = 0; i < desc.output_count; ++i)
    output_types.push_back(stored_as(net.type_of(desc.outputs[i])));
  quoin_program* program = nullptr;
  EXPECT_OK(quoin_program_create(net.graph(), &desc, &program, error()));
  program_.reset(program);
}

Program::Program(const Net& net, const Ids& outputs, const char* skipped_passes)
    : Program(skipping(program_desc(net, outputs), skipped_passes), net) {}

Session::Session(const Program& program, size_t threads, size_t flags) : program_(program) {
  const quoin_session_desc desc = {sizeof desc, threads, flags};
  quoin_session* session = nullptr;
  EXPECT_OK(quoin_session_create(program.get(), &desc, &session, error()));
  session_.reset(session);
  if (threads == 1) return;
  executor_ = pool_executor(threads);
  buffers.executor = &executor_;
}

quoin_status Session::reshape(const Arrays& inputs) {
  memory_.clear();
  inputs_.clear();
  outputs_.clear();
  output_sizes_.clear();
  std::vector<quoin_tensor> tensors;
  for (const auto& [sizes, elements] : inputs) {
    const quoin_type type = program_.input_types.at(tensors.size());
    const Guard guard = elements.size() % 3 == 0 ? Guard::kBefore : Guard::kAfter;
    Buffer& buffer = memory_.emplace_back(elements.size() * type_size(type), guard);
    for (size_t i = 0; i < elements.size(); ++i) store(type, buffer.data(), i, elements[i]);
    buffer.make_read_only();
    tensors.push_back({sizes.size(), sizes.data(), inputs_.emplace_back(buffer.data())});
  }
  quoin_session_plan plan = {};
  const quoin_status status =
      quoin_session_reshape(get(), tensors.data(), tensors.size(), &plan, error());
  if (status != QUOIN_OK) return status;

  for (const quoin_type type : program_.output_types) {
    const quoin_tensor& shape = plan.outputs[outputs_.size()];
    const size_t count = count_of(output_sizes_.emplace_back(shape.dims, shape.dims + shape.rank));
    outputs_.push_back(memory_.emplace_back(count * type_size(type), Guard::kAfter).data());
  }
  buffers.inputs = inputs_.data();
  buffers.input_count = inputs_.size();
  buffers.outputs = outputs_.data();
  buffers.output_count = outputs_.size();
  buffers.workspace = memory_.emplace_back(plan.workspace_size, Guard::kAfter).data();
  buffers.workspace_size = plan.workspace_size;
  return QUOIN_OK;
}

Arrays Session::outputs() const {
  Arrays arrays;
  for (size_t k = 0; k < outputs_.size(); ++k) {
    Values elements(count_of(output_sizes_[k]));
    for (size_t i = 0; i < elements.size(); ++i)
      elements[i] = load(program_.output_types[k], outputs_[k], i);
    arrays.push_back({output_sizes_[k], elements});
  }
  return arrays;
}

Arrays Session::operator()(const Arrays& inputs) {
  const testing::AssertionResult reshaped = ok(reshape(inputs));
  const testing::AssertionResult ran = reshaped ? ok(run()) : reshaped;
  EXPECT_TRUE(ran);
  return ran ? outputs() : Arrays();
}

testing::AssertionResult agree(const Arrays& actual, const Arrays& expected, double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "outputs are missing";
  for (size_t k = 0; k < actual.size(); ++k) {
    if (actual[k].sizes != expected[k].sizes) {
      return testing::AssertionFailure()
             << "output " << k << " has the shape " << testing::PrintToString(actual[k].sizes)
             << ", not " << testing::PrintToString(expected[k].sizes);
    }
    double peak = 1;
    for (const double element : expected[k].elements)
      peak = std::isfinite(element) ? std::max(peak, std::fabs(element)) : peak;
    for (size_t i = 0; i < actual[k].elements.size(); ++i) {
      const double got = actual[k].elements[i];
      const double wanted = expected[k].elements.at(i);
      if (got == wanted || std::fabs(got - wanted) <= tolerance * peak) continue;
      if (std::isnan(got) && std::isnan(wanted)) continue;
      return testing::AssertionFailure()
             << "element " << i << " of output " << k << " is " << got << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace quoin_test
