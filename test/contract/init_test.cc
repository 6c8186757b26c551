// Each _init function gives what its _INIT macro does.
#include "contract/subject.h"

namespace quoin_test {
namespace {

using Init = std::function<quoin_status(void*, size_t, quoin_error*)>;

void expect_init(const Init& init, const void* macro, const void* layout, size_t whole) {
  const auto* marks = static_cast<const uint8_t*>(layout);
  // A field added in the padding would lie within an older caller's struct_size.
  EXPECT_NE(marks[whole - 1], quoin_cases::kPadding) << "the struct ends in padding";
  for (size_t size = sizeof(size_t); size <= whole; size += sizeof(size_t)) {
    Bytes expected(static_cast<const uint8_t*>(macro), static_cast<const uint8_t*>(macro) + size);
    if (size < whole) std::memcpy(expected.data(), &size, sizeof size);
    const Buffer given(size, Guard::kAfter);
    ASSERT_OK(init(given.data(), size, error())) << "size " << size;
    for (size_t i = 0; i < size; ++i) {
      if (marks[i] == quoin_cases::kPadding) continue;
      ASSERT_EQ(given.data()[i], expected[i]) << "byte " << i << " of " << size;
    }
  }
  const Buffer refused(whole + sizeof(size_t), Guard::kAfter);
  EXPECT_INVALID(init(nullptr, whole, error()), "NULL");
  EXPECT_INVALID(init(refused.data(), 0, error()), "size");
  EXPECT_INVALID(init(refused.data(), whole - 1, error()), "size");
  EXPECT_UNSUPPORTED(init(refused.data(), refused.size(), error()), "size");
  EXPECT_TRUE(refused.untouched());
}

template <typename Struct>
void expect_init(quoin_status (*init)(Struct*, size_t, quoin_error*), const Struct& macro) {
  expect_init([=](void* given, size_t size,
                  quoin_error* error) { return init(static_cast<Struct*>(given), size, error); },
              &macro, &quoin_cases::layout_of<Struct>(), sizeof macro);
}

TEST(contract, init_functions_equal_their_macros) {
  expect_init(quoin_context_init, QUOIN_CONTEXT_INIT);
  expect_init(quoin_executor_init, QUOIN_EXECUTOR_INIT);
  std::string done;
  for (const Subject& subject : subjects()) {
    if (done == subject.row.operator_name) continue;
    done = subject.row.operator_name;
    SCOPED_TRACE(done);
    const quoin_cases::Api& api = subject.api;
    for (const quoin_cases::Part& part : {api.desc, api.sizes, api.buffers}) {
      expect_init(part.init, static_cast<const uint8_t*>(api.defaults) + part.offset,
                  static_cast<const uint8_t*>(api.layout) + part.offset, part.size);
    }
  }
}

}  // namespace
}  // namespace quoin_test
