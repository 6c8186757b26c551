// Whole models, against the same llama.cpp without the back end.
#include <future>
#include <sstream>

#include "host.h"

namespace quoin_ggml {
namespace {

constexpr uint32_t kPrompt = 45;
// Both sides quantize their activations, each in its own way.
constexpr double kLeastDecibels = 25;

// The logits after a prompt, and after each of three more tokens.
Floats converse(const Session& session) {
  const Tokens prompt = random_tokens(llama_get_model(session.context()), kPrompt);
  Floats all;
  for (const Tokens& tokens : {prompt, Tokens{1}, Tokens{2}, Tokens{3}}) {
    session.decode(tokens);
    const Floats logits = session.logits();
    all.insert(all.end(), logits.begin(), logits.end());
  }
  return all;
}

Floats converse(const std::string& name, int threads = 2) {
  return converse(Session(load_model(model_file(name)).get(), threads, kPrompt));
}

// How many nodes of this operation the scheduler's log gives to Quoin.
size_t count_taken(const std::string& log, const std::string& operation) {
  std::istringstream lines(log);
  size_t count = 0;
  for (std::string line; std::getline(lines, line);) {
    const bool is_operation = line.find(operation + "):") != std::string::npos;
    count += is_operation && line.compare(line.find('['), 6, "[Quoin") == 0 ? 1 : 0;
  }
  return count;
}

class Model : public testing::TestWithParam<const char*> {};

TEST_P(Model, agrees_with_stock_on_any_threads) {
  const Floats expected = converse(GetParam());
  const WithQuoin quoin;
  take_log();
  const Floats logits = converse(GetParam());
  const std::string log = take_log();
  EXPECT_GT(decibels(expected, logits), kLeastDecibels);
  EXPECT_GT(count_taken(log, "MUL_MAT"), 0U);
  EXPECT_EQ(count_taken(log, "MUL_MAT_ID") != 0, GetParam() == std::string("experts"));
  EXPECT_GT(count_taken(log, "FLASH_ATTN"), 0U);
  EXPECT_EQ(log.find("set to disabled"), std::string::npos)
      << "llama.cpp turned a fused operation off";
  EXPECT_GT(decibels(logits, converse(GetParam(), 1)), 60);
}

INSTANTIATE_TEST_SUITE_P(, Model,
                         testing::Values("Q4_0", "Q8_0", "Q4_K_M", "Q3_K_M", "IQ4_XS", "experts"),
                         [](const auto& each) { return each.param; });

TEST(Llama, contexts_share_a_model_at_once) {
  const WithQuoin quoin;
  const llama_model_ptr model = load_model(model_file("Q4_K_M"));
  const auto run = [&] { return converse(Session(model.get(), 1, kPrompt)); };
  const Floats alone = run();
  std::vector<std::future<Floats>> others(4);
  for (auto& other : others) other = std::async(std::launch::async, run);
  for (auto& other : others) EXPECT_EQ(other.get(), alone);
}

TEST(Llama, loads_without_mapping_the_file) {
  const WithQuoin quoin;
  llama_model_params options = llama_model_default_params();
  options.load_mode = LLAMA_LOAD_MODE_NONE;
  EXPECT_EQ(converse(Session(load_model(model_file("Q4_K_M"), options).get(), 2, kPrompt)),
            converse("Q4_K_M"));
}

TEST(Llama, a_model_is_resident_once_and_freed) {
  const WithQuoin quoin;
  load_model(model_file("Q4_0"));  // What llama.cpp sets up once.
  const double before = resident_bytes();
  llama_model_ptr model = load_model(model_file("large"));
  const auto size = static_cast<double>(llama_model_size(model.get()));
  EXPECT_NEAR((resident_bytes() - before) / size, 1, 0.2);
  model.reset();
  EXPECT_LT((resident_bytes() - before) / size, 0.1);
}

TEST(Llama, applies_an_adapter) {
  const auto adapted = [] {
    const llama_model_ptr model = load_model(model_file("Q4_K_M"));
    llama_adapter_lora* adapter =
        llama_adapter_lora_init(model.get(), model_file("adapter").c_str());
    if (adapter == nullptr) throw std::runtime_error(take_log());
    const Session session(model.get(), 2, kPrompt);
    float scale = 1;
    llama_set_adapters_lora(session.context(), &adapter, 1, &scale);
    return converse(session);
  };
  const Floats expected = adapted();
  ASSERT_LT(decibels(expected, converse("Q4_K_M")), 15) << "the adapter does too little to show";
  const WithQuoin quoin;
  EXPECT_GT(decibels(expected, adapted()), kLeastDecibels);
}

TEST(Llama, resumes_from_saved_state) {
  const WithQuoin quoin;
  const llama_model_ptr model = load_model(model_file("Q4_K_M"));
  const Session first(model.get(), 2, kPrompt);
  converse(first);
  std::vector<uint8_t> state(llama_state_get_size(first.context()));
  llama_state_get_data(first.context(), state.data(), state.size());
  const Session second(model.get(), 2, kPrompt);
  ASSERT_EQ(llama_state_set_data(second.context(), state.data(), state.size()), state.size());
  first.decode({4});
  second.decode({4});
  EXPECT_EQ(first.logits(), second.logits());
}

TEST(Llama, declines_another_ggml) {
  const Floats expected = converse("Q4_K_M");
  pretended_version = "0.0.1";
  const WithQuoin quoin;
  pretended_version = nullptr;
  EXPECT_EQ(quoin.device(), nullptr);
  EXPECT_NE(take_log().find("Quoin is off: it was built for ggml"), std::string::npos);
  EXPECT_EQ(converse("Q4_K_M"), expected);
}

}  // namespace
}  // namespace quoin_ggml
