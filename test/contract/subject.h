// The cases of test/cases behind one interface, so that the rules of base.h are tested
// once for all of them. The conformance suite checks their values; here results are compared with
// those of an untroubled run.
#ifndef QUOIN_TEST_CONTRACT_SUBJECT_H_
#define QUOIN_TEST_CONTRACT_SUBJECT_H_

#include <memory>

#include "cases/framework/instance.h"
#include "support/test.h"

namespace quoin_test {

using Bytes = std::vector<uint8_t>;

// One of the structs that begin with `struct_size`.
struct Struct {
  Bytes value;
  Bytes defaults;

  const void* get() const { return value.data(); }
  template <typename Field>
  Struct with(size_t offset, Field field) const {
    Struct changed = *this;
    std::memcpy(&changed.value[offset], &field, sizeof(field));
    return changed;
  }
};

struct Subject {
  explicit Subject(const quoin_cases::Row& source);

  const quoin_cases::Row& row;
  std::string name;
  std::shared_ptr<quoin_cases::Instance> constants;
  Struct desc;
  Struct sizes;
  const quoin_cases::Api& api;
  decltype(api.check) check = api.check;
  decltype(api.create) create = api.create;
  decltype(api.reshape) reshape = api.reshape;
  decltype(api.setup) setup = api.setup;
};

const std::vector<Subject>& subjects();

// The tensors and workspace for one operator. It uses no shared state, so threads may each have
// one.
class Session {
 public:
  Session(const Subject& subject, quoin_operator* op);

  quoin_status reshape(size_t max_threads = 1);
  Struct buffers();
  quoin_status setup() { return subject_.setup(op_, buffers().get(), error()); }
  // Reshapes, sets up and runs.
  Bytes compute(const quoin_executor* executor = nullptr);
  // Of the first input, in `buffers()`. These two need a good reshape.
  size_t input_offset();
  size_t output_element_size() const;

  Bytes output;
  Bytes workspace;

 private:
  const Subject& subject_;
  quoin_operator* op_;
  std::unique_ptr<quoin_cases::Instance> instance_;
};

// From a fresh operator with the default context, on the caller's thread.
Bytes untroubled_output(const Subject& subject);

// Registers `contract.name/SUBJECT` for each subject.
bool add_subject_test(const char* name, const char* file, int line, void (*body)(const Subject&));

}  // namespace quoin_test

#define SUBJECT_TEST(name)                                             \
  void name(const ::quoin_test::Subject& subject);                     \
  [[maybe_unused]] const bool name##_added =                           \
      ::quoin_test::add_subject_test(#name, __FILE__, __LINE__, name); \
  void name(const ::quoin_test::Subject& subject)

#endif  // QUOIN_TEST_CONTRACT_SUBJECT_H_
