// The life cycle, errors, struct versions, executors and clones, for every operator.
#include <optional>
#include <thread>

#include "contract/subject.h"

namespace quoin_test {
namespace {

void create(const Subject& subject, Operator& op) {
  ASSERT_OK(subject.create(nullptr, subject.desc.get(), op.out(), error()));
}

void expect_cannot_run(quoin_operator* op) {
  EXPECT_REFUSED(quoin_run(op, nullptr, error()), QUOIN_INVALID_STATE, "setup");
}

SUBJECT_TEST(calls_out_of_order) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  expect_cannot_run(op);
  EXPECT_REFUSED(session.setup(), QUOIN_INVALID_STATE, "reshape");
  ASSERT_OK(session.reshape());
  expect_cannot_run(op);
  EXPECT_TRUE(session.compute() == untroubled_output(subject));

  std::fill(session.output.begin(), session.output.end(), 0);
  ASSERT_OK(quoin_run(op, nullptr, error()));
  EXPECT_TRUE(session.output == untroubled_output(subject)) << "a second run differs";
  ASSERT_OK(session.reshape());
  expect_cannot_run(op);
}

SUBJECT_TEST(a_failed_step_is_undone) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  session.compute();
  EXPECT_INVALID(session.reshape(0), "max_threads");
  expect_cannot_run(op);
  EXPECT_REFUSED(session.setup(), QUOIN_INVALID_STATE, "reshape");

  const Bytes expected = session.compute();
  const Struct no_output = session.buffers().with<void*>(subject.api.output_offset, nullptr);
  EXPECT_INVALID(subject.setup(op, no_output.get(), error()), "output");
  expect_cannot_run(op);
  std::fill(session.output.begin(), session.output.end(), 0);
  ASSERT_OK(session.setup());
  ASSERT_OK(quoin_run(op, nullptr, error()));
  EXPECT_TRUE(session.output == expected);
}

SUBJECT_TEST(null_arguments) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  quoin_operator* handle = op;
  EXPECT_INVALID(subject.check(nullptr, nullptr, error()), "desc");
  EXPECT_INVALID(subject.create(nullptr, nullptr, &handle, error()), "desc");
  EXPECT_EQ(handle, nullptr);
  EXPECT_INVALID(subject.create(nullptr, subject.desc.get(), nullptr, error()), "op");

  quoin_plan plan = {{5, {}}, 12345};
  EXPECT_INVALID(subject.reshape(nullptr, subject.sizes.get(), &plan, error()), "op");
  EXPECT_INVALID(subject.reshape(op, nullptr, &plan, error()), "sizes");
  EXPECT_EQ(subject.reshape(op, nullptr, &plan, nullptr), QUOIN_INVALID_ARGUMENT);
  EXPECT_TRUE(plan.output_shape.rank == 5 && plan.workspace_size == 12345);

  ASSERT_OK(session.reshape());
  EXPECT_INVALID(subject.setup(nullptr, session.buffers().get(), error()), "op");
  EXPECT_INVALID(subject.setup(op, nullptr, error()), "buffers");
  const Struct no_input = session.buffers().with<void*>(session.input_offset(), nullptr);
  EXPECT_INVALID(subject.setup(op, no_input.get(), error()), "NULL");
}

SUBJECT_TEST(bad_buffers) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  ASSERT_OK(session.reshape());
  const Struct good = session.buffers();
  if (session.output_element_size() > 1) {
    const Struct odd = good.with(subject.api.output_offset, session.output.data() + 1);
    EXPECT_INVALID(subject.setup(op, odd.get(), error()), "aligned");
  }
  if (!session.workspace.empty()) {
    const Struct small =
        good.with(subject.api.workspace_offset + sizeof(void*), session.workspace.size() - 1);
    EXPECT_INVALID(subject.setup(op, small.get(), error()), "workspace_size");
    const Struct missing = good.with<void*>(subject.api.workspace_offset, nullptr);
    EXPECT_INVALID(subject.setup(op, missing.get(), error()), "workspace");
  }
  EXPECT_OK(subject.setup(op, good.get(), error()));
}

