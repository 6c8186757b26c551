// The kernel that stands in for a partition's nodes.
#ifndef QUOIN_LITERT_HOST_PART_H
#define QUOIN_LITERT_HOST_PART_H

#include "profile.h"
#include "variables.h"

namespace quoin_litert {

class Part {
 public:
  Part(std::shared_ptr<const Subgraph> subgraph, Constants& constants, Partition partition);

  // Tells LiteRT what the node that it made for this part needs.
  void complete(abi::Node& node) const;
  // LiteRT calls this whenever the shape of an input may have changed.
  void prepare(abi::Context& context);
  void invoke(abi::Context& context);
  void write_profile();

 private:
  void compile_for_inputs();
  void plan(abi::Context& context);

  std::shared_ptr<const Subgraph> subgraph_;
  const Model& model_;
  const Options& options_;
  Partition partition_;
  bool is_last_;  // It has the subgraph's last node.
  Variables variables_;
  Shapes declared_;
  Program program_;
  Owned<quoin_session> session_;
  size_t threads_ = 0;
  size_t workspace_size_ = 0;
  bool has_run_ = false;
  bool is_planned_ = false;
  bool plans_at_invoke_ = false;  // Shapes depend on elements that only a run brings.
  std::vector<const void*> input_data_;
  std::vector<void*> output_data_;
  Profile profile_;
};

}  // namespace quoin_litert
#endif
