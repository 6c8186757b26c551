#include "driver/matmul/zip_rows.h"

namespace quoin {
namespace {

using Bytes = uint8_t __attribute__((vector_size(kZipColumns)));

// Zipping row i with row i + n / 2, log2(n) times over, puts each column's n bytes together.
template <size_t kGroup, size_t kRounds = kGroup / 2>
[[gnu::always_inline]] inline void zip(Bytes (&rows)[kGroup]) {
  if constexpr (kRounds != 0) {
    Bytes zipped[kGroup];
#pragma GCC unroll 4
    for (size_t i = 0; i < kGroup / 2; ++i) {
      const Bytes a = rows[i];
      const Bytes b = rows[i + kGroup / 2];
      zipped[2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      zipped[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13,
                                                  29, 14, 30, 15, 31);
    }
    zip<kGroup, kRounds / 2>(zipped);
#pragma GCC unroll 8
    for (size_t i = 0; i < kGroup; ++i) rows[i] = zipped[i];
  }
}

// All columns go down K together, so that each cache line of a row is read once.
template <size_t kGroup>
void zip_groups(const WeightSource& source, const PackedFormat& format, size_t first, size_t count,
                const uint8_t* padding, uint8_t* panels) {
  constexpr size_t kPiece = kGroup == 1 ? 4 : sizeof(Bytes);  // No step of a panel is shorter.
  constexpr size_t kRowsAhead = 16;  // The hardware does not prefetch across rows.
  const size_t k = source.matrix.k;
  const size_t row_stride = source.row_stride;
  const auto flip = static_cast<uint8_t>(source.matrix.format->sign_offset());
  const size_t step_bytes = format.layout.panel_width * kGroup;
  size_t places[kMostTileColumns * kGroup / kPiece];
  for (size_t i = 0; i < count * kGroup / kPiece; ++i) {
    places[i] = i * kPiece / step_bytes * format.panels.stride + i * kPiece % step_bytes;
  }
  for (size_t row = 0; row < k; row += kGroup, panels += step_bytes) {
    const uint8_t* from[kGroup];
#pragma GCC unroll 8
    for (size_t i = 0; i < kGroup; ++i) {
      from[i] = row + i < k ? source.data + (row + i) * row_stride + first : padding;
      if (row + i + kRowsAhead >= k) continue;
      for (size_t n = 0; n < count; n += 64)
        __builtin_prefetch(from[i] + kRowsAhead * row_stride + n);
      __builtin_prefetch(from[i] + kRowsAhead * row_stride + count - 1);
    }
    const size_t* place = places;
    for (size_t n = 0; n < count; n += kZipColumns) {
      Bytes rows[kGroup];
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroup; ++i) rows[i] = read_unaligned<Bytes>(from[i] + n) ^ flip;
      zip(rows);
#pragma GCC unroll 8
      for (size_t byte = 0; byte < sizeof rows; byte += kPiece) {
        memcpy(panels + *place++, at<uint8_t>(rows, byte), kPiece);
      }
    }
  }
}

}  // namespace

void zip_rows(const WeightSource& source, const PackedFormat& format, size_t first, size_t count,
              const int32_t* zero_points, uint8_t* panels) {
  uint8_t padding[kMostTileColumns];
  for (size_t n = 0; n < count; ++n) {
    padding[n] = static_cast<uint8_t>(zero_points[n] + source.matrix.format->sign_offset());
  }
  constexpr decltype(&zip_groups<1>) kByGroup[] = {zip_groups<1>, zip_groups<2>, zip_groups<4>,
                                                   zip_groups<8>};
  kByGroup[__builtin_ctz(format.layout.k_group)](source, format, first, count, padding, panels);
}

}  // namespace quoin