// Every other operator's reshape and setup refuse this one, and leave it as it was.
SUBJECT_TEST(another_kind_of_operator) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  const Bytes expected = session.compute();
  for (const Subject& other : subjects()) {
    if (other.row.operator_name == subject.row.operator_name) continue;
    EXPECT_INVALID(Session(other, op).reshape(), "op") << other.name;
    EXPECT_INVALID(Session(other, op).setup(), "op") << other.name;
  }
  EXPECT_TRUE(session.compute() == expected);
  if (subject.row.operator_name != "matmul") {
    EXPECT_EQ(quoin_matmul_weight_source(op), QUOIN_SOURCE_NONE);
  }
}

SUBJECT_TEST(success_leaves_the_error_alone) {
  *error() = {42, "as it was"};
  EXPECT_OK(subject.check(nullptr, subject.desc.get(), error()));
  untroubled_output(subject);
  EXPECT_EQ(error()->status, 42);
  EXPECT_STREQ(error()->message, "as it was");
}

// Cut to each length and put against a guard page, a struct acts as the whole one with default
// fields at its end, unless it is too short for any release. `refit` gives the cut struct
// arrays of the sizes that it now describes.
void expect_versioned(
    const Struct& whole, const std::function<quoin_status(const void*)>& call,
    const std::function<void(Bytes&)>& refit = [](Bytes&) {}) {
  bool accepted_shorter = false;
  for (size_t size = sizeof(size_t); size < whole.value.size(); size += sizeof(size_t)) {
    SCOPED_TRACE(format("struct_size %zu", size));
    Bytes completed = whole.defaults;
    std::memcpy(completed.data(), whole.get(), size);
    refit(completed);
    std::memcpy(&completed[size], &whole.defaults[size], completed.size() - size);
    const quoin_status expected = call(completed.data());
    std::memcpy(completed.data(), &size, sizeof size);
    const quoin_status status = call(Buffer(completed.data(), size, Guard::kAfter).data());
    if (!accepted_shorter && status != QUOIN_OK && std::strstr(error()->message, "struct_size")) {
      continue;
    }
    accepted_shorter = true;
    EXPECT_EQ(status, expected);
  }
  EXPECT_INVALID(call(whole.with(0, size_t{0}).get()), "struct_size");
  Struct newer = whole.with(0, whole.value.size() + 8);
  newer.value.resize(newer.value.size() + 8, 1);
  EXPECT_UNSUPPORTED(call(newer.get()), "struct_size");
}

SUBJECT_TEST(older_and_newer_structs) {
  Operator op;
  std::optional<quoin_cases::Instance> cut;
  const auto refit = [&](Bytes& desc) {
    cut.emplace(subject.row.subject);
    std::copy(desc.begin(), desc.end(), cut->desc());
    EXPECT_TRUE(cut->make_constants());
    std::copy_n(cut->desc(), desc.size(), desc.begin());
  };
  const auto check_and_create = [&](const void* desc) {
    const quoin_status status = subject.create(nullptr, desc, op.out(), error());
    const quoin_status checked = subject.check(nullptr, desc, nullptr);
    EXPECT_TRUE(checked == status || checked == QUOIN_OK);
    return status;
  };
  expect_versioned(subject.desc, check_and_create, refit);
  create(subject, op);
  quoin_plan plan;
  expect_versioned(subject.sizes,
                   [&](const void* sizes) { return subject.reshape(op, sizes, &plan, error()); });
  Session session(subject, op);
  ASSERT_OK(session.reshape());
  expect_versioned(session.buffers(),
                   [&](const void* buffers) { return subject.setup(op, buffers, error()); });
}

