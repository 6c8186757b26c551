// One session's provider: it claims the nodes that pay, and compiles them.
#pragma once

#include "host/settings.h"

namespace quoin_ort {

class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger);

 private:
  void claim(const OrtGraph* graph, OrtEpGraphSupportInfo* info);
  void bar_nodes(const OrtGraph* graph, Model& model) const;
  void colour_nodes(Model& model, const Initializers& initializers);
  void compile(const OrtGraph** graphs, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** results);

  const OrtLogger* logger_;
  Settings settings_;
  Constants constants_;
};

}  // namespace quoin_ort
