#include "host/provider.h"

#include <cstring>

#include "host/fused_node.h"

namespace quoin_ort {
namespace {

// The host either drops all of a fused node's initializers or keeps them all. So large ones that
// are packed and dropped go in other parts than those that it must keep.
constexpr uint32_t kDrops = 1;
constexpr uint32_t kKeeps = 2;
constexpr size_t kLargeConstant = size_t{64} << 10;

struct Verdicts {
  static void note(void* data, size_t operation, size_t part, const char* reason) {
    Verdicts& self = *static_cast<Verdicts*>(data);
    const size_t node = self.lowering.nodes()[operation];
    self.parts[node] = part;
    if (reason != nullptr && self.reasons[node].empty()) self.reasons[node] = reason;
  }

  const Lowering& lowering;
  std::vector<std::string> reasons;  // These two are by node.
  std::vector<size_t> parts;
};

// Why the nodes of a graph that a node of the host's runs cannot be fused, or null.
const char* bar_of(const OrtGraph* graph) {
  while (graph != nullptr) {
    const auto* parent = ask<const OrtNode*>(ort->Graph_GetParentNode, graph);
    if (parent == nullptr) break;
    // It gives fused nodes in different graphs the same name, and then fails to load the model.
    if (host_is_1_24) return "ONNX Runtime 1.24 cannot fuse nodes inside If, Loop or Scan";
    const std::string type = ask<const char*>(ort->Node_GetOperatorType, parent);
    const bool is_hosts_own =
        std::strcmp(ask<const char*>(ort->Node_GetDomain, parent), "com.microsoft") == 0;
    if (type != "If" && type != "Loop" && type != "Scan" && !is_hosts_own) {
      return "it is in the body of a node that the host will rewrite";
    }
    if (!succeeds(ort->Node_GetGraph(parent, &graph))) break;
  }
  return nullptr;
}

}  // namespace

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger)
    : OrtEp{},
      logger_(logger),
      settings_(options),
      constants_(options, settings_.options.keep_initializers) {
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
      succeeds(
          guarded([&] { node->write_profile(); }));  // There is nobody left to tell of a failure.
    }
  };
}

void Provider::bar_nodes(const OrtGraph* graph, Model& model) const {
  const char* bar = bar_of(graph);
  for (Node& node : model.nodes) {
    if (settings_.options.exclude_ops.count(node.type) != 0)
      node.barred = "the option exclude_ops names it";
    if (bar != nullptr) node.barred = bar;
  }
}

void Provider::colour_nodes(Model& model, const Initializers& initializers) {
  std::vector<uint32_t> colours(model.values.size());
  bool any_is_late = false;
  for (const Initializer& each : initializers) {
    const bool is_late = constants_.is_late(each);
    any_is_late |= is_late;
    colours[each.value->index] = is_late                                 ? kKeeps
                                 : each.value->bytes() >= kLargeConstant ? kDrops
                                                                         : 0;
  }
  for (Node& node : model.nodes) {
    for (const Value* input : node.inputs) {
      if (input != nullptr && any_is_late)
        node.colour = std::max(node.colour, colours[input->index]);
    }
  }
}

void Provider::claim(const OrtGraph* graph, OrtEpGraphSupportInfo* info) {
  Initializers initializers;
  const std::unique_ptr<Model> model = read_graph(graph, nullptr, initializers);
  constants_.note_sharing(initializers);
  bar_nodes(graph, *model);
  colour_nodes(*model, initializers);
  Lowering lowering(*model, settings_.lowering(settings_.host_runs_nothing));

  std::vector<quoin_value> outputs;
  for (const Value* output : model->outputs) {
    if (output->producer != nullptr) outputs.push_back(lowering.id_of(*output));
  }
  Verdicts verdicts = {lowering, lowering.reasons(), std::vector<size_t>(model->nodes.size())};
  quoin_split_desc desc = QUOIN_SPLIT_DESC_INIT;
  desc.outputs = outputs.data();
  desc.output_count = outputs.size();
  desc.report = Verdicts::note;
  desc.report_data = &verdicts;
  if (settings_.host_runs_nothing) desc.flags |= QUOIN_SPLIT_TAKE_ALL;
  if (settings_.options.exclude_float) desc.flags |= QUOIN_SPLIT_LEAVE_FLOAT;
  call(quoin_graph_split, lowering.graph(), &desc);

  struct Part {
    std::vector<const OrtNode*> nodes;
    bool keeps = false;
  };
  std::map<size_t, Part> parts;
  for (const Node& node : model->nodes) {
    const std::string& reason = verdicts.reasons[node.index];
    if (reason.empty()) {
      Part& part = parts[verdicts.parts[node.index]];
      part.nodes.push_back(static_cast<const OrtNode*>(node.handle));
      part.keeps |= node.colour == kKeeps;
      continue;
    }
    const std::string message = "Quoin leaves " + node.describe() + " to the host: " + reason;
    check(ort->Logger_LogMessage(logger_, ORT_LOGGING_LEVEL_INFO, message.c_str(), ORT_FILE,
                                 __LINE__, __func__));
  }
  for (const auto& [number, part] : parts) {
    OrtNodeFusionOptions options = {};
    options.ort_version_supported = kApiVersion;
    options.drop_constant_initializers = !part.keeps;
    check(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(info, part.nodes.data(),
                                                             part.nodes.size(), &options));
  }
}

void Provider::compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
                       OrtNodeComputeInfo** results) {
  std::vector<std::unique_ptr<FusedNode>> nodes(count);
  for (size_t i = 0; i < count; ++i)
    nodes[i] = std::make_unique<FusedNode>(graphs[i], fused[i], settings_, constants_);
  for (size_t i = 0; i < count; ++i) results[i] = nodes[i].release();
}

}  // namespace quoin_ort
