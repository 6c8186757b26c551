// Sharing elements among threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "config/tuning.h"
#include "core/size.h"
#include "core/threads.h"

namespace quoin {

// Calls body(begin, end) on spans that cover `count` items and begin at multiples of `grain`.
template <class Body>
void for_each_span(const Threads& threads, size_t count, size_t grain, const Body& body) {
  if (count == 0) return;
  if (threads.count() == 1) return body(size_t{0}, count);
  const size_t span = round_up(divide_up(count, tuning::kItemsPerThread * threads.count()), grain);
  threads.for_each(divide_up(count, span), [&](size_t item, size_t /*worker*/) {
    body(item * span, std::min(count, (item + 1) * span));
  });
}

// The same for a grid. Calls body(row, first column, count) on spans that end where their rows do.
template <class Body>
void for_each_row_span(const Threads& threads, size_t rows, size_t columns, const Body& body) {
  for_each_span(threads, rows * columns, 1, [&](size_t begin, size_t end) {
    for (size_t row = begin / columns, first = begin % columns; begin < end; ++row, first = 0) {
      const size_t count = std::min(columns - first, end - begin);
      body(row, first, count);
      begin += count;
    }
  });
}

}  // namespace quoin
