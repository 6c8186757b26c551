#include "driver/qp8.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/short_rows.h"

namespace quoin {
namespace {

constexpr size_t kChannelMultiple = 32;
constexpr uint32_t kMostRowsInBlock = 64;

// Offsets in bytes. A row's codes come in pieces, which alternate with those of its block's others.
class Layout {
 public:
  Layout(const quoin_qp8_geometry& geometry, size_t channels)
      : mr_(geometry.mr),
        piece_(geometry.kr / geometry.sr),
        padded_(round_up(channels, kChannelMultiple)) {}

  struct Row {
    size_t codes;
    size_t offset;
    size_t scale;
  };
  Row row(size_t index) const {
    const size_t slot = index % mr_;
    const size_t block = (index - slot) * (padded_ + 8);
    const size_t offset = block + mr_ * padded_ + 4 * slot;
    return {block + slot * piece_, offset, offset + 4 * mr_};
  }
  size_t padded_channels() const { return padded_; }

  // `first` and `count` are multiples of kChannelMultiple.
  void scatter(uint8_t* row_codes, size_t first, const uint8_t* from, size_t count) const {
    copy_short_rows(row_codes + first * mr_, piece_ * mr_, from, piece_, count / piece_, piece_);
  }
  void gather(uint8_t* to, const uint8_t* row_codes, size_t count) const {
    const size_t whole = mr_ == 1 ? 0 : count / piece_;
    copy_short_rows(to, piece_, row_codes, piece_ * mr_, whole, piece_);
    const size_t done = whole * piece_;
    if (done != count) memcpy(to + done, row_codes + done * mr_, count - done);
  }

 private:
  size_t mr_;
  size_t piece_;
  size_t padded_;
};

}  // namespace

quoin_status check_qp8_geometry(const quoin_qp8_geometry& geometry, quoin_error* error) {
  QUOIN_REQUIRE(geometry.mr >= 1 && geometry.mr <= kMostRowsInBlock, error,
                "qp8.mr is %u; it must be 1 to %u", geometry.mr, kMostRowsInBlock);
  QUOIN_REQUIRE(geometry.kr != 0 && geometry.sr != 0 && geometry.kr % geometry.sr == 0 &&
                    kChannelMultiple % (geometry.kr / geometry.sr) == 0,
                error, "qp8.kr is %u and qp8.sr is %u; sr must divide kr, and the quotient 32",
                geometry.kr, geometry.sr);
  return QUOIN_OK;
}

Size qp8_size(const quoin_qp8_geometry& geometry, size_t rows, size_t channels) {
  const Size row_bytes = Size(divide_up(channels, kChannelMultiple)) * kChannelMultiple + 8;
  return Size(divide_up<size_t>(rows, geometry.mr)) * geometry.mr * row_bytes;
}

void pack_qp8_rows(const quoin_qp8_geometry& geometry, const Qp8Steps& steps,
                   const Qp8Source& source, size_t begin, size_t end, void* buffer) {
  const Layout layout(geometry, source.channels);
  const size_t padded = layout.padded_channels();
  alignas(kAlignment) uint8_t tile[2048];
  const size_t group = rows_to_measure(source.channels * source.element_size);
  RowScales scales;
  for (size_t index = begin, r = group; index < end; ++index, ++r) {
    const auto* input = at<uint8_t>(source.input, index * source.stride);
    if (r == group) {
      steps.measure(input, source.stride, std::min(group, end - index), source.channels, scales);
      r = 0;
    }
    const Layout::Row row = layout.row(index);
    auto* row_codes = at<uint8_t>(buffer, row.codes);
    for (size_t first = 0; first < padded; first += sizeof tile) {
      const size_t width = std::min(sizeof tile, padded - first);
      const size_t count = std::min(width, source.channels - first);
      uint8_t* codes = geometry.mr == 1 ? row_codes + first : tile;
      steps.quantize(input + first * source.element_size, codes, count, scales.multiplier[r],
                     scales.zero_point[r]);
      if (count != width) memset(codes + count, codes[count - 1], width - count);
      if (geometry.mr != 1) layout.scatter(row_codes, first, tile, width);
    }
    const int32_t offset = -scales.zero_point[r];
    memcpy(at<uint8_t>(buffer, row.offset), &offset, 4);
    memcpy(at<uint8_t>(buffer, row.scale), &scales.scale[r], 4);
  }

  for (size_t index = end; end == source.rows && index % geometry.mr != 0; ++index) {
    if (index == end) memset(tile, 0, sizeof tile);
    const Layout::Row row = layout.row(index);
    for (size_t first = 0; first < padded; first += sizeof tile) {
      layout.scatter(at<uint8_t>(buffer, row.codes), first, tile,
                     std::min(sizeof tile, padded - first));
    }
    memset(at<uint8_t>(buffer, row.offset), 0, 4);
    memset(at<uint8_t>(buffer, row.scale), 0, 4);
  }
}

void unpack_qp8_rows(const quoin_qp8_geometry& geometry, const void* buffer, size_t channels,
                     size_t first_row, size_t rows, uint8_t* codes, size_t codes_stride,
                     quoin_quantization* parameters) {
  const Layout layout(geometry, channels);
  for (size_t r = 0; r < rows; ++r) {
    const Layout::Row row = layout.row(first_row + r);
    layout.gather(codes + r * codes_stride, at<uint8_t>(buffer, row.codes), channels);
    // Unsigned, because the caller's buffer may hold any bits.
    uint32_t offset = 0;
    memcpy(&offset, at<uint8_t>(buffer, row.offset), 4);
    parameters[r].zero_point = static_cast<int32_t>(0 - offset);
    memcpy(&parameters[r].scale, at<uint8_t>(buffer, row.scale), 4);
  }
}

}  // namespace quoin
