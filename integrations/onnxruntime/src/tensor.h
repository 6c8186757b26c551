// Element types, shapes, and where a tensor's elements lie in memory.
#ifndef QUOIN_ORT_TENSOR_H
#define QUOIN_ORT_TENSOR_H

#include <quoin/base.h>

#include <optional>
#include <vector>

namespace quoin_ort {

// Types that only the plugin has. Any other type that Quoin lacks is QUOIN_TYPE_NONE.
inline constexpr quoin_type kInt64 = 1000;
inline constexpr quoin_type kBool = 1001;

inline bool is_8bit(quoin_type type) { return type == QUOIN_TYPE_S8 || type == QUOIN_TYPE_U8; }

// The bytes of one element. 4-bit tensors are only ever constants, and count as 1.
size_t size_of(quoin_type type);

// Element `index` of a dense tensor of an integer type, or of such a type or F32.
int64_t integer_at(quoin_type type, const void* data, size_t index);
double real_at(quoin_type type, const void* data, size_t index);

using Dims = std::vector<int64_t>;

size_t product(Dims::const_iterator first, Dims::const_iterator last);
inline size_t product(const Dims& dims) { return product(dims.begin(), dims.end()); }

// Counts a negative axis from the end. Throws if it is out of range.
size_t to_axis(int64_t axis, size_t rank);
// The shape that NumPy's broadcasting gives. Throws if there is none.
Dims broadcast(const Dims& a, const Dims& b);

// Throws above rank 6.
quoin_shape to_shape(const Dims& dims);
inline Dims to_dims(const quoin_shape& shape) { return {shape.dims, shape.dims + shape.rank}; }

// Axes are always in ONNX's order here, whatever their order in memory.
struct Tensor {
  quoin_type type = QUOIN_TYPE_NONE;
  bool channels_last = false;  // Axis 1 is meant to be innermost. Has no effect below rank 3.
  Dims dims;
  Dims strides;        // In elements. That of an axis of size 1 means nothing.
  size_t storage = 0;  // The block of memory, whose address only a run knows.
  int64_t offset = 0;  // In elements, from the start of the block.

  size_t rank() const { return dims.size(); }
  size_t count() const { return product(dims); }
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
  kRows,   // Gaps between pixels if the channels come last, else between rows; all equal.
  kOuter,  // The inner axis is contiguous. The others have any positive strides.
  kAny,    // Zero and negative strides too.
};

bool fits(const Tensor& tensor, Strides strides);
Dims dense_strides(const Dims& dims, bool channels_last);

// Views of the same memory. `steps` may be empty, for all ones.
Tensor sliced(Tensor tensor, const Dims& starts, const Dims& sizes, const Dims& steps = {});
// Axis i of the result is axis order[i]. The result is not marked `channels_last`.
Tensor permuted(const Tensor& tensor, const Dims& order);
// With axis 1 moved to the end if the tensor is `channels_last`, as Quoin's operators count axes.
Tensor in_memory_order(const Tensor& tensor);
// Axes that are added or stretched get stride 0.
Tensor broadcast_to(Tensor tensor, const Dims& dims);
// Gives views of one shape as few axes as they can share, sorted as they lie in the first view.
void merge_axes(std::vector<Tensor>& views);
// Nothing if strides cannot express it. `dims` must have the same number of elements.
std::optional<Tensor> reshaped(const Tensor& tensor, const Dims& dims);

}  // namespace quoin_ort
#endif
