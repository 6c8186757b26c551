// Seeds, levels and main().
#include "support/test.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace quoin_test {
namespace {

uint64_t environment_number(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return fallback;
  char* end = nullptr;
  const uint64_t number = std::strtoull(text, &end, 10);
  if (*end != '\0') {
    std::fprintf(stderr, "%s must be a whole number, not \"%s\"\n", name, text);
    std::exit(2);
  }
  return number;
}

uint64_t seed() { return environment_number("QUOIN_TEST_SEED", 1); }

quoin_context current_context = QUOIN_CONTEXT_INIT;

std::vector<std::function<void()>>& late_additions() {
  static std::vector<std::function<void()>> all;
  return all;
}

class FunctionTest : public testing::Test {
 public:
  explicit FunctionTest(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

class Seeder : public testing::EmptyTestEventListener {
  static std::string full_name(const testing::TestInfo& test) {
    return std::string(test.test_suite_name()) + "." + test.name();
  }
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override {
    std::printf("QUOIN_TEST_SEED=%" PRIu64 " QUOIN_TEST_SMALL=%d\n", seed(), small_run() ? 1 : 0);
    std::fflush(stdout);
  }
  void OnTestStart(const testing::TestInfo& test) override {
    rng() = Random(seed(), full_name(test));
  }
  void OnTestEnd(const testing::TestInfo& test) override {
    if (!test.result()->Failed()) return;
    std::printf("To reproduce: QUOIN_TEST_SEED=%" PRIu64 " QUOIN_TEST_SMALL=%d --gtest_filter=%s\n",
                seed(), small_run() ? 1 : 0, full_name(test).c_str());
  }
};

}  // namespace

bool small_run() {
  static const bool small = environment_number("QUOIN_TEST_SMALL", 0) != 0;
  return small;
}

bool flushes_subnormals() { return sizeof(void*) == 4 && std::strcmp(level(), "neon") == 0; }

int draws(int native) { return small_run() ? (native + 7) / 8 : native; }

Random& rng() {
  static Random stream(0, "");
  return stream;
}

const char* level() { return quoin_best_level(context()); }

const quoin_context* context() { return &current_context; }

std::vector<const char*> supported_levels() {
  std::vector<const char*> names;
  for (size_t i = 0; quoin_level_name(i) != nullptr; ++i) {
    if (quoin_level_supported(quoin_level_name(i)) != 0) names.push_back(quoin_level_name(i));
  }
  return names;
}

quoin_context context_for(const char* level_name) {
  quoin_context capped = QUOIN_CONTEXT_INIT;
  capped.max_level = level_name;
  return capped;
}

void add_test(const std::string& suite, const std::string& name, const char* file, int line,
              const std::function<void()>& body) {
  // Returning the base class lets a suite mix these with plain TESTs.
  testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, file, line,
                        [=]() -> testing::Test* { return new FunctionTest(body); });
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): gtest owns the factory.

bool add_tests_later(const std::function<void()>& add_tests) {
  late_additions().push_back(add_tests);
  return true;
}

bool add_level_test(const std::string& suite, const std::string& name, const char* file, int line,
                    const std::function<void()>& body) {
  for (size_t i = 0; quoin_level_name(i) != nullptr; ++i) {
    const char* level_name = quoin_level_name(i);
    add_test(suite, name + "/" + level_name, file, line, [=] {
      if (quoin_level_supported(level_name) == 0) GTEST_SKIP() << "this CPU lacks " << level_name;
      current_context.max_level = level_name;
      body();
      current_context.max_level = nullptr;
    });
  }
  return true;
}

}  // namespace quoin_test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (const auto& add_tests : quoin_test::late_additions()) add_tests();
  testing::UnitTest::GetInstance()->listeners().Append(new quoin_test::Seeder);
  return RUN_ALL_TESTS();
}
