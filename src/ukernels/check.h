// QUOIN_CHECK states an invariant of Quoin's own code. A debug build traps if it is false; a build
// with NDEBUG does not evaluate it. Bad input from a caller gets a status instead.
#pragma once

#if defined(NDEBUG)
#define QUOIN_CHECK(condition) static_cast<void>(sizeof(condition))
#else
#define QUOIN_CHECK(condition) ((condition) ? static_cast<void>(0) : __builtin_trap())
#endif
