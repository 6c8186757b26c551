// A part's nodes on variables. LiteRT keeps variables out of a delegate's reach, so the part calls
// LiteRT's own kernels: those that read before its program runs, and those that assign after.
#ifndef QUOIN_LITERT_HOST_VARIABLES_H
#define QUOIN_LITERT_HOST_VARIABLES_H

#include <list>

#include "program.h"

namespace quoin_litert {

// Null unless a node on a variable must stay with LiteRT.
const char* reason_to_leave_variable_node(const Model& model, const Node& node);

class Variables {
 public:
  // Takes these nodes out of `partition`, whose inputs gain what they read, and whose outputs gain
  // what they assign.
  Variables(const Model& model, Partition& partition);

  bool empty() const { return before_.empty() && after_.empty(); }
  // The tensors that LiteRT's kernels need, and that it would otherwise give no memory.
  const std::vector<int>& temporaries() const { return temporaries_; }

  void prepare(abi::Context& context);
  void read(abi::Context& context) { invoke(context, before_); }
  void assign(abi::Context& context) { invoke(context, after_); }

 private:
  static void invoke(abi::Context& context, const std::vector<const Node*>& nodes);

  std::vector<const Node*> before_;
  std::vector<const Node*> after_;
  std::list<Node> copies_;  // For the reads that follow an assignment.
  std::vector<int> temporaries_;
};

}  // namespace quoin_litert
#endif
