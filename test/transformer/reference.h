// What the tests of attention, softmax, the norms and rotary embedding share.
#ifndef QUOIN_TEST_TRANSFORMER_REFERENCE_H_
#define QUOIN_TEST_TRANSFORMER_REFERENCE_H_

#include <cfloat>
#include <numeric>

#include "support/test.h"

namespace quoin_test::transformer {

constexpr double kUnit = 0x1p-24;  // The most that one rounding to f32 changes a value, relatively.
constexpr double kInf = INFINITY;

inline size_t random_threads() { return kThreadCounts[rng().size(0, 2)]; }

inline Values random_values(size_t count, double size = 1, double centre = 0) {
  Values values(count);
  for (double& value : values) value = rng().real(centre - size, centre + size);
  return values;
}

// How a tensor lies in memory.
struct Layout {
  // Dense, which the library is told with strides of 0.
  explicit Layout(const Dims& shape)
      : dims(shape), given(shape.size()), offsets(dense(product(shape))) {}

  // Sometimes dense, and otherwise with gaps and the axes in any order. Unless `moves_last`, the
  // last axis keeps the stride 1.
  static Layout draw(const Dims& dims, bool moves_last = false) {
    Layout layout(dims);
    if (dims.empty() || rng().one_in(3)) return layout;
    Dims order(dims.size());  // Innermost first.
    std::iota(order.rbegin(), order.rend(), 0);
    for (size_t i = moves_last ? 0 : 1; i < order.size(); ++i) {
      std::swap(order[i], order[rng().size(i, order.size() - 1)]);
    }
    size_t stride = moves_last && rng().one_in(4) ? 2 : 1;
    for (const size_t axis : order) {
      layout.given[axis] = stride;
      stride = stride * std::max<size_t>(dims[axis], 1) + rng().pick({0U, 0U, 3U});
    }
    layout.offsets = strided(dims, layout.given);
    return layout;
  }

  void describe(size_t* strides) const { std::copy(given.begin(), given.end(), strides); }

  Dims dims;
  Dims given;
  Offsets offsets;
};

// A shape that broadcasts to `dims`, with the same last axis if `keeps_last`.
inline Dims draw_broadcast(const Dims& dims, bool keeps_last) {
  Dims shape(dims.end() - rng().size(1, dims.size()), dims.end());
  for (size_t axis = 0; axis + (keeps_last ? 1 : 0) < shape.size(); ++axis) {
    if (rng().one_in(3)) shape[axis] = 1;
  }
  return shape;
}

// The values of a tensor of shape `from`, repeated to fill `to`.
inline Values expand(const Values& values, const Dims& from, const Dims& to) {
  Dims strides(to.size());
  for (size_t back = 1, stride = 1; back <= from.size(); stride *= from[from.size() - back++]) {
    strides[to.size() - back] = from[from.size() - back] == 1 ? 0 : stride;
  }
  Values all;
  for (const size_t offset : strided(to, strides)) all.push_back(values[offset]);
  return all;
}

// Zeros if all are -Inf.
inline Values softmax_of(Values row) {
  double highest = -DBL_MAX;
  for (const double x : row) highest = std::max(highest, x);
  double total = 0;
  for (double& x : row) total += x = std::exp(x - highest);
  for (double& x : row) x = total == 0 ? 0 : x / total;
  return row;
}

}  // namespace quoin_test::transformer

#endif  // QUOIN_TEST_TRANSFORMER_REFERENCE_H_
