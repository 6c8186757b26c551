#include "graph/ir/shapes.h"

namespace quoin::graph {

Dims List::to_dims() const {
  Dims dims = Dims::filled(size, 0);
  for (size_t i = 0; i < size; ++i) dims[i] = (*this)[i];
  return dims;
}

List list_of(const Value* constant) {
  return constant != nullptr ? List{constant->type(), constant->data, constant->count()} : List();
}

Shapes::Shapes(const Graph& graph)
    : tensors(graph.values().size()), elements(tensors.size()), changed(tensors.size()) {
  for (const Value* value : graph.values()) {
    tensors[value->index] =
        Tensor::dense(value->type(), value->is_constant() ? value->dims : Dims(),
                      value->channels_last, value->index);
  }
}

List Shapes::list(const Value* value) const {
  if (value == nullptr || value->is_constant()) return list_of(value);
  return {value->type(), elements[value->index].data(), static_cast<size_t>(product(dims(value)))};
}

void Shapes::set(const Value* value, const Dims& dims) {
  if (value == nullptr) return;
  checked_count(dims);
  const auto agree = [](int64_t promised, int64_t size) {
    return promised < 0 || promised == size;
  };
  if (value->is_promise &&
      !std::equal(value->dims.begin(), value->dims.end(), dims.begin(), dims.end(), agree)) {
    const std::string shapes = to_text(dims) + ", not " + to_text(value->dims);
    fail(QUOIN_INVALID_ARGUMENT, (value->describe() + " has the shape " + shapes).c_str());
  }
  if (value->grid != nullptr && !value->is_blockwise()) {
    require(
        static_cast<size_t>(dims[to_axis(value->grid->axis, dims.size())]) == value->grid->count,
        "the scales do not fit their axis");
  }
  Tensor& tensor = tensors[value->index];
  if (tensor.dims == dims) return;
  tensor = Tensor::dense(value->type(), dims, value->channels_last, value->index);
  changed[value->index] = 1;
}

}  // namespace quoin::graph
