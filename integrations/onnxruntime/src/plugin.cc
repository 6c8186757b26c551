// The boundary with ONNX Runtime: its factory, provider and fused-node interfaces.
#include <onnxruntime_cxx_api.h>

#include <charconv>
#include <cstring>
#include <thread>

#include "partition.h"
#include "program.h"

namespace quoin_ort {
namespace {

// Release 1.24 gives fused nodes in different graphs of a model the same name, and then fails to
// load it. There, the bodies of If, Loop and Scan stay with the host.
bool host_fuses_in_subgraphs = false;

// No exception may reach the host.
template <typename Body>
OrtStatus* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  } catch (...) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, "unknown exception");
  }
}

class FusedNode : public OrtNodeComputeInfo {
 public:
  FusedNode(const OrtGraph* graph, const OrtNode* fused, const quoin_context* context,
            size_t max_threads)
      : OrtNodeComputeInfo{}, program_(graph, fused, context, max_threads) {
    ort_version_supported = ORT_API_VERSION;
    CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = &static_cast<FusedNode*>(self)->program_;
      return nullptr;
    };
    Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* kernel_context) {
      return guarded([&] { static_cast<const Program*>(state)->run(kernel_context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

 private:
  Program program_;
};

std::string read_option(const OrtSessionOptions* options, const std::string& name) {
  const std::string key = "ep.quoinexecutionprovider." + name;
  return Ort::ConstSessionOptions(options).GetConfigEntryOrDefault(key.c_str(), "");
}

// The host does not say how wide its pool is. Too high a guess only costs a few empty tasks.
size_t read_max_threads(const OrtSessionOptions* options) {
  const std::string text = read_option(options, "max_threads");
  if (text.empty()) return std::max(std::thread::hardware_concurrency(), 1U);
  uint16_t count = 0;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, count).ptr == end && count > 0,
          "the option max_threads must be a number from 1 to 65535");
  return count;
}

class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger)
      : OrtEp{},
        logger_(logger),
        max_threads_(read_max_threads(options)),
        max_level_(read_option(options, "max_level")) {
    if (!max_level_.empty()) context_.max_level = max_level_.c_str();
    require(quoin_best_level(&context_) != nullptr,
            "the option max_level does not name one of Quoin's levels");

    ort_version_supported = ORT_API_VERSION;
    GetName = [](const OrtEp*) noexcept -> const char* { return kProviderName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->claim(graph, info); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** results, OrtNode**) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->compile(graphs, fused, count, results); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** nodes, size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<FusedNode*>(nodes[i]);
    };
  }

 private:
  void claim(const OrtGraph* host_graph, OrtEpGraphSupportInfo* info) const {
    if (!host_fuses_in_subgraphs && Ort::ConstGraph(host_graph).GetParentNode() != nullptr) return;
    const Graph graph(host_graph);
    const auto steps = match_steps(graph, &context_, [this](const Node& node, const char* reason) {
      const std::string message =
          "Quoin leaves " + node.op + " '" + node.name + "' to the host: " + reason;
      ORT_CXX_LOG(logger_, ORT_LOGGING_LEVEL_INFO, message.c_str());
    });
    OrtNodeFusionOptions options = {};
    options.ort_version_supported = ORT_API_VERSION;
    options.drop_constant_initializers = true;
    for (const std::vector<const OrtNode*>& nodes : partition(graph, steps)) {
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(info, nodes.data(),
                                                                          nodes.size(), &options));
    }
  }

  void compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results) const {
    std::vector<std::unique_ptr<FusedNode>> nodes(count);
    for (size_t i = 0; i < count; ++i) {
      nodes[i] = std::make_unique<FusedNode>(graphs[i], fused[i], &context_, max_threads_);
    }
    for (size_t i = 0; i < count; ++i) results[i] = nodes[i].release();
  }

  Ort::Logger logger_;
  size_t max_threads_;
  std::string max_level_;
  quoin_context context_ = QUOIN_CONTEXT_INIT;
};

OrtStatus* offer_cpu(OrtEpFactory* factory, const OrtHardwareDevice* const* devices, size_t count,
                     OrtEpDevice** offers, size_t capacity, size_t* offered) noexcept {
  *offered = 0;
  for (size_t i = 0; i < count && capacity > 0; ++i) {
    if (Ort::GetApi().HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU) continue;
    OrtStatus* status =
        Ort::GetEpApi().CreateEpDevice(factory, devices[i], nullptr, nullptr, offers);
    if (status == nullptr) *offered = 1;
    return status;
  }
  return nullptr;
}

// Tensors live in the host's memory, so there are no allocators, transfers or streams to offer.
OrtEpFactory make_factory() {
  OrtEpFactory factory = {};
  factory.ort_version_supported = ORT_API_VERSION;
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

extern "C" __attribute__((visibility("default"))) OrtStatus* CreateEpFactories(
    const char* /*name*/, const OrtApiBase* base, const OrtLogger* /*logger*/,
    OrtEpFactory** factories, size_t capacity, size_t* count) noexcept {
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) {
    return base->GetApi(1)->CreateStatus(
        ORT_EP_FAIL, "this ONNX Runtime is older than the headers that Quoin was built with");
  }
  Ort::InitApi(api);
  quoin_ort::host_fuses_in_subgraphs = std::strncmp(base->GetVersionString(), "1.24.", 5) != 0;
  return quoin_ort::guarded([&] {
    quoin_ort::require(capacity > 0, "the host has no room for a factory");
    factories[0] = std::make_unique<OrtEpFactory>(quoin_ort::make_factory()).release();
    *count = 1;
  });
}

extern "C" __attribute__((visibility("default"))) OrtStatus* ReleaseEpFactory(
    OrtEpFactory* factory) noexcept {
  delete factory;
  return nullptr;
}
