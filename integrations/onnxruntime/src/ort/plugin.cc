// The boundary with ONNX Runtime: its factory, provider and fused-node interfaces.
#include <cstdio>
#include <cstring>

#include "../facts.h"
#include "../options.h"
#include "../pages.h"
#include "../partition.h"
#include "../program.h"
#include "../shared_weights.h"
#include "kernel_host.h"
#include "read_graph.h"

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
    return ort->CreateStatus(ORT_EP_FAIL, error.what());
  } catch (...) {
    return ort->CreateStatus(ORT_EP_FAIL, "unknown exception");
  }
}

// What a provider's fused nodes share. The host releases them first.
struct Session {
  explicit Session(const OrtSessionOptions* host_options) {
    read_options(host_options);
    if (!options.max_level.empty()) context.max_level = options.max_level.c_str();
    require(quoin_best_level(&context) != nullptr,
            "the option max_level does not name one of Quoin's levels");
    PackedBlocks::watch(context);
    settings = {&context, options.f32_winograd, &weights};
    memory.reset(
        ask<OrtMemoryInfo*>(ort->CreateCpuMemoryInfo, OrtArenaAllocator, OrtMemTypeDefault));
    if (options.profile_file.empty()) return;
    profile.reset(std::fopen(options.profile_file.c_str(), "w"));
    require(profile != nullptr, "the option profile_file names a file that cannot be written");
  }

  void read_options(const OrtSessionOptions* host_options) {
    const std::unique_ptr<OrtKeyValuePairs, void (*)(OrtKeyValuePairs*)> entries(
        ask<OrtKeyValuePairs*>(ort->GetSessionOptionsConfigEntries, host_options),
        ort->ReleaseKeyValuePairs);
    const char* const* keys = nullptr;
    const char* const* values = nullptr;
    size_t count = 0;
    ort->GetKeyValuePairs(entries.get(), &keys, &values, &count);
    const std::string prefix = "ep.quoinexecutionprovider.";
    for (size_t i = 0; i < count; ++i) {
      const std::string key = keys[i];
      const bool is_on = std::strcmp(values[i], "1") == 0;
      require(key != "ep.context_enable" || !is_on,
              "Quoin does not offer context models (ep.context_enable); load the original model");
      if (key == "session.disable_cpu_ep_fallback") takes_all = is_on;
      if (key.rfind(prefix, 0) == 0) options.set(key.substr(prefix.size()), values[i]);
    }
  }

  Options options;
  bool takes_all = false;  // The host will run no node, so none may be left for speed's sake.
  quoin_context context = QUOIN_CONTEXT_INIT;
  SharedWeights weights;
  Settings settings;
  std::unique_ptr<OrtMemoryInfo, void (*)(OrtMemoryInfo*)> memory{nullptr, ort->ReleaseMemoryInfo};
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> profile{nullptr, std::fclose};
};

class FusedNode : public OrtNodeComputeInfo {
 public:
  FusedNode(std::unique_ptr<Graph> graph, const Session& session)
      : OrtNodeComputeInfo{}, session_(session), graph_(std::move(graph)) {
    // The host frees its constants between Compile and CreateState. Weights that are packed in the
    // second take their place in the heap, which would otherwise stay resident beside them.
    for (Value& value : graph_->values) {
      if (value.constant && !session.options.keep_initializers) value.copy_elements();
    }
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo* self, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      auto* node = static_cast<FusedNode*>(self);
      *state = node;
      if (node->session_.options.keep_initializers || node->program_ != nullptr) return nullptr;
      return guarded([&] { node->compile(); });
    };
    Compute = [](OrtNodeComputeInfo*, void* state, OrtKernelContext* context) {
      return guarded([&] { static_cast<FusedNode*>(state)->run(context); });
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  }

  void write_profile() const {
    if (session_.profile == nullptr || program_ == nullptr) return;
    require(std::fputs(program_->profile().c_str(), session_.profile.get()) >= 0,
            "the profile cannot be written");
  }

 private:
  void compile() {
    program_ = std::make_unique<Program>(std::move(graph_), session_.settings,
                                         session_.options.max_threads, session_.profile != nullptr);
  }

