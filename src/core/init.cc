#include "core/init.h"

#include <cstring>

#include "core/status.h"

quoin_status quoin::init_struct(void* given, size_t size, const void* defaults,
                                size_t defaults_size, const char* name, quoin_error* error) {
  QUOIN_REQUIRE(given != nullptr, error, "%s is NULL", name);
  QUOIN_REQUIRE(size != 0 && size % sizeof size == 0, error,
                "size is %zu, which %s had in no release", size, name);
  QUOIN_SUPPORT(size <= defaults_size, error,
                "size is %zu, from a release newer than this library (%zu)", size, defaults_size);
  memcpy(given, defaults, size);
  memcpy(given, &size, sizeof size);
  return QUOIN_OK;
}

QUOIN_DEFINE_INIT(quoin_context, context, QUOIN_CONTEXT_INIT)
QUOIN_DEFINE_INIT(quoin_executor, executor, QUOIN_EXECUTOR_INIT)
