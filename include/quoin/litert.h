/* A delegate for LiteRT (TensorFlow Lite). These functions are in libquoin_litert, and
 * docs/litert.md shows the way. base.h's rules for errors and structs hold here too. */
#ifndef QUOIN_LITERT_H
#define QUOIN_LITERT_H

#include "base.h"

#ifndef QUOIN_LITERT_API
#define QUOIN_LITERT_API QUOIN_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteDelegate;

/* The strings may be NULL. They and the executor are copied. */
typedef struct quoin_litert_options {
  size_t struct_size;
  size_t threads; /* At most 65535. 0: the interpreter's number. */
  /* The app's threads, which must outlive the delegate. NULL: the delegate starts its own. */
  const quoin_executor* executor;
  const char* max_level;      /* As in quoin_context. */
  const char* exclude_ops;    /* Operators to leave to LiteRT, such as "ADD,SOFTMAX". */
  const char* placement_file; /* Gets a line for each node: its part, or why it was left. */
  const char* profile_file;   /* Gets a line for each step, with its time. */
  size_t flags;               /* QUOIN_FLAG_F32_WINOGRAD, QUOIN_FLAG_F32_AS_BF16. */
} quoin_litert_options;
#define QUOIN_LITERT_OPTIONS_INIT \
  { sizeof(quoin_litert_options), 0, NULL, NULL, NULL, NULL, NULL, QUOIN_FLAG_F32_WINOGRAD }
QUOIN_LITERT_API quoin_status quoin_litert_options_init(quoin_litert_options* options, size_t size,
                                                        quoin_error* error);

/* `options` may be NULL, for the defaults. Returns NULL on failure. Any number of interpreters may
 * use the delegate, also at once. */
QUOIN_LITERT_API struct TfLiteDelegate* quoin_litert_delegate_create(
    const quoin_litert_options* options, quoin_error* error);

/* Delete its interpreters first. NULL is allowed. */
QUOIN_LITERT_API void quoin_litert_delegate_delete(struct TfLiteDelegate* delegate);

#ifdef __cplusplus
}
#endif
#endif
