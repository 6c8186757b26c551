// Packs 8-bit weights in layout KN, whose rows already run along the panels' columns.
#pragma once

#include "driver/matmul/source.h"

namespace quoin {

constexpr size_t kZipColumns = 16;

// Writes the weights of `count` columns from `first`, a multiple of kZipColumns. K is padded with
// their `zero_points`.
void zip_rows(const WeightSource& source, const PackedFormat& format, size_t first, size_t count,
              const int32_t* zero_points, uint8_t* panels);

}  // namespace quoin
