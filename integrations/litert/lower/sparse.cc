// A sparse tensor is a tree. It has a level for each axis, and then one for each axis of a block.
// A level is either dense, or lists the children of each of the nodes above it.
#include "sparse.h"

#include <cstring>

#include "error.h"
#include "tensor.h"

namespace quoin_litert {
namespace {

constexpr const char* kDamaged = "the indices of its sparse weights are damaged";

struct Level {
  const abi::DimensionMetadata* stored;
  size_t size;
  size_t stride;  // In the dense tensor.
};

bool is_below(int index, size_t limit) { return index >= 0 && static_cast<size_t>(index) < limit; }

std::vector<Level> read_levels(const abi::Sparsity& sparsity, const Dims& dims) {
  const size_t rank = dims.size();
  const size_t count = rank + (sparsity.block_map == nullptr ? 0 : sparsity.block_map->size);
  require(rank > 0 && count <= 2 * QUOIN_GRAPH_MAX_RANK && sparsity.traversal_order != nullptr &&
              static_cast<size_t>(sparsity.traversal_order->size) == count &&
              static_cast<size_t>(sparsity.dim_metadata_size) == count,
          kDamaged);
  std::vector<size_t> sizes(dims.begin(), dims.end()), strides(rank, 1);
  for (size_t axis = rank - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * sizes[axis];

  // From the leaves up, so that a block takes its share of an axis before the axis is met.
  std::vector<Level> levels(count);
  std::vector<bool> seen(count);
  for (size_t depth = count; depth-- > 0;) {
    const int id = (*sparsity.traversal_order)[depth];
    const bool is_block = depth >= rank;
    require(is_below(id, count) && !seen[id] && is_below(id, rank) != is_block, kDamaged);
    seen[id] = true;
    const abi::DimensionMetadata& stored = sparsity.dim_metadata[depth];
    const int axis = is_block ? (*sparsity.block_map)[id - rank] : id;
    require(is_below(axis, rank), kDamaged);
    const size_t size = is_block ? stored.dense_size : sizes[axis];
    require(size > 0 && sizes[axis] % size == 0, kDamaged);
    require(stored.format == abi::kDense
                ? static_cast<size_t>(stored.dense_size) == size
                : stored.array_segments != nullptr && stored.array_indices != nullptr,
            kDamaged);
    levels[depth] = {&stored, size, strides[axis]};
    sizes[axis] /= size;
    strides[axis] *= size;
  }
  return levels;
}

struct Walk {
  size_t element_size;
  const uint8_t* leaves;
  size_t leaf_count;
  uint8_t* dense;
  const Level* last;

  void copy(size_t leaf, size_t offset) const {
    require(leaf < leaf_count, kDamaged);
    std::memcpy(dense + offset * element_size, leaves + leaf * element_size, element_size);
  }

  // `parent` numbers the nodes of the level above.
  void visit(const Level* level, size_t parent, size_t offset) const {
    const auto descend = [&](size_t child, size_t index) {
      const size_t place = offset + index * level->stride;
      level == last ? copy(child, place) : visit(level + 1, child, place);
    };
    if (level->stored->format == abi::kDense) {
      for (size_t i = 0; i < level->size; ++i) descend(parent * level->size + i, i);
      return;
    }
    const abi::Ints &segments = *level->stored->array_segments,
                    &indices = *level->stored->array_indices;
    require(parent + 1 < static_cast<size_t>(segments.size), kDamaged);
    const int begin = segments[parent], end = segments[parent + 1];
    // No more children than places, which also bounds the walk's time.
    require(
        0 <= begin && begin <= end && end <= indices.size && is_below(end - begin, level->size + 1),
        kDamaged);
    for (int child = begin; child < end; ++child) {
      require(is_below(indices[child], level->size), kDamaged);
      descend(child, indices[child]);
    }
  }
};

}  // namespace

std::vector<uint8_t> densify(const abi::Tensor& tensor) {
  const Dims dims = dims_of(tensor);
  const size_t element_size = bits_of(tensor.type) / 8, count = element_count(dims);
  require(element_size != 0, "its sparse weights have fewer than 8 bits");
  const std::vector<Level> levels = read_levels(*tensor.sparsity, dims);
  if (count > SIZE_MAX / element_size) throw std::bad_alloc();
  std::vector<uint8_t> dense(count * element_size);
  const Walk walk{element_size, static_cast<const uint8_t*>(tensor.data),
                  tensor.bytes / element_size, dense.data(), &levels.back()};
  walk.visit(levels.data(), 0, 0);
  return dense;
}

}  // namespace quoin_litert