// Without the trailing fields that it leaves at their defaults, a descriptor gives the same result.
SUBJECT_TEST(a_shorter_descriptor_computes) {
  const Struct& whole = subject.desc;
  const Bytes expected = untroubled_output(subject);
  constexpr size_t kWord = sizeof(size_t);
  const size_t longest = whole.value.size() - kWord;
  for (size_t size = longest;
       size > 0 && std::memcmp(&whole.value[size], &whole.defaults[size], kWord) == 0;
       size -= kWord) {
    Operator op;
    const Buffer desc(whole.with(0, size).get(), size, Guard::kAfter);
    const quoin_status status = subject.create(nullptr, desc.data(), op.out(), error());
    if (size < longest && status != QUOIN_OK && std::strstr(error()->message, "struct_size")) break;
    ASSERT_OK(status) << "struct_size " << size;
    EXPECT_TRUE(Session(subject, op).compute() == expected) << "struct_size " << size;
    if (small_run()) break;
  }
}

SUBJECT_TEST(contexts) {
  Operator op;
  for (const char* name : supported_levels()) {
    const quoin_context capped = context_for(name);
    // The context is gone before the operator is used.
    ASSERT_OK(subject.create(Buffer(&capped, sizeof(capped), Guard::kAfter).as<quoin_context>(),
                             subject.desc.get(), op.out(), error()));
    EXPECT_EQ(std::string(quoin_operator_kernels(op)).find(format("%s ", name)), 0U);
    Session(subject, op).compute();
  }
  quoin_context bad = context_for("avx9000");
  EXPECT_INVALID(subject.check(&bad, subject.desc.get(), error()), "max_level");
  EXPECT_INVALID(subject.create(&bad, subject.desc.get(), op.out(), error()), "max_level");
  bad.struct_size = sizeof(size_t);  // Too old to hold the bad name.
  EXPECT_OK(subject.create(&bad, subject.desc.get(), op.out(), error()));
  bad = context_for(nullptr);
  bad.deallocate = [](void*, void*) {};
  EXPECT_INVALID(subject.create(&bad, subject.desc.get(), op.out(), error()), "allocate");
}

// Runs tasks one after another, last first, which would hang if a task waited for another.
quoin_executor serial_executor(size_t width, size_t* most_tasks) {
  const auto backwards = [](void* most, quoin_task task, void* task_data, size_t count) {
    *static_cast<size_t*>(most) = std::max(*static_cast<size_t*>(most), count);
    while (count > 0) task(task_data, --count);
  };
  return {sizeof(quoin_executor), backwards, most_tasks, width};
}

SUBJECT_TEST(executors) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  const Bytes expected = untroubled_output(subject);
  const size_t many = 1000;
  for (const Dims& limits :
       {Dims{1, many}, Dims{many, 1}, Dims{2, many}, Dims{many, 3}, Dims{SIZE_MAX, SIZE_MAX}}) {
    size_t most_tasks = 0;
    const quoin_executor executor = serial_executor(limits[1], &most_tasks);
    ASSERT_OK(session.reshape(limits[0]));
    ASSERT_OK(session.setup());
    ASSERT_OK(quoin_run(op, &executor, error()));
    EXPECT_TRUE(session.output == expected) << to_string(limits);
    EXPECT_LE(most_tasks, std::min(limits[0], limits[1]));
  }

  quoin_executor bad = QUOIN_EXECUTOR_INIT;
  EXPECT_INVALID(quoin_run(op, &bad, error()), "parallel_for");
  bad = serial_executor(0, nullptr);
  EXPECT_INVALID(quoin_run(op, &bad, error()), "width");
  bad.struct_size = 0;
  EXPECT_INVALID(quoin_run(op, &bad, error()), "struct_size");
  EXPECT_OK(quoin_run(op, nullptr, error()));
}

SUBJECT_TEST(a_clone_starts_anew_and_outlives_its_source) {
  Operator op;
  create(subject, op);
  Session first(subject, op);
  const Bytes expected = first.compute();
  Operator clone;
  ASSERT_OK(quoin_clone(op, clone.out(), error()));
  EXPECT_STREQ(quoin_operator_kernels(clone), quoin_operator_kernels(op));
  expect_cannot_run(clone);
  EXPECT_REFUSED(Session(subject, clone).setup(), QUOIN_INVALID_STATE, "reshape");
  EXPECT_OK(quoin_run(op, nullptr, error()));
  op.reset();
  EXPECT_TRUE(Session(subject, clone).compute() == expected);
}

