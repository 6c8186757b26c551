#include <cstring>

#include "planner.h"

namespace quoin_ort {
namespace {

void copy_axis(const Tensor& from, const Tensor& to, size_t axis, const char* source,
               char* target) {
  const auto size = static_cast<int64_t>(size_of(to.type));
  if (axis == to.rank()) {
    std::memcpy(target, source, size);
    return;
  }
  for (int64_t i = 0; i < to.dims[axis]; ++i) {
    copy_axis(from, to, axis + 1, source + i * from.strides[axis] * size,
              target + i * to.strides[axis] * size);
  }
}

}  // namespace

void Planner::copy(const Tensor& from, const Tensor& to) {
  if (to.count() == 0 || coincide(from, to)) return;
  add([from, to](const Frame& frame) {
    copy_axis(from, to, 0, frame.data<char>(from), frame.data<char>(to));
  });
}

}  // namespace quoin_ort
