#include "contract/subject.h"

namespace quoin_test {
namespace {

using quoin_cases::Array;
using quoin_cases::Instance;

Struct struct_of(Instance& instance, const quoin_cases::Part& part) {
  const uint8_t* value = instance.fields() + part.offset;
  const uint8_t* defaults = static_cast<const uint8_t*>(instance.api().defaults) + part.offset;
  return {{value, value + part.size}, {defaults, defaults + part.size}};
}

const Array& first_tensor(const Instance& instance, bool is_output) {
  const std::vector<Array>& arrays = instance.tensors();
  const auto found = std::find_if(arrays.begin(), arrays.end(),
                                  [=](const Array& array) { return array.is_output == is_output; });
  return arrays.at(found - arrays.begin());
}

}  // namespace

Subject::Subject(const quoin_cases::Row& source)
    : row(source),
      name(row.operator_name + "_" + row.name),
      constants(std::make_shared<Instance>(row.subject)),
      api(*row.subject.api) {
  constants->make_constants();
  desc = struct_of(*constants, api.desc);
  sizes = struct_of(*constants, api.sizes);
}

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all = [] {
    std::vector<Subject> made;
    for (const auto* row : quoin_cases::rows(quoin_cases::Use::kTest)) made.emplace_back(*row);
    return made;
  }();
  return all;
}

Session::Session(const Subject& subject, quoin_operator* op) : subject_(subject), op_(op) {
  const uint8_t* fields = subject.constants->fields();
  instance_ = std::make_unique<Instance>(
      quoin_cases::Case{&subject.api, {fields, fields + subject.api.size}});
}

quoin_status Session::reshape(size_t max_threads) {
  quoin_plan plan;
  instance_->set_max_threads(max_threads);
  const quoin_status status = subject_.reshape(op_, instance_->sizes(), &plan, error());
  if (status != QUOIN_OK) return status;
  if (instance_->tensors().empty()) {
    EXPECT_TRUE(instance_->make_tensors(plan));
  }
  output.assign(first_tensor(*instance_, true).block.size(), 0);
  workspace.assign(plan.workspace_size, 0xFF);
  return status;
}

Struct Session::buffers() {
  const quoin_cases::Api& api = subject_.api;
  return struct_of(*instance_, api.buffers)
      .with(api.output_offset, output.data())
      .with(api.workspace_offset, workspace.data())
      .with(api.workspace_offset + sizeof(void*), workspace.size());
}

size_t Session::input_offset() {
  return static_cast<const uint8_t*>(first_tensor(*instance_, false).field) - instance_->buffers();
}

size_t Session::output_element_size() const {
  return quoin_cases::element_size(first_tensor(*instance_, true).type);
}

Bytes Session::compute(const quoin_executor* executor) {
  EXPECT_OK(reshape(executor == nullptr ? 1 : executor->width));
  EXPECT_OK(setup());
  EXPECT_OK(quoin_run(op_, executor, error()));
  return output;
}

Bytes untroubled_output(const Subject& subject) {
  Operator op;
  EXPECT_OK(subject.create(nullptr, subject.desc.get(), op.out(), error()));
  Bytes output = Session(subject, op).compute();
  EXPECT_NE(std::count(output.begin(), output.end(), output.at(0)), output.size());
  return output;
}

bool add_subject_test(const char* name, const char* file, int line, void (*body)(const Subject&)) {
  return add_tests_later([=] {
    for (const Subject& subject : subjects()) {
      add_test("contract", name + ("/" + subject.name), file, line,
               [body, &subject] { body(subject); });
    }
  });
}

}  // namespace quoin_test
