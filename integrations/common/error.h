// How the integrations fail. While a node is lowered, an Error is the reason to leave it to the
// host. Later it becomes the status that the host reports.
#pragma once

#include <quoin/base.h>

#include <new>
#include <stdexcept>

namespace quoin_integration {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// No Error, since it says nothing of the node at hand.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const quoin_error& error) : error_(error) {}
  const char* what() const noexcept override { return error_.message; }

 private:
  quoin_error error_;
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(otherwise);
}

// Calls a function of Quoin's, whose last parameter is a quoin_error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  const quoin_status status = function(arguments..., &error);
  if (status == QUOIN_OUT_OF_MEMORY) throw OutOfMemory(error);
  if (status != QUOIN_OK) throw Error(error.message);
}

}  // namespace quoin_integration
