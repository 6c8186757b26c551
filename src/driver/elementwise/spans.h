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

}  // namespace quoin
