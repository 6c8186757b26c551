// Copying rows that are picked by index.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/threads.h"

namespace quoin {

// Strides are in bytes.
struct Gather {
  size_t tables, rows, row_bytes, count;
  size_t input_table_stride, input_row_stride, output_table_stride, output_row_stride;
  bool wide_indices;  // int64_t rather than int32_t.
  const uint8_t* input;
  const void* indices;
  uint8_t* output;

  int64_t index(size_t i) const {
    if (wide_indices) return static_cast<const int64_t*>(indices)[i];
    return static_cast<const int32_t*>(indices)[i];
  }
  // The row that an index stands for. It is `rows` or more if the index is out of range.
  uint64_t row(size_t i) const {
    const int64_t given = index(i);
    return static_cast<uint64_t>(given) + (given < 0 ? rows : 0);
  }
};

// For an output that is not empty.
void run_gather(const Gather& gather, const Threads& threads);

}  // namespace quoin
