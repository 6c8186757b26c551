// The kernels that rearrange data, over the compiler's own vectors of kBytes.
#include "ukernels/move/transpose.h"
#include "ukernels/move/types.h"
#include "ukernels/simd.h"

namespace quoin {
namespace {

template <class V, size_t... kI>
QUOIN_INLINE V reverse_lanes(V v, std::index_sequence<kI...> /*lanes*/) {
  return __builtin_shufflevector(v, v, sizeof...(kI) - 1 - kI...);
}

// Writes `count` neighbouring elements, of 1, 2 or 4 bytes and at least a vector in all. They all
// are the one at `from`, or else those from there backward.
QUOIN_CALLED void repeat_or_reverse(const uint8_t* from, uint8_t* to, size_t count, size_t size,
                                    bool repeats, uint8_t flip) {
  using Words = Vector<uint32_t, sizeof(Simd::U32)>;
  const uint32_t mask = flip * 0x01010101U;
  const size_t last = count * size - sizeof(Words);
  if (repeats) {
    const uint32_t word = size == 1   ? *from * 0x01010101U
                          : size == 2 ? load<uint16_t>(from) * 0x00010001U
                                      : load<uint32_t>(from);
    const Words words = (word ^ mask) - Words{};
    for (size_t i = 0; i < last; i += sizeof words) store(to + i, words);
    return store(to + last, words);
  }
  for (size_t next = 0; next < count * size; next += sizeof(Words)) {
    const size_t i = smaller(next, last);
    Words words = load<Words>(from + size - (i + sizeof(Words)));
    words = reverse_lanes(words, kIndices<Simd::kLanes>);
    if (size <= 2) words = words << 16 | words >> 16;
    if (size == 1) words = (words & 0x00FF00FF) << 8 | (words >> 8 & 0x00FF00FF);
    store(to + i, words ^ mask);
  }
}

// A row that is not a whole number of vectors ends with one that overlaps the one before.
template <size_t kBytes>
void copy_rows(const MoveArgs& given, uint8_t flip) {
  const MoveArgs args = given;
  if constexpr (kBytes > 1) {
    if (args.columns < kBytes) return copy_rows<kBytes / 2>(given, flip);
  } else if (args.columns == 0) {
    return;
  }
  using Bytes = Vector<uint8_t, kBytes>;
  const Bytes mask = flip - Bytes{};
  const size_t last = args.columns - kBytes;
  if (kBytes <= 8 && last == 0) {
    if (kBytes <= 4 && args.to_stride == kBytes && args.rows * kBytes >= sizeof(Simd::U32) &&
        (args.from_stride == 0 || args.from_stride == 0 - kBytes)) {
      return repeat_or_reverse(args.from, args.to, args.rows, kBytes, args.from_stride == 0, flip);
    }
    _Pragma("GCC unroll 4") for (size_t row = 0; row < args.rows; ++row) {
      const uint8_t* from = args.from + static_cast<ptrdiff_t>(row * args.from_stride);
      store(args.to + row * args.to_stride, load<Bytes>(from) ^ mask);
    }
    return;
  }
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + static_cast<ptrdiff_t>(row * args.from_stride);
    uint8_t* to = args.to + row * args.to_stride;
    const auto tail = load<Bytes>(from + last);
    for (size_t i = 0; i < last; i += kBytes) store(to + i, load<Bytes>(from + i) ^ mask);
    store(to + last, tail ^ mask);
  }
}

void widen_rows(const MoveArgs& given, uint8_t flip) {
  const MoveArgs args = given;
  for (size_t row = 0; row < args.rows; ++row) {
    const uint8_t* from = args.from + row * args.from_stride;
    uint8_t* to = args.to + row * args.to_stride;
    if (args.columns < Simd::kWidenBytes) {
      for (size_t i = 0; i < args.columns; ++i) store<uint16_t>(to + 2 * i, from[i] ^ flip);
      continue;
    }
    const size_t last = args.columns - Simd::kWidenBytes;
    for (size_t i = 0; i < last; i += Simd::kWidenBytes) Simd::widen(from + i, to + 2 * i, flip);
    Simd::widen(from + last, to + 2 * last, flip);
  }
}

// Each row is written as a whole word, whose excess the next row overwrites.
template <size_t kWord = 4>
void join_rows(const MoveArgs& given) {
  const MoveArgs args = given;
  if constexpr (kWord < kJoinOverread) {
    if (args.columns > kWord) return join_rows<kWord * 2>(given);
  }
  const uint8_t* from = args.from;
  uint8_t* to = args.to;
  size_t left = args.rows * args.columns;
  for (; left >= kWord; left -= args.columns, to += args.columns, from += args.from_stride) {
    __builtin_memcpy(to, from, kWord);
  }
  for (; left != 0; left -= args.columns, to += args.columns, from += args.from_stride) {
    copy_short<kWord>(to, from, args.columns);
  }
}

// Adding one to an exponent of all ones carries into the sign bit.
template <size_t kBytes>
bool all_finite(const uint8_t* from, size_t count) {
  using Words = Vector<uint32_t, kBytes>;
  constexpr size_t kLanes = kBytes / sizeof(float);
  if constexpr (kLanes > 1) {
    if (count < kLanes) return all_finite<sizeof(float)>(from, count);
  }
  Words carries{};
  for (size_t i = 0; i < count; i += kLanes) {
    carries |=
        (load<Words>(from + sizeof(float) * smaller(i, count - kLanes)) & 0x7FFFFFFF) + 0x00808000;
  }
  uint32_t any = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) any |= carries[lane];
  return any >> 31 == 0;
}

template <size_t kBytes>
void join_or_copy_rows(const MoveArgs& args) {
  if (args.from_stride == args.columns) {
    copy_rows<kBytes>({args.from, 0, args.to, 0, 1, args.rows * args.columns}, 0);
  } else if (args.columns > kJoinOverread) {
    copy_rows<kBytes>({args.from, args.from_stride, args.to, args.columns, args.rows, args.columns},
                      0);
  } else {
    join_rows(args);
  }
}

// An image of one channel is the same in planes as in pixels.
template <size_t kBytes>
void transpose_or_copy(const MoveArgs& args, size_t element_size) {
  if ((args.rows == 1 && args.to_stride == element_size) ||
      (args.columns == 1 && args.from_stride == element_size)) {
    copy_rows<kBytes>({args.from, 0, args.to, 0, 1, args.rows * args.columns * element_size}, 0);
  } else {
    transpose<kBytes>(args, element_size);
  }
}

void install(MoveKernels& kernels) {
  constexpr size_t kBytes = sizeof(Simd::I32);
  kernels = {copy_rows<kBytes>, widen_rows, join_or_copy_rows<kBytes>, transpose_or_copy<kBytes>,
             all_finite<kBytes>};
}

}  // namespace

QUOIN_PROVIDE(MoveKernels)

}  // namespace quoin
