#include "host.h"

#include <dlfcn.h>

#include <cstdio>
#include <mutex>
#include <utility>

namespace quoin_ggml {
namespace {

const char* backend_file;
const char* model_folder;
std::mutex log_mutex;
std::string log_text;

}  // namespace

const char* pretended_version;

std::string model_file(const std::string& name) { return model_folder + ("/" + name + ".gguf"); }

std::string take_log() {
  const std::lock_guard lock(log_mutex);
  return std::exchange(log_text, {});
}

WithQuoin::WithQuoin() : registry_(ggml_backend_load(backend_file)) {}

WithQuoin::~WithQuoin() {
  if (registry_ != nullptr) ggml_backend_unload(registry_);
}

ggml_backend_dev_t WithQuoin::device() const {
  return registry_ != nullptr ? ggml_backend_reg_dev_get(registry_, 0) : nullptr;
}

}  // namespace quoin_ggml

extern "C" __attribute__((visibility("default"))) const char* ggml_version() {
  if (quoin_ggml::pretended_version != nullptr) return quoin_ggml::pretended_version;
  return reinterpret_cast<const char* (*)()>(dlsym(RTLD_NEXT, "ggml_version"))();
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (argc != 3) {
    std::fprintf(stderr, "Usage: %s BACK_END.so FOLDER_OF_MODELS\n", argv[0]);
    return 2;
  }
  quoin_ggml::backend_file = argv[1];
  quoin_ggml::model_folder = argv[2];
  llama_log_set(
      [](ggml_log_level, const char* text, void*) {
        const std::lock_guard lock(quoin_ggml::log_mutex);
        quoin_ggml::log_text += text;
      },
      nullptr);
  unsetenv("GGML_BACKEND_PATH");
  setenv("GGML_SCHED_DEBUG", "2", 1);  // Logs which back end gets each node.
  ggml_backend_load_all();
  llama_backend_init();
  return RUN_ALL_TESTS();
}
