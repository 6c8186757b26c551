// The delegate's options. docs/litert.md describes them.
#ifndef QUOIN_LITERT_HOST_OPTIONS_H
#define QUOIN_LITERT_HOST_OPTIONS_H

#include <quoin/litert.h>

#include <optional>
#include <set>
#include <string>

namespace quoin_litert {

struct Options {
  // Checks and copies the caller's, which may be null.
  explicit Options(const quoin_litert_options* given);

  // How many threads a run uses, given the interpreter's number, which is -1 if none was set.
  size_t thread_count(int recommended) const;

  quoin_context context = QUOIN_CONTEXT_INIT;
  size_t threads;
  std::optional<quoin_executor> executor;
  std::set<std::string> exclude_ops;
  std::string placement_file;
  std::string profile_file;
  size_t flags;
};

// Sets one option from its text, which must outlive `options`.
void set_option(quoin_litert_options& options, const std::string& name, const char* text);

// Adds to the end of a file.
void append(const std::string& path, const std::string& text);

}  // namespace quoin_litert
#endif
