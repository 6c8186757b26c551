#include "support/tensor.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace quoin_test {
namespace {

size_t extent(const Offsets& offsets) {
  return offsets.empty() ? 0 : *std::max_element(offsets.begin(), offsets.end()) + 1;
}

}  // namespace

Offsets strided(const Dims& dims, const Dims& strides) {
  Offsets offsets = {0};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Offsets finer(offsets.size() * dims[axis]);
    size_t next = 0;
    for (const size_t base : offsets) {
      for (size_t i = 0; i < dims[axis]; ++i) finer[next++] = base + i * strides[axis];
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Offsets dense(size_t count) { return strided({count}, {1}); }

Tensor::Tensor(quoin_type type, Offsets offsets, Guard guard)
    : type_(type),
      offsets_(std::move(offsets)),
      buffer_(extent(offsets_) * type_size(type), guard) {}

Tensor::Tensor(quoin_type type, Offsets offsets, Guard guard, const Values& values)
    : Tensor(type, std::move(offsets), guard) {
  set(values);
  buffer_.make_read_only();
  if (!std::is_sorted(offsets_.begin(), offsets_.end())) return;
  const size_t size = type_size(type);
  for (size_t i = 1; i < offsets_.size(); ++i) {
    const size_t end = offsets_[i - 1] + 1;
    if (offsets_[i] > end + 1000) buffer_.seal(end * size, (offsets_[i] - end) * size);
  }
}

Tensor::Tensor(quoin_type type, Guard guard, const Values& values)
    : Tensor(type, dense(values.size()), guard, values) {}

void Tensor::set(const Values& values) {
  ASSERT_EQ(values.size(), offsets_.size());
  for (size_t i = 0; i < values.size(); ++i) store(type_, buffer_.data(), offsets_[i], values[i]);
}

Values Tensor::get() const {
  Values values(offsets_.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = load(type_, buffer_.data(), offsets_[i]);

  const size_t size = type_size(type_);
  if (offsets_.size() * size == buffer_.size()) return values;
  std::vector<uint8_t> used(buffer_.size() / size);
  for (const size_t offset : offsets_) used[offset] = 1;
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i] == 0 && !buffer_.untouched(i * size, size)) {
      ADD_FAILURE() << "the gap at element offset " << i << " was written";
      break;
    }
  }
  return values;
}

testing::AssertionResult same(const Values& actual, const Values& expected) {
  return within(actual, expected, {});
}

testing::AssertionResult within(const Values& actual, const Values& expected,
                                const Values& bounds) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  testing::AssertionResult failure = testing::AssertionFailure();
  size_t wrong = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double bound = bounds.empty() || !std::isfinite(expected[i]) ? 0 : bounds[i];
    if (std::fabs(actual[i] - expected[i]) <= bound) continue;
    if (++wrong <= 6) failure << format("\n  [%zu] is %.9g, not %.9g", i, actual[i], expected[i]);
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return failure << "\n  " << wrong << " of " << actual.size() << " values are wrong";
}

}  // namespace quoin_test
