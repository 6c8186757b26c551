#include "driver/spatial/box.h"

#include <algorithm>

#include "core/size.h"
#include "driver/axes.h"

namespace quoin {
namespace {

// Appends `item`, and moves it forward past the items that it is `less` than.
template <class T, class Less>
void insert_sorted(T* items, size_t& count, const T& item, const Less& less) {
  size_t place = count++;
  for (; place != 0 && less(item, items[place - 1]); --place) items[place] = items[place - 1];
  items[place] = item;
}

}  // namespace

Box Box::of(const Loop* loops, size_t count) {
  QUOIN_CHECK(count <= QUOIN_MAX_RANK);
  Loop sorted[QUOIN_MAX_RANK];
  for (size_t done = 0; done < count;) {
    insert_sorted(sorted, done, loops[done], [](const Loop& a, const Loop& b) {
      return a.to_stride != b.to_stride ? a.to_stride < b.to_stride : a.from_stride < b.from_stride;
    });
  }
  Box box;
  for (size_t i = 0; i < count; ++i) box.rank = append_axis(box.loops, box.rank, sorted[i]);
  return box;
}

Loop Box::take(size_t index) {
  if (index >= rank) return {1, 0, 0};
  const Loop taken = loops[index];
  std::copy(loops + index + 1, loops + rank, loops + index);
  --rank;
  return taken;
}

Loop Box::take_contiguous(size_t element_size) {
  if (rank != 0 && loops[0].from_stride == element_size && loops[0].to_stride == element_size) {
    return take(0);
  }
  return {1, element_size, element_size};
}

Tiling::Tiling(const Box& others, Loop rows, size_t most_rows, Loop columns, size_t most_columns)
    : count_(1) {
  const auto add = [&](Loop loop, size_t most, size_t MoveArgs::*extent) {
    const size_t step = std::min(loop.size, most);
    const Cut cut = {loop, step, divide_up(loop.size, step), extent};
    count_ *= cut.pieces;
    insert_sorted(cuts_, rank_, cut, [](const Cut& a, const Cut& b) {
      return a.step * a.loop.to_stride < b.step * b.loop.to_stride;
    });
  };
  add(columns, most_columns, &MoveArgs::columns);
  add(rows, most_rows, &MoveArgs::rows);
  for (size_t i = 0; i < others.rank; ++i) add(others.loops[i], 1, nullptr);
}

MoveArgs Tiling::tile(size_t index, const uint8_t* from, uint8_t* to) const {
  MoveArgs args = {from, 0, to, 0, 1, 1};
  for (const Cut* cut = cuts_; cut != cuts_ + rank_; ++cut) {
    size_t first = 0;
    if (cut->pieces > 1) {
      first = index % cut->pieces * cut->step;
      index /= cut->pieces;
    }
    args.from = displace(args.from, first * cut->loop.from_stride);
    args.to += first * cut->loop.to_stride;
    if (cut->extent != nullptr) args.*cut->extent = std::min(cut->step, cut->loop.size - first);
    if (cut->extent != &MoveArgs::rows) continue;
    args.from_stride = cut->loop.from_stride;
    args.to_stride = cut->loop.to_stride;
  }
  return args;
}

}  // namespace quoin
