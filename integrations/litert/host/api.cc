// quoin/litert.h. It is compiled for each library, since only the shared one exports it.
#include "delegate.h"

using quoin_litert::guard;

quoin_status quoin_litert_options_init(quoin_litert_options* options, size_t size,
                                       quoin_error* error) {
  quoin_error unheard;
  const bool done = guard(error != nullptr ? *error : unheard, [&] {
    quoin_litert::require(options != nullptr && size == sizeof(*options),
                          "options is NULL, or size is not that of quoin_litert_options");
    *options = QUOIN_LITERT_OPTIONS_INIT;
  });
  return done ? QUOIN_OK : QUOIN_INVALID_ARGUMENT;
}

TfLiteDelegate* quoin_litert_delegate_create(const quoin_litert_options* options,
                                             quoin_error* error) {
  quoin_error unheard;
  TfLiteDelegate* delegate = nullptr;
  guard(error != nullptr ? *error : unheard,
        [&] { delegate = quoin_litert::create_delegate(options); });
  return delegate;
}

void quoin_litert_delegate_delete(TfLiteDelegate* delegate) {
  quoin_litert::delete_delegate(delegate);
}
