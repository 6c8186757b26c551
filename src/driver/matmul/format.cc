#include "driver/matmul/format.h"

#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/gemm.h"
#include "driver/matmul/checksum.h"

namespace quoin {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blobs are stored in native byte order");

constexpr char kMagic[8] = {'Q', 'U', 'O', 'I', 'N', 'P', 'A', 'K'};
constexpr uint32_t kVersion = 3;
constexpr size_t kArrayColumns = 64;  // Arrays are padded to this, whatever the panels' width.

enum HeaderFlag : uint32_t {
  kSignFlipped = 1,
  kBlockZeroPoints = 2,
  kPayloadChecksum = 4,
};

struct Header {
  char magic[8];
  uint32_t version;
  uint32_t type;
  uint32_t k;
  uint32_t n;
  uint32_t panel_width;
  uint32_t k_group;
  uint32_t block_size;
  uint32_t scale_type;
  uint32_t nibble_distance;
  uint32_t flags;
  uint64_t bytes;
  uint32_t payload_checksum;
  uint32_t checksum;
};
static_assert(sizeof(Header) == PackedFormat::kHeaderBytes);

uint32_t checksum(const Header& header) {
  return crc32(at<uint8_t>(&header, 0), offsetof(Header, checksum));
}

uint32_t payload_checksum(const PackedFormat& format, const uint8_t* blob) {
  return crc32(blob + sizeof(Header), format.bytes.value() - sizeof(Header));
}

// A blob has the lowest version that can hold it, so that older releases open what they can.
Header make_header(const PackedFormat& format, uint32_t payload) {
  const Matrix& matrix = format.matrix;
  const WeightFormat& weights = *matrix.format;
  Header header = {{},
                   std::max<uint32_t>(format.has_checksum ? 2 : 1, weights.blob_version),
                   weights.type,
                   static_cast<uint32_t>(matrix.k),
                   static_cast<uint32_t>(matrix.n),
                   format.layout.panel_width,
                   format.layout.k_group,
                   static_cast<uint32_t>(matrix.block_size),
                   matrix.scale_type,
                   weights.has_nibbles() ? 16U : 0U,
                   (weights.is_unsigned ? kSignFlipped : 0U) |
                       (matrix.has_block_zero_points ? kBlockZeroPoints : 0U) |
                       (format.has_checksum ? kPayloadChecksum : 0U),
                   format.bytes.value(),
                   format.has_checksum ? payload : 0,
                   0};
  memcpy(header.magic, kMagic, sizeof kMagic);
  header.checksum = checksum(header);
  return header;
}

bool is_power_of_two_within(uint32_t value, uint32_t least, uint32_t most) {
  return value >= least && value <= most && (value & (value - 1)) == 0;
}

// Whether a PackedFormat can be made of it.
bool is_plausible(const Header& header, const WeightFormat* weights) {
  if (weights == nullptr || header.k > kMostChannels || header.n > kMostChannels ||
      !is_power_of_two_within(header.panel_width, 4, kArrayColumns) ||
      !is_power_of_two_within(header.k_group, 1, weights->family == Family::kFloat ? 1 : 8)) {
    return false;
  }
  if (weights->own.weights != 0) {
    return header.block_size == weights->own.weights && header.k % header.block_size == 0 &&
           header.scale_type == QUOIN_TYPE_F16 && (header.flags & kBlockZeroPoints) == 0 &&
           (weights->family != Family::kGguf ||
            (header.panel_width == kGgufPanelWidth && header.k_group == 4));
  }
  if (weights->family == Family::kBlockwise) {
    return header.block_size != 0 && header.block_size % kStepWeights == 0 &&
           header.block_size <= kLargestBlock &&
           (header.scale_type == QUOIN_TYPE_F32 || header.scale_type == QUOIN_TYPE_F16);
  }
  return header.block_size == 0 && header.scale_type == QUOIN_TYPE_F32 &&
         (header.flags & kBlockZeroPoints) == 0;
}

}  // namespace

