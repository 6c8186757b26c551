#include "support/tensor.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

namespace quoin_test {
namespace {

size_t extent(const Offsets& offsets) {
  size_t end = 0;
  for (const size_t offset : offsets) end = std::max(end, offset + 1);
  return end;
}

// These two choose the type once for a tensor, since emulated runs spend much of their time here.
template <typename T>
void scatter(const Values& values, const Offsets& offsets, T* array) {
  using Wide = std::conditional_t<std::is_integral_v<T>, int32_t, T>;
  const size_t* offset = offsets.data();
  for (const double value : values) array[*offset++] = static_cast<T>(static_cast<Wide>(value));
}

template <typename T>
void gather(const T* array, const Offsets& offsets, Values& values) {
  const size_t* offset = offsets.data();
  for (double& value : values) value = array[*offset++];
}

}  // namespace

Offsets strided(const Dims& dims, const Dims& strides) {
  Offsets offsets(product(dims));
  // From the last axis outward, the offsets so far are repeated at each step of the next axis.
  size_t done = offsets.empty() ? 0 : 1;
  for (size_t axis = dims.size(); axis-- > 0; done *= dims[axis]) {
    size_t* next = offsets.data() + done;
    if (done == 1) {
      for (size_t i = 1; i < dims[axis]; ++i) *next++ = i * strides[axis];
      continue;
    }
    for (size_t i = 1; i < dims[axis] && done != 0; ++i) {
      const size_t step = i * strides[axis];
      for (size_t j = 0; j < done; ++j) *next++ = offsets[j] + step;
    }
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
  const size_t size = type_size(type);
  const bool has_gaps = offsets_.size() * size != buffer_.size();
  if (!has_gaps || !std::is_sorted(offsets_.begin(), offsets_.end())) return;
  for (size_t i = 1; i < offsets_.size(); ++i) {
    const size_t end = offsets_[i - 1] + 1;
    if (offsets_[i] > end + 1000) buffer_.seal(end * size, (offsets_[i] - end) * size);
  }
}

Tensor::Tensor(quoin_type type, Guard guard, const Values& values)
    : Tensor(type, dense(values.size()), guard, values) {}

void Tensor::set(const Values& values) {
  ASSERT_EQ(values.size(), offsets_.size());
  if (type_ == kF32) return scatter(values, offsets_, buffer_.as<float>());
  if (type_ == kS32) return scatter(values, offsets_, buffer_.as<int32_t>());
  if (type_size(type_) == 1) return scatter(values, offsets_, buffer_.data());
  for (size_t i = 0; i < values.size(); ++i) store(type_, buffer_.data(), offsets_[i], values[i]);
}

Values Tensor::get() const {
  Values values(offsets_.size());
  if (type_ == kF32) {
    gather(buffer_.as<float>(), offsets_, values);
  } else if (type_ == kS8) {
    gather(buffer_.as<int8_t>(), offsets_, values);
  } else if (type_ == kU8) {
    gather(buffer_.data(), offsets_, values);
  } else {
    for (size_t i = 0; i < values.size(); ++i) values[i] = load(type_, buffer_.data(), offsets_[i]);
  }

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
