// A model in llama.cpp, as the race and the tests use it.
#pragma once

#include <llama-cpp.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace quoin_ggml {

using Floats = std::vector<float>;
using Tokens = std::vector<llama_token>;

inline llama_model_ptr load_model(
    const std::string& file, const llama_model_params& options = llama_model_default_params()) {
  llama_model_ptr model(llama_model_load_from_file(file.c_str(), options));
  if (!model) throw std::runtime_error("cannot load the model " + file);
  return model;
}

inline int vocabulary(const llama_model* model) {
  return llama_vocab_n_tokens(llama_model_get_vocab(model));
}

inline Tokens random_tokens(const llama_model* model, size_t count) {
  std::minstd_rand random(count);
  Tokens tokens(count);
  for (llama_token& token : tokens) token = static_cast<llama_token>(random() % vocabulary(model));
  return tokens;
}

// A context takes the back ends that are loaded when it is made, as a model does.
class Session {
 public:
  Session(llama_model* model, int threads, uint32_t longest_prompt) {
    llama_context_params options = llama_context_default_params();
    options.n_threads = options.n_threads_batch = threads;
    options.n_ctx = longest_prompt + 64;
    options.n_batch = longest_prompt;
    context_.reset(llama_init_from_model(model, options));
    if (!context_) throw std::runtime_error("cannot make a context");
  }

  llama_context* context() const { return context_.get(); }

  void forget() const { llama_memory_clear(llama_get_memory(context()), true); }

  void decode(Tokens tokens) const {
    const llama_batch batch = llama_batch_get_one(tokens.data(), static_cast<int>(tokens.size()));
    if (llama_decode(context(), batch) != 0) throw std::runtime_error("cannot decode");
    llama_synchronize(context());
  }

  // Of the last token.
  Floats logits() const {
    const float* first = llama_get_logits(context());
    return {first, first + vocabulary(llama_get_model(context()))};
  }

 private:
  llama_context_ptr context_;
};

// The ratio of signal to difference. NaN if either has a NaN.
inline double decibels(const Floats& expected, const Floats& actual) {
  double signal = 0;
  double noise = 1e-30;
  for (size_t i = 0; i < expected.size(); ++i) {
    signal += std::pow(expected[i], 2);
    noise += std::pow(expected[i] - actual.at(i), 2);
  }
  return 10 * std::log10(signal / noise);
}

inline double resident_bytes() {
  double mapped = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

}  // namespace quoin_ggml
