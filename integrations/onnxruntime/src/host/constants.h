// The model's initializers: keeping them until they are packed, and finding those that are not
// final.
#pragma once

#include <atomic>
#include <unordered_map>
#include <unordered_set>

#include "host/read_graph.h"

namespace quoin_ort {

class Constants {
 public:
  Constants(const OrtSessionOptions* options, bool all_are_late);

  // Whether only a run shows an initializer's elements: a run may feed it, or the user has replaced
  // it with SessionOptions.add_initializer, of which the host's graph shows nothing.
  bool is_late(const Initializer& initializer);

  // Notes which of a whole graph's initializers several nodes read, as its parts cannot tell.
  void note_sharing(const Initializers& initializers);

  // Makes the elements outlive the host's graph, and gives equal shared ones an identity.
  void keep(const Initializer& initializer);

  // For elements that nothing else is known to equal.
  uint64_t new_identity() { return ++last_identity_; }

 private:
  struct Shared {
    std::weak_ptr<const void> owner;
    const void* data;
    quoin_type type;
    Integers dims;
    uint64_t identity;
  };

  bool is_replaced(const std::string& name);

  bool all_are_late_;
  Owned<OrtSessionOptions> probe_options_;
  std::unordered_map<std::string, bool> replaced_;
  std::unordered_set<std::string> shared_names_;
  // Names alone will not do: the branches of an If may each have their own constant of one name.
  std::unordered_multimap<std::string, Shared> shared_;
  std::atomic<uint64_t> last_identity_ = 0;
};

// Gives `value` a copy of its elements.
void copy_elements(Value& value);

}  // namespace quoin_ort
