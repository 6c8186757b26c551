#include "driver/gather.h"

#include <algorithm>
#include <cstring>

#include "driver/elementwise/spans.h"

namespace quoin {
namespace {

// Copies each row as two words that may overlap, or if kWord is 0 with memcpy, whose vector loops
// nothing here would beat.
template <size_t kWord>
void copy_rows(const Gather& given, size_t table, size_t begin, size_t end) {
  const Gather g = given;
  const uint8_t* input = g.input + table * g.input_table_stride;
  uint8_t* to = g.output + table * g.output_table_stride + begin * g.output_row_stride;
  // An index that changed after setup still reads within the table.
  const auto row = [&](size_t i) {
    return input +
           static_cast<size_t>(std::min<uint64_t>(g.row(i), g.rows - 1)) * g.input_row_stride;
  };
  for (size_t i = begin; i < end; ++i, to += g.output_row_stride) {
    const uint8_t* from = row(i);
    if constexpr (kWord == 0) {
      constexpr size_t kRowsAhead = 4;
      __builtin_prefetch(row(std::min(i + kRowsAhead, end - 1)));
      memcpy(to, from, g.row_bytes);
    } else {
      memcpy(to, from, kWord);
      const size_t last = g.row_bytes - kWord;
      if (kWord > 1 && last != 0) memcpy(to + last, from + last, kWord);
    }
  }
}

auto copier_for(size_t bytes) {
  if (bytes < 4) return bytes == 1 ? copy_rows<1> : copy_rows<2>;
  if (bytes < 16) return bytes < 8 ? copy_rows<4> : copy_rows<8>;
  return bytes <= 32 ? copy_rows<16> : copy_rows<0>;
}

}  // namespace

void run_gather(const Gather& g, const Threads& threads) {
  const auto copy = copier_for(g.row_bytes);
  for_each_span(threads, g.tables * g.count, 1, [&](size_t begin, size_t end) {
    for (size_t table = begin / g.count; table * g.count < end; ++table) {
      const size_t first = table * g.count;
      copy(g, table, std::max(begin, first) - first, std::min(end - first, g.count));
    }
  });
}

}  // namespace quoin
