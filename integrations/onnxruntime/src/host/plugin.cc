// The plugin's entry points, and its factory of providers.
#include <cstring>

#include "host/provider.h"

namespace quoin_ort {
namespace {

OrtStatus* offer_cpu(OrtEpFactory* factory, const OrtHardwareDevice* const* devices, size_t count,
                     OrtEpDevice** offers, size_t capacity, size_t* offered) noexcept {
  *offered = 0;
  for (size_t i = 0; i < count && capacity > 0; ++i) {
    if (ort->HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU) continue;
    OrtStatus* status =
        ort->GetEpApi()->CreateEpDevice(factory, devices[i], nullptr, nullptr, offers);
    if (status == nullptr) *offered = 1;
    return status;
  }
  return nullptr;
}

// Tensors live in the host's memory, so there are no allocators, transfers or streams to offer.
OrtEpFactory make_factory() {
  OrtEpFactory factory = {};
  factory.ort_version_supported = kApiVersion;
  factory.GetName = [](const OrtEpFactory*) noexcept -> const char* { return kProviderName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "Quoin"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return QUOIN_ORT_VERSION; };
  factory.GetSupportedDevices = offer_cpu;
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                        const OrtLogger* logger, OrtEp** provider) noexcept {
    return guarded([&] { *provider = std::make_unique<Provider>(options, logger).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace quoin_ort

#ifdef _WIN32
#define QUOIN_ORT_EXPORT __declspec(dllexport)
#else
#define QUOIN_ORT_EXPORT __attribute__((visibility("default")))
#endif

extern "C" QUOIN_ORT_EXPORT OrtStatus* CreateEpFactories(const char* /*name*/,
                                                         const OrtApiBase* base,
                                                         const OrtLogger* /*logger*/,
                                                         OrtEpFactory** factories, size_t capacity,
                                                         size_t* count) noexcept {
  const OrtApi* api = base->GetApi(quoin_ort::kApiVersion);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_EP_FAIL, "Quoin needs ONNX Runtime 1.24 or later");
  }
  quoin_ort::ort = api;
  quoin_ort::host_is_1_24 = std::strncmp(base->GetVersionString(), "1.24.", 5) == 0;
  return quoin_ort::guarded([&] {
    quoin_ort::require(capacity > 0, "the host has no room for a factory");
    factories[0] = std::make_unique<OrtEpFactory>(quoin_ort::make_factory()).release();
    *count = 1;
  });
}

extern "C" QUOIN_ORT_EXPORT OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete factory;
  return nullptr;
}
