#include "driver/transformer/append.h"

#include <algorithm>
#include <cstring>

#include "driver/short_rows.h"

namespace quoin {
namespace {

struct Axis {
  size_t length, to_bytes, from_bytes;
};

void copy_matrix(uint8_t* to, const uint8_t* from, Axis outer, Axis inner, size_t element_size) {
  const auto is_run = [](const Axis& axis, size_t bytes) {
    return axis.to_bytes == bytes && axis.from_bytes == bytes;
  };
  if (is_run(outer, element_size)) std::swap(outer, inner);
  if (is_run(inner, element_size) && is_run(outer, inner.length * element_size)) {
    inner.length *= outer.length;
    outer.length = 1;
  }
  for (size_t i = 0; i < outer.length; ++i) {
    uint8_t* target = to + i * outer.to_bytes;
    const uint8_t* source = from + i * outer.from_bytes;
    if (is_run(inner, element_size)) {
      memcpy(target, source, inner.length * element_size);
    } else {
      copy_short_rows(target, inner.to_bytes, source, inner.from_bytes, inner.length, element_size);
    }
  }
}

}  // namespace

void append(const Attention& a, const Cache& cache, size_t batch, size_t key_head, KeyRange keys) {
  const auto copy = [&](const Heads& piece, size_t first_key, size_t begin, size_t end) {
    if (begin >= end) return;
    copy_matrix(cache.all.row(batch, key_head, begin),
                piece.row(batch, key_head, begin - first_key),
                {end - begin, cache.all.row_bytes, piece.row_bytes},
                {cache.columns, cache.all.column_bytes, piece.column_bytes}, a.cache_element_size);
  };
  const size_t past = a.size.past_keys;
  if (cache.past.data != cache.all.data) copy(cache.past, 0, keys.begin, std::min(keys.end, past));
  copy(cache.added, past, std::max(keys.begin, past), keys.end);
}

}  // namespace quoin
