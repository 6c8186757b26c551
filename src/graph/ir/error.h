// One exception for all failures. The C API turns it into a status and a message.
#pragma once

#include <quoin/graph.h>

#include <string>

namespace quoin::graph {

struct Error {
  quoin_status status;
  std::string message;
};

[[noreturn]] void fail(quoin_status status, const char* message);

// For what is wrong.
inline void require(bool condition, const char* otherwise) {
  if (!condition) fail(QUOIN_INVALID_ARGUMENT, otherwise);
}

// For what makes sense, but is past what Quoin does.
inline void support(bool condition, const char* otherwise) {
  if (!condition) fail(QUOIN_UNSUPPORTED, otherwise);
}

// Calls a function of the operators' API, whose last parameter is its quoin_error.
template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  if (function(arguments..., &error) != QUOIN_OK) fail(error.status, error.message);
}

// Puts `subject.describe()` before the message of whatever `body` throws.
template <typename Subject, typename Body>
void on_behalf_of(const Subject& subject, Body body) {
  try {
    body();
  } catch (Error& error) {
    error.message = subject.describe() + ": " + error.message;
    throw;
  }
}

// A caller's name, cut so that a message keeps room for its cause.
std::string shortened(const char* name);

}  // namespace quoin::graph
