// A part of the model as a program of Quoin's, with the sessions that run it.
#pragma once

#include <mutex>

#include "host/settings.h"

namespace quoin_ort {

class Executable {
 public:
  // With `takes_constants`, the model gives up its constants, so that each goes once it is packed.
  Executable(Model& model, const Settings& settings, bool takes_constants);

  // Safe to call from several threads.
  void run(OrtKernelContext* context);

  // A line for each step: its fastest time in microseconds, its first input's and output's shapes,
  // its name, its nodes' types and its kernels.
  std::string profile() const;

 private:
  // What one run at a time uses.
  struct Lane {
    Owned<quoin_session> session{nullptr, quoin_session_delete};
    std::vector<quoin_tensor> inputs;
    std::vector<const void*> input_data;
    std::vector<void*> output_data;
    std::vector<double> seconds;
    std::vector<char> small_workspace;
  };

  struct Label {
    std::string name;
    std::string type;
  };

  std::unique_ptr<Lane> take_lane();
  void run_in(Lane& lane, OrtKernelContext* context) const;
  std::string describe_operations(const quoin_step& step) const;

  const Settings& settings_;
  Lowering::Owners constants_;  // Those that runs read.
  Owned<quoin_program> program_{nullptr, quoin_program_delete};
  std::vector<size_t> inputs_;  // The position of each among the fused node's.
  size_t output_count_;
  std::vector<size_t> nodes_;  // These two are for the profile: by operation, and by node.
  std::vector<Label> labels_;

  std::mutex mutex_;                         // For these two.
  std::vector<std::unique_ptr<Lane>> idle_;  // The one that ran last comes last.
  std::vector<double> fastest_;              // By step, in seconds. Empty unless profiling.
};

quoin_tensor input_of(OrtKernelContext* context, size_t index);

}  // namespace quoin_ort
