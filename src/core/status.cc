#include "core/status.h"

#include <cstdarg>
#include <cstdio>

void quoin::describe_failure(quoin_error* error, quoin_status status, const char* format, ...) {
  if (error == nullptr) return;
  error->status = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}

const char* quoin_status_name(quoin_status status) {
  switch (status) {
    case QUOIN_OK:
      return "ok";
    case QUOIN_INVALID_ARGUMENT:
      return "invalid argument";
    case QUOIN_UNSUPPORTED:
      return "unsupported";
    case QUOIN_INVALID_STATE:
      return "invalid state";
    case QUOIN_OUT_OF_MEMORY:
      return "out of memory";
    default:
      return "unknown status";
  }
}

uint32_t quoin_version(void) { return QUOIN_VERSION; }