PackedFormat::PackedFormat(const Matrix& weights, PanelLayout panel_layout)
    : matrix(weights), layout(panel_layout), panels{} {
  const Family family = matrix.family();
  const size_t width = layout.panel_width;
  const size_t step = matrix.format->has_blocks() ? kStepWeights : layout.k_group;
  panels.steps = divide_up(matrix.k, step);
  padded_k = panels.steps * step;
  group_bytes = layout.k_group * matrix.format->element_bytes();
  column_bytes = padded_k * matrix.format->bits / 8;

  Size panel = Size(column_bytes) * width;
  if (family == Family::kBlockwise) {
    panels.steps_per_block = matrix.block_size / kStepWeights;
    panels.bits = matrix.format->bits;
    panels.f16_scales = matrix.scale_type == QUOIN_TYPE_F16;
    panels.scales_offset = panel.value();
    const Size values = Size(matrix.blocks()) * width;
    panel = panel + values * type_size(matrix.scale_type);
    if (matrix.has_block_zero_points) {
      panels.zero_points_offset = panel.value();
      panel = panel + values;
    }
  }
  panel = spaced_panel_stride(panel.aligned());
  if (family == Family::kGguf) {
    const OwnBlock own = matrix.format->own;
    panel = Size(matrix.blocks()) * (4 * own.words() * width) +
            gguf_words_offset(matrix.blocks(), own.head_bytes);
  }
  panels.stride = panel.value();

  padded_n = round_up(matrix.n, kArrayColumns);
  BlockLayout blob;
  blob.add(kHeaderBytes);
  sums_offset = blob.add(matrix.has_sums() ? 4 * padded_n : 0);
  zero_points_offset = blob.add(family == Family::kInteger ? 4 * padded_n : 0);
  scales_offset = blob.add(family == Family::kInteger ? 4 * padded_n : 0);
  panels_offset = blob.add(panel * divide_up(matrix.n, width));
  bytes = blob.size();
}

void write_header(const PackedFormat& format, uint8_t* blob) {
  const Header header = make_header(format, payload_checksum(format, blob));
  memcpy(blob, &header, sizeof header);
}

quoin_status read_header(const void* blob, size_t size, PackedFormat& format, quoin_error* error) {
  QUOIN_REQUIRE(blob != nullptr, error, "packed is NULL");
  QUOIN_REQUIRE(size >= sizeof(Header), error, "packed is truncated: %zu bytes hold no header",
                size);
  Header header{};
  memcpy(&header, blob, sizeof header);
  QUOIN_REQUIRE(memcmp(header.magic, kMagic, sizeof kMagic) == 0, error,
                "packed does not begin with the header of Quoin's packed weights");
  QUOIN_REQUIRE(header.checksum == checksum(header), error,
                "packed has a damaged header: its checksum is wrong");
  QUOIN_SUPPORT(header.version <= kVersion, error,
                "packed has format version %u, from a release newer than this library",
                header.version);
  const WeightFormat* weights = find_weight_format(header.type, header.block_size != 0);
  QUOIN_REQUIRE(is_plausible(header, weights), error,
                "packed has a damaged header: a field is out of range");
  format = PackedFormat(
      {weights, header.k, header.n, header.block_size, header.scale_type,
       (header.flags & kBlockZeroPoints) != 0},
      {static_cast<uint8_t>(header.panel_width), static_cast<uint8_t>(header.k_group)});
  QUOIN_SUPPORT(format.bytes.fits(), error, "packed is too large for this address space");
  format.has_checksum = (header.flags & kPayloadChecksum) != 0;
  const Header expected = make_header(format, header.payload_checksum);
  QUOIN_SUPPORT(header.version <= expected.version, error,
                "packed has format version %u, but nothing that this library knows to need it",
                header.version);
  QUOIN_REQUIRE(memcmp(&header, &expected, sizeof header) == 0, error,
                "packed has a damaged header: its fields disagree");
  QUOIN_REQUIRE(size >= format.bytes.value(), error,
                "packed is truncated: packed_size is %zu of %zu", size, format.bytes.value());
  return QUOIN_OK;
}

quoin_status verify_payload(const PackedFormat& format, const uint8_t* blob, quoin_error* error) {
  if (!format.has_checksum) return QUOIN_OK;
  Header header{};
  memcpy(&header, blob, sizeof header);
  QUOIN_REQUIRE(header.payload_checksum == payload_checksum(format, blob), error,
                "packed is damaged: the checksum of its payload is wrong");
  return QUOIN_OK;
}

}  // namespace quoin
