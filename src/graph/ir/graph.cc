#include "graph/ir/graph.h"

namespace quoin::graph {

Value* Graph::copy_value(const Value& value) {
  Value& copy = all_values_.emplace_back(value);
  copy.producer = copy.reader = nullptr;
  copy.uses = copy.shape_uses = 0;
  copy.has_shortcut = copy.escapes = copy.is_early = copy.channels_last = false;
  return &copy;
}

Value* Graph::add_value(const Value& like, const Encoding& encoding) {
  Value& value = all_values_.emplace_back();
  value.encoding = encoding;
  value.has_rank = like.has_rank;
  value.dims = like.dims;
  return &value;
}

Value* Graph::add_constant(const Value& like, const Encoding& encoding) {
  Value* value = add_value(like, encoding);
  value->is_guess = false;
  value->own_data = allocate(context, value->bytes());
  value->data = value->own_data.get();
  return value;
}

Value* Graph::replace_output(Value* output, const Encoding& encoding) {
  Value* outer = outputs[output->output_number] = add_value(*output, encoding);
  outer->id = output->id;
  outer->name = output->name;
  outer->grid = output->grid;
  outer->output_number = output->output_number;
  std::swap(outer->escapes, output->escapes);
  return outer;
}

Operation& Graph::insert(Operation operation, const Operation* next) {
  const auto place =
      operations_.insert(next != nullptr ? next->place : operations_.end(), std::move(operation));
  Operation& added = *place;
  added.place = place;
  for (size_t i = 0; i < added.inputs.size(); ++i) set_input(added, i, added.inputs[i]);
  for (Value* output : added.outputs) {
    if (output == nullptr) continue;
    if (!added.is_shortcut) output->producer = &added;
    output->has_shortcut = added.is_shortcut;
  }
  return added;
}

Operation& Graph::insert_conversion(Value* from, Value* to, const Operation& beside,
                                    const Operation* next) {
  Operation conversion;
  conversion.kind = QUOIN_OP_CONVERT;
  conversion.name = beside.name;
  if (!beside.origins.empty()) conversion.origins = {beside.origins[0]};
  conversion.inputs = {from};
  conversion.outputs = {to};
  return insert(std::move(conversion), next);
}

const Operation* Graph::after(const Operation& operation) const {
  const auto next = std::next(operation.place);
  return next == operations_.end() ? nullptr : &*next;
}

void Graph::move_before(Operation& operation, const Operation* next) {
  operations_.splice(next != nullptr ? next->place : operations_.end(), operations_,
                     operation.place);
}

void Graph::remove(Operation& operation) {
  operation.is_removed = true;
  removed_.splice(removed_.end(), operations_, operation.place);
}

void Graph::retire(Operation& gone, Operation& heir) {
  heir.origins.insert(heir.origins.end(), gone.origins.begin(), gone.origins.end());
  heir.least_rank = std::max(heir.least_rank, gone.least_rank);
  remove(gone);
}

void Graph::absorb(Operation& heir, Operation& reader, size_t output) {
  heir.outputs[output] = reader.outputs[0];
  heir.outputs[output]->producer = &heir;
  retire(reader, heir);
}

void Graph::set_input(Operation& operation, size_t i, Value* value) {
  operation.inputs[i] = value;
  if (value == nullptr) return;
  ++value->uses;
  if (operation.kind == QUOIN_OP_SHAPE) {
    ++value->shape_uses;
  } else {
    value->reader = &operation;
  }
}

void Graph::refresh() {
  constexpr size_t kUnused = SIZE_MAX;
  for (Value& value : all_values_) {
    value.uses = value.shape_uses = 0;
    value.reader = nullptr;
    value.index = kUnused;
  }
  const auto is_wanted = [](const Value* value) {
    return value != nullptr && (value->escapes || value->uses != 0);
  };
  const std::vector<Operation*> all = operations();
  for (auto each = all.rbegin(); each != all.rend(); ++each) {
    Operation& operation = **each;
    if (std::none_of(operation.outputs.begin(), operation.outputs.end(), is_wanted)) {
      remove(operation);
      continue;
    }
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      set_input(operation, i, operation.inputs[i]);
    }
  }

  values_.clear();
  const auto number = [&](const std::vector<Value*>& list) {
    for (Value* value : list) {
      if (value == nullptr || value->index != kUnused) continue;
      value->index = values_.size();
      values_.push_back(value);
    }
  };
  number(inputs);
  size_t position = 0;
  for (Operation& operation : operations_) {
    operation.position = position++;
    number(operation.inputs);
    number(operation.outputs);
  }
  for (Value& value : all_values_) {
    if (value.index == kUnused) value.own_data.reset();
  }
}

std::vector<Operation*> Graph::operations() {
  std::vector<Operation*> all;
  all.reserve(operations_.size());
  for (Operation& operation : operations_) all.push_back(&operation);
  return all;
}

}  // namespace quoin::graph
