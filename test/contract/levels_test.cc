// What must hold on every level, for each case and for seeded changes to it.
#include "contract/subject.h"
#include "fuzz/calls.h"
#include "support/vector_state.h"

void quoin_fuzz::broken_rule(const char* rule) { ADD_FAILURE() << "broken rule: " << rule; }

namespace quoin_test {
namespace {

SUBJECT_TEST(upper_vector_state_is_left_clean) {
  if (!VectorState().tracked()) GTEST_SKIP() << "this CPU does not report that state";
  for (const char* name : supported_levels()) {
    const quoin_context capped = context_for(name);
    Operator op;
    const VectorState before_create;
    const quoin_status created = subject.create(&capped, subject.desc.get(), op.out(), error());
    EXPECT_FALSE(before_create.dirtied()) << "create on " << name;
    ASSERT_OK(created);
    Session session(subject, op);
    ASSERT_OK(session.reshape());
    ASSERT_OK(session.setup());
    const VectorState before_run;
    const quoin_status ran = quoin_run(op, nullptr, error());
    EXPECT_FALSE(before_run.dirtied()) << quoin_operator_kernels(op);
    ASSERT_OK(ran);
  }
}

#if defined(__x86_64__)
TEST(contract, dirty_vector_state_is_seen) {
  const VectorState state;
  if (!state.tracked()) GTEST_SKIP() << "this CPU does not report that state";
  asm volatile("vcmptrueps %%ymm0, %%ymm0, %%ymm0" ::: "xmm0");
  EXPECT_TRUE(state.dirtied());
  EXPECT_FALSE(VectorState().dirtied());
}
#endif

// A short run of the calls fuzzer, with no coverage to guide it.
SUBJECT_TEST(changed_fields) {
  const uint8_t no_change[1] = {};
  quoin_fuzz::Input unchanged(no_change, 0);
  EXPECT_EQ(quoin_fuzz::fuzz_calls(unchanged, subject.row.subject), 1U)
      << "the case is refused, or too large for the fuzzer";
  for (int i = 0; i < draws(128) && !failed(); ++i) {
    Bytes bytes(48);
    std::string text;
    for (uint8_t& byte : bytes) {
      byte = static_cast<uint8_t>(rng().next());
      text += format("%02x", byte);
    }
    SCOPED_TRACE(format("draw %d: %s", i, text.c_str()));
    quoin_fuzz::Input input(bytes.data(), bytes.size());
    quoin_fuzz::fuzz_calls(input, subject.row.subject);
  }
}

}  // namespace
}  // namespace quoin_test
