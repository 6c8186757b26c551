#include "graph.h"

#include "pages.h"

namespace quoin_ort {

size_t Value::bytes() const {
  const size_t count = product(dims);
  return type == QUOIN_TYPE_U4 || type == QUOIN_TYPE_S4 ? (count + 1) / 2 : count * size_of(type);
}

void Value::copy_elements() {
  if (copy == nullptr) copy = copy_to_pages(data, bytes());
  data = copy.get();
}

Dims Value::integers() const {
  require(constant, "an input is not constant");
  Dims result(product(dims));
  for (size_t i = 0; i < result.size(); ++i) result[i] = integer_at(type, data, i);
  return result;
}

std::vector<double> Value::reals() const {
  require(constant, "an input is not constant");
  std::vector<double> result(product(dims));
  for (size_t i = 0; i < result.size(); ++i) result[i] = real_at(type, data, i);
  return result;
}

Value* Graph::add_value(const Value& like) {
  Value& value = values.emplace_back();
  value.index = values.size() - 1;
  value.type = like.type;
  value.has_rank = like.has_rank;
  value.dims = like.dims;
  return &value;
}

void Graph::own(Value& value, std::vector<char> bytes) {
  value.constant = true;
  value.data = owned_.emplace_back(std::move(bytes)).data();
}

}  // namespace quoin_ort
