// Tests that need a process in which Quoin has not yet looked at the CPU. Each runs in a child, and
// the parent never creates an operator.
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <thread>

#include "../../src/config/x86_features.h"
#include "contract/subject.h"
#include "contract/test_allocator.h"
#include "linear/matmul_case.h"

namespace {
bool cpuinfo_fails = false;
const char* hidden_files = nullptr;  // The start of their paths.
}  // namespace

// These stand in front of the shared libraries' functions.
extern "C" __attribute__((visibility("default"))) int open_visible(const char* path, int flags,
                                                                   int mode) asm("open");
int open_visible(const char* path, int flags, int mode) {
  if (hidden_files != nullptr && std::strncmp(path, hidden_files, std::strlen(hidden_files)) == 0) {
    errno = EACCES;
    return -1;
  }
  constexpr int kWorkingFolder = -100;  // AT_FDCWD, whose header would declare open again.
  return static_cast<int>(syscall(SYS_openat, kWorkingFolder, path, flags, mode));
}

#if defined(__aarch64__) || defined(__arm__)
namespace {
uintptr_t hidden_hwcap = 0;
}  // namespace
extern "C" unsigned long getauxval(unsigned long type) noexcept {
  const auto value = reinterpret_cast<decltype(&getauxval)>(dlsym(RTLD_NEXT, "getauxval"))(type);
  return type == AT_HWCAP ? value & ~hidden_hwcap : value;
}
#endif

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

// The best level, by the compiler's runtime or the system's own names for features.
const char* expected_level() {
#if defined(QUOIN_SOME_LEVELS)
  return supported_levels().back();  // The build may have left the CPU's best out.
#elif defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2")) return __builtin_cpu_supports("sse4.1") ? "sse41" : "sse2";
  if (__builtin_cpu_supports("avx512vl")) {
    return __builtin_cpu_supports("avx512vnni") ? "avx512vnni" : "avx512";
  }
  // Clang 14's runtime cannot be asked for this one.
  return quoin_level_supported("avxvnni") != 0 ? "avxvnni" : "avx2";
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return "neon";
  return (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0 ? "neoni8mm" : "neondot";
#elif defined(__arm__) && __ARM_ARCH >= 7 && defined(__ARM_FP)
  return (getauxval(AT_HWCAP) & HWCAP_ARM_NEON) != 0 ? "neon" : "scalar";
#else
  return "scalar";
#endif
}

// The same for bf16, which Intel's CPUs have but gain nothing from.
TEST(process, bf16_is_found) {
  in_child([] {
    const std::string best = expected_level();
#if defined(__x86_64__)
    const bool has_bf16 = __builtin_cpu_supports("avx512bf16") && !__builtin_cpu_is("intel");
#elif defined(__aarch64__)
    const bool has_bf16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#else
    const bool has_bf16 = false;
#endif
    EXPECT_EQ(quoin_bf16_supported(nullptr) != 0,
              has_bf16 && (best == "avx512vnni" || best == "neoni8mm"));
  });
}

// After `disguise`, Quoin picks the best level, computes correctly and prints nothing.
void expect_best_level(const std::function<void()>& disguise) {
  in_child([&] {
    disguise();
    EXPECT_STREQ(quoin_best_level(nullptr), expected_level());
    for (const quoin_type weight_type : {kF32, kS8, kU4}) {
      expect_reference(random_matmul(kF32, weight_type, 5, 37, 19));
    }
  });
}

TEST(process, unreadable_system_files) {
  for (const char* start : {"/proc/", "/sys/", "/"}) {
    expect_best_level([=] { hidden_files = start; });
  }
}

TEST(process, cpuinfo_fails) {
  expect_best_level([] { cpuinfo_fails = true; });
}

// Another release keeps its flags at other places, where this one's header would find anything.
TEST(process, another_release_of_cpuinfo) {
  void* flags = dlsym(RTLD_DEFAULT, "cpuinfo_isa");
  if (flags == nullptr) GTEST_SKIP() << "this build has no shared cpuinfo";
  Dl_info library;
  void* symbol = nullptr;
  ASSERT_NE(dladdr1(flags, &library, &symbol, RTLD_DL_SYMENT), 0);
  for (const int value : {0, 1}) {
    expect_best_level([=] {
      ASSERT_TRUE(cpuinfo_initialize());
      std::memset(flags, value, static_cast<const ElfW(Sym)*>(symbol)->st_size);
    });
  }
}

#if defined(__aarch64__) || defined(__arm__)
TEST(process, each_level_needs_all_of_its_features) {
  expect_best_level([] { hidden_hwcap = sizeof(void*) == 8 ? 1 << 20 : 1 << 12; });
}
#endif

TEST(process, each_x86_level_needs_all_of_its_features) {
  using quoin::X86Answers;
  constexpr X86Answers kAll = {~0U, ~0U, ~0U, ~0U, ~0U};
  constexpr uint32_t kZmm = quoin::kAvx512 | quoin::kAvx512Vnni | quoin::kAvx512Vbmi | quoin::kBf16;
  constexpr uint32_t kYmm = quoin::kAvx2 | quoin::kAvxVnni | kZmm;
  EXPECT_EQ(x86_features(kAll), quoin::kSse41 | kYmm);
  const auto expect_loss = [&](uint32_t X86Answers::*word, std::initializer_list<int> bits,
                               uint32_t lost) {
    for (const int bit : bits) {
      X86Answers answers = kAll;
      answers.*word &= ~(1U << bit);
      EXPECT_EQ(x86_features(answers), x86_features(kAll) & ~lost) << "without bit " << bit;
    }
  };
  expect_loss(&X86Answers::leaf1_ecx, {9, 19}, quoin::kSse41);  // SSSE3, SSE4.1.
  expect_loss(&X86Answers::leaf1_ecx, {12, 28, 29}, kYmm);      // FMA, AVX, F16C.
  expect_loss(&X86Answers::leaf7_ebx, {5}, kYmm);               // AVX2.
  expect_loss(&X86Answers::leaf7_ebx, {16, 17, 30, 31}, kZmm);  // F, DQ, BW, VL.
  expect_loss(&X86Answers::leaf7_ecx, {1}, quoin::kAvx512Vbmi);
  expect_loss(&X86Answers::leaf7_ecx, {11}, quoin::kAvx512Vnni);
  expect_loss(&X86Answers::leaf7_1_eax, {4}, quoin::kAvxVnni);
  expect_loss(&X86Answers::leaf7_1_eax, {5}, quoin::kBf16);
  // The system does not save the registers.
  expect_loss(&X86Answers::saved_state, {1, 2}, kYmm);
  expect_loss(&X86Answers::saved_state, {5, 6, 7}, kZmm);
}

TEST(process, macos_gets_avx512_from_12_2) {
  for (const uint32_t xcr0 : {0x07U, 0xE7U}) {
    for (const char* release : {"", "9.8.0", "19.6.0", "20.6.0", "21", "21.2.0"}) {
      EXPECT_EQ(quoin::saved_state_on_macos(xcr0, true, release), 0x07U) << release;
    }
    for (const char* release : {"21.3.0", "21.10.0", "22.0.0"}) {
      EXPECT_EQ(quoin::saved_state_on_macos(xcr0, true, release), 0xE7U) << release;
    }
  }
  EXPECT_EQ(quoin::saved_state_on_macos(0x07, false, "22.0.0"), 0x07U);
}

}  // namespace
}  // namespace quoin_test
