// The native half of quoin/QuoinDelegate.java.
#include <jni.h>

#include <cstring>
#include <vector>

#include "../host/delegate.h"

extern "C" {

// `options` has names and values in turn, in UTF-8, each ending in a NUL.
JNIEXPORT jlong JNICALL Java_quoin_QuoinDelegate_create(JNIEnv* env, jclass, jbyteArray options,
                                                        jbyteArray message) {
  quoin_error error{};
  TfLiteDelegate* delegate = nullptr;
  const bool done = quoin_litert::guard(error, [&] {
    const jsize size = env->GetArrayLength(options);
    std::vector<char> text(size + 1);
    env->GetByteArrayRegion(options, 0, size, reinterpret_cast<jbyte*>(text.data()));
    std::vector<const char*> names, values;
    for (const char* next = text.data(); next < &text.back(); next += std::strlen(next) + 1) {
      (names.size() == values.size() ? names : values).push_back(next);
    }
    delegate = quoin_litert::create_delegate(names.data(), values.data(), values.size());
  });
  if (!done) {
    env->SetByteArrayRegion(message, 0, static_cast<jsize>(std::strlen(error.message)),
                            reinterpret_cast<const jbyte*>(error.message));
  }
  return static_cast<jlong>(reinterpret_cast<uintptr_t>(delegate));
}

JNIEXPORT void JNICALL Java_quoin_QuoinDelegate_delete(JNIEnv*, jclass, jlong handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  quoin_litert::delete_delegate(reinterpret_cast<TfLiteDelegate*>(static_cast<uintptr_t>(handle)));
}
}
