// ONNX Runtime's C API. Only the files in this folder know of it.
#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>

#include "lower/error.h"

namespace quoin_ort {

inline constexpr char kProviderName[] = "QuoinExecutionProvider";
// What the plugin asks for and offers, whichever later release its headers come from.
inline constexpr uint32_t kApiVersion = 24;

// These two are set when the host loads the plugin.
inline const OrtApi* ort = nullptr;
inline bool host_is_1_24 = false;

// Throws the status, if there is one.
inline void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::unique_ptr<OrtStatus, void (*)(OrtStatus*)> owned(status, ort->ReleaseStatus);
  throw Error(ort->GetErrorMessage(status));
}

inline bool succeeds(OrtStatus* status) {
  if (status != nullptr) ort->ReleaseStatus(status);
  return status == nullptr;
}

// No exception may reach the host.
template <typename Body>
OrtStatus* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    return ort->CreateStatus(ORT_EP_FAIL, error.what());
  } catch (...) {
    return ort->CreateStatus(ORT_EP_FAIL, "unknown exception");
  }
}

// An object of the host's or of Quoin's, with the function that frees it.
template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// What a function of the host writes to its last parameter.
template <typename Result, typename Function, typename... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

}  // namespace quoin_ort
