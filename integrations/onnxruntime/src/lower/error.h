// One exception for all failures. While a graph is claimed it leaves a node to the host; later it
// becomes the status that the host reports.
#pragma once

#include <quoin/base.h>

#include <stdexcept>

namespace quoin_ort {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(otherwise);
}

// Calls a Quoin function whose last parameter is its quoin_error.
template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  if (function(arguments..., &error) != QUOIN_OK) throw Error(error.message);
}

}  // namespace quoin_ort