SUBJECT_TEST(threads_clone_an_operator_while_it_runs) {
  Operator op;
  create(subject, op);
  Session session(subject, op);
  const Bytes expected = session.compute();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Operator clone;
      for (int i = 0; i < 20; ++i) ASSERT_OK(quoin_clone(op, clone.out(), error()));
      EXPECT_TRUE(Session(subject, clone).compute() == expected);
    });
  }
  for (int i = 0; i < 2; ++i) EXPECT_OK(quoin_run(op, nullptr, error()));
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(session.output == expected);
}

TEST(contract, operators_share_a_dirty_workspace) {
  std::vector<Operator> ops(subjects().size());
  std::vector<Session> sessions;
  size_t size = 0;
  for (const Subject& subject : subjects()) {
    create(subject, ops[sessions.size()]);
    sessions.emplace_back(subject, ops[sessions.size()]);
    ASSERT_OK(sessions.back().reshape(2));
    size = std::max(size, sessions.back().workspace.size());
  }
  const Buffer workspace(size, Guard::kAfter);
  for (size_t i = 0; i < ops.size(); ++i) {
    const size_t offset = subjects()[i].api.workspace_offset;
    const Struct buffers =
        sessions[i].buffers().with(offset, workspace.data()).with(offset + sizeof(void*), size);
    ASSERT_OK(subjects()[i].setup(ops[i], buffers.get(), error()));
  }
  EXPECT_TRUE(workspace.untouched()) << "setup wrote to the workspace";
  for (size_t turn = 0; turn < 2 * ops.size(); ++turn) {
    const size_t i = turn % ops.size();
    ASSERT_OK(run(ops[i], 2, error()));
    EXPECT_TRUE(sessions[i].output == untroubled_output(subjects()[i])) << subjects()[i].name;
  }
}

TEST(contract, calls_without_an_operator) {
  quoin_delete(nullptr);
  EXPECT_STREQ(quoin_operator_kernels(nullptr), "");
  EXPECT_EQ(quoin_matmul_weight_source(nullptr), QUOIN_SOURCE_NONE);
  EXPECT_INVALID(quoin_run(nullptr, nullptr, error()), "op");
  Operator clone;
  EXPECT_INVALID(quoin_clone(nullptr, clone.out(), error()), "op");
  EXPECT_INVALID(quoin_clone(nullptr, nullptr, error()), "NULL");
  EXPECT_EQ(quoin_version(), QUOIN_VERSION);

  EXPECT_STREQ(quoin_status_name(QUOIN_UNSUPPORTED), "unsupported");
  for (quoin_status status = -1; status <= QUOIN_OUT_OF_MEMORY; ++status) {
    EXPECT_STRNE(quoin_status_name(status), quoin_status_name(status + 1));
  }
}

TEST(contract, levels) {
  EXPECT_STREQ(quoin_level_name(0), "scalar");
  EXPECT_EQ(quoin_level_name(SIZE_MAX), nullptr);
  EXPECT_EQ(quoin_level_supported(nullptr), 0);
  EXPECT_EQ(quoin_level_supported("avx9000"), 0);
  EXPECT_STREQ(quoin_best_level(nullptr), supported_levels().back());
  // A cap that the CPU lacks gives the best level below it.
  const char* best = nullptr;
  for (size_t i = 0; quoin_level_name(i) != nullptr; ++i) {
    if (quoin_level_supported(quoin_level_name(i)) != 0) best = quoin_level_name(i);
    const quoin_context capped = context_for(quoin_level_name(i));
    EXPECT_STREQ(quoin_best_level(&capped), best);
  }
  const quoin_context bad = context_for("");
  EXPECT_EQ(quoin_best_level(&bad), nullptr);
}

}  // namespace
}  // namespace quoin_test
