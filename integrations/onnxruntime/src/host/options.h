// The provider's options. docs/onnxruntime.md describes them.
#pragma once

#include <set>
#include <string>

namespace quoin_ort {

struct Options {
  Options();
  // Throws on an unknown name or a bad value.
  void set(const std::string& name, const std::string& text);

  size_t max_threads;
  std::string max_level;
  std::set<std::string> exclude_ops;
  bool exclude_float = false;
  bool f32_winograd = true;
  bool bf16 = false;
  bool keep_initializers = false;
  std::string profile_file;
};

}  // namespace quoin_ort
