// The functions that LiteRT calls.
#ifndef QUOIN_LITERT_HOST_DELEGATE_H
#define QUOIN_LITERT_HOST_DELEGATE_H

#include <quoin/litert.h>

#include <cstdio>

#include "../lower/error.h"

namespace quoin_litert {

TfLiteDelegate* create_delegate(const quoin_litert_options* options);
// For callers whose options are text.
TfLiteDelegate* create_delegate(const char* const* names, const char* const* texts, size_t count);
void delete_delegate(TfLiteDelegate* delegate);

// No exception may reach a caller in C. Returns whether `body` succeeded.
template <class Body>
bool guard(quoin_error& error, Body body) noexcept {
  const auto note = [&error](quoin_status status, const char* message) {
    error.status = status;
    std::snprintf(error.message, sizeof(error.message), "%s", message);
  };
  try {
    body();
    return true;
  } catch (const std::bad_alloc&) {
    note(QUOIN_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& exception) {
    note(QUOIN_INVALID_ARGUMENT, exception.what());
  }
  return false;
}

}  // namespace quoin_litert
#endif
