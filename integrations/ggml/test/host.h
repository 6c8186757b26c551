// The process's ggml, with and without the back end.
#pragma once

#include <ggml-cpp.h>
#include <gtest/gtest.h>

#include "session.h"

namespace quoin_ggml {

// A file in the folder of models that scripts/modes/ggml.sh makes.
std::string model_file(const std::string& name);

// What ggml and llama.cpp have logged since the last call.
std::string take_log();

// While this is not NULL, ggml claims to be that release.
extern const char* pretended_version;

// The back end is loaded for as long as this lives, unless it declines.
class WithQuoin {
 public:
  WithQuoin();
  WithQuoin(const WithQuoin&) = delete;
  WithQuoin& operator=(const WithQuoin&) = delete;
  ~WithQuoin();

  // NULL if it declined.
  ggml_backend_dev_t device() const;

 private:
  ggml_backend_reg_t registry_;
};

}  // namespace quoin_ggml
