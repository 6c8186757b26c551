// Sharing elements among threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/size.h"
#include "core/threads.h"

namespace quoin {

// Calls body(begin, end) on spans that cover `count` items and begin at multiples of `grain`.
template <class Body>
void for_each_span(const Threads& threads, size_t count, size_t grain, const Body& body) {
  if (count == 0) return;
  if (threads.count() == 1) return body(size_t{0}, count);
  // A few spans for each thread, so that one that starts late holds up little.
  const size_t span = round_up(divide_up(count, 4 * threads.count()), grain);
  threads.for_each(divide_up(count, span), [&](size_t item, size_t /*worker*/) {
    body(item * span, std::min(count, (item + 1) * span));
  });
}

// Calls body(row, column, count) on pieces of rows that cover rows x columns items.
template <class Body>
void for_each_piece(const Threads& threads, size_t rows, size_t columns, size_t grain,
                    const Body& body) {
  for_each_span(threads, rows * columns, grain, [&](size_t begin, size_t end) {
    for (size_t row = begin / columns, column = begin % columns; begin < end; ++row, column = 0) {
      const size_t count = std::min(columns - column, end - begin);
      body(row, column, count);
      begin += count;
    }
  });
}

}  // namespace quoin
