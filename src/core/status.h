// Failing with a message.
#pragma once

#include <quoin/base.h>

#define QUOIN_TRY(call)                            \
  do {                                             \
    const quoin_status try_status = (call);        \
    if (try_status != QUOIN_OK) return try_status; \
  } while (false)

// To MinGW's GCC, printf means Microsoft's oldest, which lacks %zu and is not the one that we call.
#if defined(__clang__)
#define QUOIN_PRINTF printf
#else
#define QUOIN_PRINTF gnu_printf
#endif

namespace quoin {

[[gnu::cold, gnu::format(QUOIN_PRINTF, 3, 4)]] void describe_failure(quoin_error* error,
                                                                     quoin_status status,
                                                                     const char* format, ...);

}  // namespace quoin

// Macros, so that compilers and analyzers see that the result is never QUOIN_OK.
#define QUOIN_FAIL(status, error, ...) \
  (::quoin::describe_failure(error, status, __VA_ARGS__), quoin_status{status})
#define QUOIN_REQUIRE(condition, error, ...)                                         \
  do {                                                                               \
    if (!(condition)) return QUOIN_FAIL(QUOIN_INVALID_ARGUMENT, error, __VA_ARGS__); \
  } while (false)
#define QUOIN_SUPPORT(condition, error, ...)                                    \
  do {                                                                          \
    if (!(condition)) return QUOIN_FAIL(QUOIN_UNSUPPORTED, error, __VA_ARGS__); \
  } while (false)