  // Compile sees the model's own initializers. Only a run sees those that the user put in their
  // place, and only if the host was told to keep them.
  void compile_from_run(Host& host) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (program_ != nullptr) return;
    require(graph_ != nullptr, "an earlier run failed to pack the weights");
    for (size_t i = 0; i < graph_->inputs.size(); ++i) {
      Value& value = *graph_->inputs[i];
      if (!value.constant) continue;
      const HostTensor given = host.input(i);
      require(value.dims == Dims(given.dims, given.dims + given.rank),
              "an initializer was replaced by one of another shape");
      value.data = given.data;
    }
    compile();
  }

  void run(OrtKernelContext* context) {
    KernelHost host(context, session_.memory.get(), session_.options.max_threads);
    if (session_.options.keep_initializers) compile_from_run(host);
    program_->run(host);
    host.finish();
  }

  const Session& session_;
  std::mutex mutex_;
  std::unique_ptr<Graph> graph_;  // Until it is compiled.
  std::unique_ptr<Program> program_;
};

class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger)
      : OrtEp{}, logger_(logger), session_(options) {
    ort_version_supported = kApiVersion;
    GetName = [](const OrtEp*) noexcept -> const char* { return kProviderName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->claim(graph, info); });
    };
    Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** results, OrtNode**) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->compile(graphs, fused, count, results); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** nodes, size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) {
        const std::unique_ptr<FusedNode> node(static_cast<FusedNode*>(nodes[i]));
        // There is nobody left to tell of a failure.
        ort->ReleaseStatus(guarded([&] { node->write_profile(); }));
      }
    };
  }

 private:
  void claim(const OrtGraph* host_graph, OrtEpGraphSupportInfo* info) {
    claimed_ = read_graph(host_graph);
    const bool is_subgraph = ask<const OrtNode*>(ort->Graph_GetParentNode, host_graph) != nullptr;
    for (Node& node : claimed_->nodes) {
      if (is_subgraph && !host_fuses_in_subgraphs) {
        node.bar("ONNX Runtime 1.24 cannot fuse nodes inside If, Loop or Scan");
      } else if (session_.options.exclude_ops.count(node.type) != 0) {
        node.bar("the option exclude_ops names it");
      }
    }
    find_facts(*claimed_);
    Matching matching = match_steps(*claimed_, session_.settings);
    if (session_.options.exclude_float) leave_float_steps(matching);
    if (!session_.takes_all) leave_losing_steps(*claimed_, matching);
    log_reasons(matching);

    OrtNodeFusionOptions options = {};
    options.ort_version_supported = kApiVersion;
    options.drop_constant_initializers = !session_.options.keep_initializers;
    for (const Nodes& part : partition(*claimed_, matching.steps)) {
      std::vector<const OrtNode*> nodes;
      for (const Node* node : part) nodes.push_back(static_cast<const OrtNode*>(node->handle));
      check(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(info, nodes.data(), nodes.size(),
                                                               &options));
    }
  }

  void log_reasons(const Matching& matching) const {
    for (const Node& node : claimed_->nodes) {
      const std::string& reason = matching.reasons[node.index];
      if (reason.empty()) continue;
      const std::string message = "Quoin leaves " + describe(node) + " to the host: " + reason;
      check(ort->Logger_LogMessage(logger_, ORT_LOGGING_LEVEL_INFO, message.c_str(), ORT_FILE,
                                   __LINE__, __func__));
    }
  }

  // The host compiles the parts of a graph before it offers the next graph.
  void compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results) {
    std::vector<std::unique_ptr<FusedNode>> nodes(count);
    for (size_t i = 0; i < count; ++i) {
      std::unique_ptr<Graph> graph = read_graph(graphs[i], fused[i]);
      copy_facts(*claimed_, *graph);
      nodes[i] = std::make_unique<FusedNode>(std::move(graph), session_);
    }
    for (size_t i = 0; i < count; ++i) results[i] = nodes[i].release();
  }

  const OrtLogger* logger_;
  Session session_;
  std::unique_ptr<Graph> claimed_;  // The last one. Its constants' elements are gone.
};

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
  quoin_ort::host_fuses_in_subgraphs = std::strncmp(base->GetVersionString(), "1.24.", 5) != 0;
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
