// Tests that need a process in which Quoin has not yet looked at the CPU. Each runs in a child, and
// the parent never creates an operator.
#include <cpuinfo.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "contract/subject.h"
#include "contract/test_allocator.h"
#include "linear/matmul_case.h"

namespace {
bool cpuinfo_fails = false;
}  // namespace

// Stands in front of the shared library's function.
extern "C" __attribute__((visibility("default"))) bool cpuinfo_initialize() {
  if (cpuinfo_fails) return false;
  return reinterpret_cast<bool (*)()>(dlsym(RTLD_NEXT, "cpuinfo_initialize"))();
}

namespace quoin_test {
namespace {

// The child must pass and print nothing.
void in_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  int output[2];
  ASSERT_EQ(pipe(output), 0);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    body();
    std::fflush(nullptr);
    _exit(failed() ? 1 : 0);
  }
  close(output[1]);
  std::string printed;
  for (char letter = 0; read(output[0], &letter, 1) == 1;) printed += letter;
  close(output[0]);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(printed.empty()) << printed;
}

TEST(process, first_call_race) {
  in_child([] {
    constexpr size_t kThreads = 8;
    std::atomic<size_t> ready{0};
    std::vector<Bytes> outputs(kThreads);
    std::vector<std::thread> threads;
    for (size_t i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        const Subject& subject = subjects()[i];
        TestAllocator allocator;
        Operator op;
        for (++ready; ready < kThreads;) std::this_thread::yield();
        ASSERT_OK(subject.create(allocator.context(), subject.desc.get(), op.out(), error()));
        outputs[i] = Session(subject, op).compute();
        EXPECT_GT(allocator.calls, 0U);
      });
    }
    for (std::thread& thread : threads) thread.join();
    for (size_t i = 0; i < kThreads; ++i) {
      EXPECT_TRUE(outputs[i] == untroubled_output(subjects()[i])) << subjects()[i].name;
    }
  });
}

TEST(process, fork_after_a_run_on_a_pool) {
  in_child([] {
    const quoin_executor executor = pool_executor(2);
    for (const Subject& subject : subjects()) {
      Operator op;
      ASSERT_OK(subject.create(nullptr, subject.desc.get(), op.out(), error()));
      Session session(subject, op);
      const Bytes expected = session.compute(&executor);
      in_child([&] {
        std::fill(session.output.begin(), session.output.end(), 0);
        EXPECT_OK(quoin_run(op, nullptr, error()));
        EXPECT_TRUE(session.output == expected) << subject.name;
        op.reset();
      });
    }
    EXPECT_GT(parallel_calls(), 0U);
  });
}

// After `disguise`, the best level is at most `highest` and computes correctly.
void expect_dispatch(const char* highest, const std::function<void()>& disguise) {
  in_child([&] {
    disguise();
    const quoin_context capped = context_for(highest);
    ASSERT_NE(quoin_best_level(&capped), nullptr);
    EXPECT_STREQ(quoin_best_level(nullptr), quoin_best_level(&capped));
    for (const quoin_type weight_type : {kF32, kS8, kU4}) {
      expect_reference(random_matmul(kF32, weight_type, 5, 37, 19));
    }
  });
}

#if defined(__x86_64__)
constexpr const char* kBaseline = "sse2";

void expect_dispatch_without(const char* highest, bool cpuinfo_x86_isa::*feature) {
  expect_dispatch(highest, [=] {
    ASSERT_TRUE(cpuinfo_initialize());
    cpuinfo_isa.*feature = false;
  });
}

// Where the system does not save the AVX registers, cpuinfo reports no AVX.
TEST(process, avx2_without_system_support) {
  expect_dispatch_without("sse41", &cpuinfo_x86_isa::avx);
}

TEST(process, each_level_needs_all_of_its_features) {
  expect_dispatch_without("avx512", &cpuinfo_x86_isa::avx512vnni);
  for (const auto feature : {&cpuinfo_x86_isa::avx512f, &cpuinfo_x86_isa::avx512bw,
                             &cpuinfo_x86_isa::avx512dq, &cpuinfo_x86_isa::avx512vl}) {
    expect_dispatch_without("avxvnni", feature);
  }
  for (const auto feature :
       {&cpuinfo_x86_isa::avx2, &cpuinfo_x86_isa::fma3, &cpuinfo_x86_isa::f16c}) {
    expect_dispatch_without("sse41", feature);
  }
  // AVX has its own encodings of SSE4.1's instructions, so both must go.
  expect_dispatch("sse2", [] {
    ASSERT_TRUE(cpuinfo_initialize());
    cpuinfo_isa.avx = cpuinfo_isa.sse4_1 = false;
  });
}
#elif defined(__aarch64__)
constexpr const char* kBaseline = "neon";

TEST(process, each_level_needs_all_of_its_features) {
  expect_dispatch("neon", [] {
    ASSERT_TRUE(cpuinfo_initialize());
    cpuinfo_isa.dot = false;
  });
}
#else
constexpr const char* kBaseline = "scalar";
#endif

TEST(process, cpuinfo_fails) {
  expect_dispatch(kBaseline, [] { cpuinfo_fails = true; });
}

}  // namespace
}  // namespace quoin_test
