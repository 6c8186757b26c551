// Which of a subgraph's nodes run on Quoin, in which parts, and why the others do not.
#ifndef QUOIN_LITERT_HOST_PLACEMENT_H
#define QUOIN_LITERT_HOST_PLACEMENT_H

#include <functional>

#include "part.h"

namespace quoin_litert {

// Parts are compiled before LiteRT hears of them, so it keeps any that fail.
class Placement {
 public:
  Placement(std::shared_ptr<Shared> shared, abi::Context& context);

  // The nodes for Quoin: their number and then their indices, which is how an abi::Ints lies.
  std::vector<int> taken() const;

  // The kernel of one of the partitions of those nodes. Null if there is nothing for it to compute.
  std::unique_ptr<Part> take_part(const abi::DelegateParams& partition);

  // A line for each node.
  std::string describe() const;

 private:
  void leave(const Node& node, const std::string& reason);
  bool is_left(const Node& node) const { return reasons_.count(node.index) != 0; }
  // Whether LiteRT's kernel does its work, if only at a part's call.
  bool is_hosts(const Node& node) const { return is_left(node) || node.use != VariableUse::kNone; }
  void preview(const std::vector<int>& nodes,
               const std::function<void(const abi::DelegateParams&)>& visit) const;
  void find_outputs();
  bool split(Constants& constants);
  void leave_constants_that_litert_reads();
  bool compile_parts(Constants& constants);

  abi::Context& context_;
  std::shared_ptr<const Subgraph> subgraph_;
  const Model& model_;
  const Options& options_;
  std::vector<int> outputs_;  // The subgraph's.
  // These three go by LiteRT's index of a node: for a part, of its first.
  std::map<int, std::string> reasons_;
  std::map<int, size_t> part_numbers_;
  std::map<int, std::unique_ptr<Part>> parts_;
};

}  // namespace quoin_litert
#endif
