#include "graph/ir/dims.h"

namespace quoin::graph {
namespace {

void check_rank(size_t rank) { support(rank <= QUOIN_GRAPH_MAX_RANK, "a rank is above 12"); }

}  // namespace

Dims::Dims(const int64_t* first, const int64_t* last) : size_(static_cast<size_t>(last - first)) {
  check_rank(size_);
  std::copy(first, last, items_);
}

Dims Dims::filled(size_t count, int64_t item) {
  Dims dims;
  dims.insert(0, item, count);
  return dims;
}

void Dims::insert(size_t axis, int64_t item, size_t count) {
  check_rank(std::max(count, size_ + count));
  std::copy_backward(items_ + axis, end(), end() + count);
  std::fill_n(items_ + axis, count, item);
  size_ += count;
}

void Dims::erase(size_t axis) {
  std::copy(items_ + axis + 1, end(), items_ + axis);
  --size_;
}

int64_t product(const Dims& dims, size_t first, size_t last) {
  uint64_t result = 1;
  for (; first < std::min(last, dims.size()); ++first) result *= static_cast<uint64_t>(dims[first]);
  return static_cast<int64_t>(result);
}

int64_t checked_count(const Dims& dims) {
  // Room for elements of 8 bytes, and for the sum of two such sizes. Empty axes count as 1.
  constexpr int64_t kMostElements = PTRDIFF_MAX / 16;
  int64_t span = 1;
  for (const int64_t size : dims) {
    require(size >= 0, "a size is negative");
    support(
        !__builtin_mul_overflow(span, std::max<int64_t>(size, 1), &span) && span <= kMostElements,
        "a tensor is too large");
  }
  return product(dims);
}

uint32_t narrow(int64_t size) {
  support(size >= 0 && size <= INT32_MAX, "a size or attribute is negative, or above 2^31 - 1");
  return static_cast<uint32_t>(size);
}

size_t to_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "an axis is out of range");
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Dims broadcast(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  for (size_t i = 1; i <= shorter.size(); ++i) {
    int64_t& size = result.from_end(i);
    const int64_t other = shorter.from_end(i);
    if (size != other && size != 1 && other != 1) {
      const std::string shapes = to_text(a) + " and " + to_text(b);
      fail(QUOIN_INVALID_ARGUMENT, ("the shapes " + shapes + " do not broadcast").c_str());
    }
    if (size == 1) size = other;
  }
  return result;
}

bool broadcasts_to(const Dims& part, const Dims& whole) {
  if (part.size() > whole.size()) return false;
  for (size_t i = 1; i <= part.size(); ++i) {
    if (part.from_end(i) != 1 && part.from_end(i) != whole.from_end(i)) return false;
  }
  return true;
}

Dims without_leading_ones(const Dims& dims) {
  size_t first = 0;
  while (first < dims.size() && dims[first] == 1) ++first;
  return dims.slice(first, dims.size());
}

quoin_shape to_shape(const Dims& dims) {
  support(dims.size() <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
  quoin_shape shape = {dims.size(), {}};
  std::copy(dims.begin(), dims.end(), shape.dims);
  return shape;
}

std::string to_text(const Dims& dims) {
  std::string text = "[";
  for (const int64_t size : dims) {
    if (text.size() > 1) text += ", ";
    text += size == QUOIN_OPEN ? "?" : std::to_string(size);
  }
  return text + "]";
}

}  // namespace quoin::graph
