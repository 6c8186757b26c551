// What LiteRT's `load_delegate` looks for. Every such delegate has these names, so the static
// library leaves them out.
#include "delegate.h"

extern "C" {

QUOIN_LITERT_API TfLiteDelegate* tflite_plugin_create_delegate(const char* const* names,
                                                               const char* const* texts,
                                                               size_t count,
                                                               void (*report)(const char*)) {
  quoin_error error;
  TfLiteDelegate* delegate = nullptr;
  // Python passes the count as an int, which leaves the upper half of a register undefined.
  const bool done = quoin_litert::guard(error, [&] {
    delegate = quoin_litert::create_delegate(names, texts, static_cast<uint32_t>(count));
  });
  if (!done && report != nullptr) report(error.message);
  return delegate;
}

QUOIN_LITERT_API void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  quoin_litert::delete_delegate(delegate);
}
}
