// Races llama.cpp with and without a back end, by turns in one process, and prints a row for each
// model. Times are the best of their turns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "session.h"

namespace quoin_ggml {
namespace {

constexpr int kTurns = 3;
constexpr size_t kTokensInTurn = 12;

template <class Work>
void time_best(double& best_ms, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  best_ms = std::min(best_ms, taken.count());
}

struct Side {
  Side(const std::string& file, int threads, uint32_t length) {
    const double before = resident_bytes();
    for (int turn = 0; turn < kTurns; ++turn) {
      model.reset();
      time_best(load_ms, [&] { model = load_model(file); });
    }
    session = std::make_unique<Session>(model.get(), threads, length);
    prompt = random_tokens(model.get(), length);
    take_turn();
    bytes = resident_bytes() - before;
  }

  void take_turn() {
    session->forget();
    time_best(prompt_ms, [&] { session->decode(prompt); });
    for (size_t i = 0; i < kTokensInTurn; ++i) {
      time_best(token_ms, [&] { session->decode({prompt[i % prompt.size()]}); });
    }
  }

  llama_model_ptr model;
  std::unique_ptr<Session> session;
  Tokens prompt;
  double load_ms = INFINITY;
  double prompt_ms = INFINITY;
  double token_ms = INFINITY;
  double bytes = 0;
};

void race(const char* backend, int threads, uint32_t length, const std::string& file) {
  Side stock(file, threads, length);
  const std::unique_ptr<ggml_backend_reg, decltype(&ggml_backend_unload)> loaded(
      ggml_backend_load(backend), ggml_backend_unload);
  if (!loaded) throw std::runtime_error(std::string("cannot load the back end ") + backend);
  Side quoin(file, threads, length);
  for (int turn = 1; turn < kTurns; ++turn) {
    stock.take_turn();
    quoin.take_turn();
  }
  std::printf("%-20s %6.2f %6.2f %7.2f %7.2f %4.0f %7.0f %7.0f %7.2f %7.2f %6.0f %6.0f\n",
              std::filesystem::path(file).stem().c_str(), stock.prompt_ms / quoin.prompt_ms,
              stock.token_ms / quoin.token_ms, quoin.bytes / stock.bytes,
              quoin.load_ms / stock.load_ms,
              decibels(stock.session->logits(), quoin.session->logits()), stock.prompt_ms,
              quoin.prompt_ms, stock.token_ms, quoin.token_ms, stock.load_ms, quoin.load_ms);
  std::fflush(stdout);
}

}  // namespace
}  // namespace quoin_ggml

int main(int argc, char** argv) try {
  const int threads = argc > 4 ? std::atoi(argv[2]) : 0;
  const int length = argc > 4 ? std::atoi(argv[3]) : 0;
  if (threads < 1 || length < 1) {
    std::fprintf(stderr, "Usage: %s BACK_END.so THREADS PROMPT_TOKENS MODEL.gguf...\n", argv[0]);
    return 2;
  }
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  unsetenv("GGML_BACKEND_PATH");  // The stock side must be without it.
  ggml_backend_load_all();
  llama_backend_init();
  std::puts(
      "                     speed-up on   Quoin / stock         ms, stock and Quoin\n"
      "model                prompt  token  memory loading   dB          prompt           token"
      "       loading");
  for (int i = 4; i < argc; ++i) quoin_ggml::race(argv[1], threads, length, argv[i]);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
