// A model's constants, in the form that Quoin reads. Most stay where they lie in the file.
#ifndef QUOIN_LITERT_LOWER_CONSTANTS_H
#define QUOIN_LITERT_LOWER_CONSTANTS_H

#include <map>
#include <memory>
#include <vector>

#include "model.h"

namespace quoin_litert {

using Bytes = std::shared_ptr<const void>;

class Constants {
 public:
  explicit Constants(const Model& model) : model_(model) {}

  // The dense, aligned elements of a tensor. With `as_bytes`, narrow codes get a byte each.
  Bytes elements(int index, bool as_bytes = false);

 private:
  const Model& model_;
  std::map<std::pair<int, bool>, Bytes> made_;  // A model is lowered more than once as it loads.
};

template <class Element>
Bytes share(std::vector<Element> elements) {
  elements.reserve(1);  // Even an empty constant needs an address.
  const auto owner = std::make_shared<std::vector<Element>>(std::move(elements));
  return {owner, owner->data()};
}

}  // namespace quoin_litert
#endif
