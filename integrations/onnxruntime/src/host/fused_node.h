// A part of the model that Quoin runs.
//
// Usually it is compiled as the session starts. If some of its initializers are late, the host
// keeps them all and gives them to each run, and the first run compiles. It guesses that no run
// will feed a default, and compiles again when one does.
#pragma once

#include "host/executable.h"

namespace quoin_ort {

class FusedNode : public OrtNodeComputeInfo {
 public:
  FusedNode(const OrtGraph* graph, const OrtNode* fused, const Settings& settings,
            Constants& constants);

  void write_profile() const;

 private:
  // An initializer that a run may feed.
  struct Default {
    size_t input;    // Among the fused node's.
    Value original;  // It holds the model's elements, so no other tensor can get their address.
  };

  void run(OrtKernelContext* context);
  std::shared_ptr<Executable> executable_for(OrtKernelContext* context);
  void compile_for(OrtKernelContext* context, const std::vector<const Default*>& fed);

  const Settings& settings_;
  Constants& constants_;
  std::unique_ptr<Model> model_;
  bool is_late_ = false;
  std::vector<Default> defaults_;
  std::mutex mutex_;  // For a late node's model and executable.
  std::shared_ptr<Executable> executable_;
};

}  // namespace quoin_ort
