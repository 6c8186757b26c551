// ONNX Runtime's C API. Only the files in this folder know of it.
#ifndef QUOIN_ORT_API_H
#define QUOIN_ORT_API_H

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>

#include "../error.h"

namespace quoin_ort {

inline constexpr char kProviderName[] = "QuoinExecutionProvider";
// What the plugin asks for and offers, whichever later release its headers come from.
inline constexpr uint32_t kApiVersion = 24;

inline const OrtApi* ort = nullptr;  // Set when the host loads the plugin.

// Throws the status, if there is one.
inline void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::unique_ptr<OrtStatus, void (*)(OrtStatus*)> owned(status, ort->ReleaseStatus);
  throw Error(ort->GetErrorMessage(status));
}

// What a function of the host writes to its last parameter.
template <typename Result, typename Function, typename... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

}  // namespace quoin_ort
#endif
