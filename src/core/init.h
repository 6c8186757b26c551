// The quoin_*_init functions, which stand in for the _INIT macros in other languages.
#pragma once

#include <quoin/base.h>

namespace quoin {

// Writes the first `size` bytes of `defaults` to `given`, with `size` as its struct_size.
quoin_status init_struct(void* given, size_t size, const void* defaults, size_t defaults_size,
                         const char* name, quoin_error* error);

}  // namespace quoin

// Defines Struct_init, outside any namespace. `name` is that of its first parameter.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define QUOIN_DEFINE_INIT(Struct, name, defaults)                                      \
  quoin_status Struct##_init(Struct* name, size_t size, quoin_error* error) {          \
    static constexpr Struct kDefaults = defaults;                                      \
    return quoin::init_struct(name, size, &kDefaults, sizeof kDefaults, #name, error); \
  }
// NOLINTEND(bugprone-macro-parentheses)
