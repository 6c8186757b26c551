// Shapes, and the rules for axes and broadcasting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "graph/ir/error.h"

namespace quoin::graph {

// A size, a stride or an index for each axis. It never allocates, since a decoder replans for each
// token.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> items) : Dims(items.begin(), items.end()) {}
  Dims(const int64_t* first, const int64_t* last);
  static Dims filled(size_t count, int64_t item);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return items_; }
  int64_t* end() { return items_ + size_; }
  const int64_t* begin() const { return items_; }
  const int64_t* end() const { return items_ + size_; }
  int64_t& operator[](size_t axis) { return items_[axis]; }
  int64_t operator[](size_t axis) const { return items_[axis]; }
  // The last item is number 1 from the end.
  int64_t& from_end(size_t number) { return items_[size_ - number]; }
  int64_t from_end(size_t number) const { return items_[size_ - number]; }

  void insert(size_t axis, int64_t item, size_t count = 1);
  void push_back(int64_t item) { insert(size_, item); }
  void erase(size_t axis);
  Dims slice(size_t first, size_t last) const { return {items_ + first, items_ + last}; }

  bool operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }
  bool operator!=(const Dims& other) const { return !(*this == other); }

 private:
  size_t size_ = 0;
  int64_t items_[QUOIN_GRAPH_MAX_RANK] = {};
};

// Of the sizes from axis `first` up to `last`. Shapes have passed checked_count, so it fits.
int64_t product(const Dims& dims, size_t first = 0, size_t last = SIZE_MAX);

// The number of elements. Throws unless they, and any stride among them, can be addressed.
int64_t checked_count(const Dims& dims);

// Throws unless `size` is in [0, 2^31).
uint32_t narrow(int64_t size);

// Counts a negative axis from the end. Throws if it is out of range.
size_t to_axis(int64_t axis, size_t rank);

// Throws if the shapes do not broadcast.
Dims broadcast(const Dims& a, const Dims& b);
// Whether broadcasting `part` against `whole` leaves that as it is.
bool broadcasts_to(const Dims& part, const Dims& whole);

Dims without_leading_ones(const Dims& dims);

// Throws above rank 6.
quoin_shape to_shape(const Dims& dims);

// Such as "[1, ?, 3]".
std::string to_text(const Dims& dims);

}  // namespace quoin::graph
