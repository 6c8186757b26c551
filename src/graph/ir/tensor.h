// Where a tensor's elements lie in memory, and views of them.
#pragma once

#include <optional>

#include "graph/ir/dims.h"
#include "graph/ir/numbers.h"

namespace quoin::graph {

// Where a tensor's first element lies. It is a tenth of a Tensor, and all that most tasks need.
struct Origin {
  size_t storage = 0;                 // The block of memory, whose address only a run knows.
  int64_t offset = 0;                 // In elements, from the start of the block.
  quoin_type type = QUOIN_TYPE_NONE;  // NONE for an operand that is absent.

  explicit operator bool() const { return type != QUOIN_TYPE_NONE; }
};

// Axes are always in the graph's order here, whatever their order in memory.
struct Tensor : Origin {
  bool channels_last = false;  // Axis 1 is meant to be innermost. No effect below rank 3.
  Dims dims;
  Dims strides;  // In elements. That of an axis of size 1 means nothing.

  static Tensor dense(quoin_type type, const Dims& dims, bool channels_last = false,
                      size_t storage = 0);

  const Origin& origin() const { return *this; }
  size_t rank() const { return dims.size(); }
  int64_t count() const { return product(dims); }
  size_t bytes() const { return static_cast<size_t>(count()) * size_of(type); }
  // The axis that is meant to be innermost. The rank must be at least 1.
  size_t inner_axis() const { return channels_last && rank() > 2 ? 1 : rank() - 1; }
  // From one run along the inner axis to the next, in a tensor that fits Strides::kRows.
  size_t row_stride() const;
};

bool operator==(const Tensor& a, const Tensor& b);
// Whether both name the same elements at the same addresses.
bool coincide(const Tensor& a, const Tensor& b);

// How far from dense a tensor may be. Each includes those before it.
enum class Strides {
  kDense,
  kRows,     // Gaps between pixels if the channels come last, else between rows; all equal.
  kOuter,    // The inner axis is contiguous. The others have any positive strides.
  kRepeats,  // Any axis may have a stride of 0 too.
  kForward,  // No stride is negative.
  kAny,
};

bool fits(const Tensor& tensor, Strides strides);

// Views of the same memory. `steps` may be empty, for all ones.
Tensor sliced(Tensor tensor, const Dims& starts, const Dims& sizes, const Dims& steps = {});
Tensor sliced_along(Tensor tensor, size_t axis, int64_t start, int64_t size);
// Entry `index` along an axis, which goes.
Tensor entry_of(const Tensor& tensor, int64_t index, size_t axis = 0);
// With `count` more axes of size 1.
Tensor with_axes_at(Tensor tensor, size_t axis, size_t count = 1);
// Axis i of the result is axis order[i]. The result is not marked `channels_last`.
Tensor permuted(const Tensor& tensor, const Dims& order);
Tensor with_last_axes_swapped(Tensor tensor);
// With axis 1 moved to the end if the tensor is `channels_last`, as Quoin's operators count axes.
Tensor in_memory_order(const Tensor& tensor);
// With its channels at axis 1. If `layout` has them at the end, it is marked `channels_last`.
Tensor as_picture(const Tensor& tensor, quoin_layout layout);
// [batch, tokens, heads * size] as [batch, heads, tokens, size]. Rank 4 is that already.
Tensor as_heads(const Tensor& tensor, int64_t heads);
// Axes that are added or stretched get stride 0.
Tensor broadcast_to(Tensor tensor, const Dims& dims);
// Nothing if strides cannot express it. `dims` must have the same number of elements.
std::optional<Tensor> reshaped(const Tensor& tensor, const Dims& dims);

// Gives views of one shape as few axes as they can share, sorted as they lie in the first view.
void merge_axes(Tensor* views, size_t count);

}  // namespace quoin::graph
