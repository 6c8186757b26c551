// Verifying all of a blob.
#include "linear/blockwise_case.h"
#include "support/blob_header.h"

namespace quoin_test {
namespace {

quoin_status verify(const Blob& blob) {
  return quoin_matmul_verify_packed(blob.data(), blob.size(), error());
}

quoin_matmul_desc describe(const Blob& blob) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  EXPECT_OK(quoin_matmul_describe_packed(blob.data(), blob.size(), &desc, error()));
  return desc;
}

// As the releases that wrote no checksum by default would have packed it.
Blob without_checksum(Blob blob) {
  forge_field(blob.data(), kVersionOffset, 1);
  forge_field(blob.data(), 44, blob[44] & ~4U);
  forge_field(blob.data(), 56, 0);
  return blob;
}

TEST(packed_checksum, sees_any_flipped_bit) {
  for (const quoin_type type : {kF32, kU8, kU4, kQ80}) {
    MatmulCase matmul =
        type == kQ80 ? random_blockwise(0, type, 1, 64, 5) : random_matmul(kF32, type, 1, 40, 5);
    Blob blob = pack(matmul, context());
    ASSERT_OK(verify(blob));
    for (size_t byte = 0; byte < blob.size() && !failed(); byte += small_run() ? 97 : 1) {
      const auto bit = static_cast<uint8_t>(1 << rng().size(0, 7));
      blob[byte] ^= bit;
      EXPECT_INVALID(verify(blob), "packed") << "byte " << byte;
      Operator op;
      EXPECT_INVALID(create_from(blob.data(), blob.size(), matmul, op), "packed")
          << "byte " << byte;
      blob[byte] ^= bit;
    }
    blob.pop_back();
    EXPECT_INVALID(verify(blob), "truncated");
  }
}

TEST(packed_checksum, a_flag_skips_it) {
  MatmulCase matmul = random_matmul(kF32, kF32, 2, 40, 5);
  Blob blob = pack(matmul, context());
  blob.back() ^= 1;  // In a column past the last.
  Operator op;
  EXPECT_INVALID(create_from(blob.data(), blob.size(), matmul, op), "payload");
  matmul.layer.flags = QUOIN_FLAG_SKIP_CHECKSUM | QUOIN_FLAG_PACKED_CHECKSUM;
  ASSERT_OK(create_from(blob.data(), blob.size(), matmul, op));
  expect_output(matmul, op, finish(matmul.layer, reference(matmul)));
}

// Short and long payloads take different paths, which meet at 512 and 4800 bytes.
TEST(packed_checksum, is_as_documented) {
  const quoin_context scalar = context_for("scalar");
  for (const size_t k : {1, 28, 32, 300, 304, 600, 604, 1500, 4001}) {
    const Blob blob = pack(random_matmul(kF32, kF32, 1, k, 3), &scalar);
    uint32_t crc = 0xFFFFFFFF;
    for (size_t bit = 8 * kHeaderBytes; bit < 8 * blob.size(); ++bit) {
      crc = (crc >> 1) ^ (((crc ^ (blob[bit / 8] >> bit % 8)) & 1) != 0 ? 0xEDB88320 : 0);
    }
    Blob expected = blob;
    forge_field(expected.data(), kVersionOffset, 2);
    forge_field(expected.data(), 44, 4);
    forge_field(expected.data(), 56, ~crc);
    EXPECT_TRUE(blob == expected) << "k " << k;
    forge_field(expected.data(), kVersionOffset, 3);
    EXPECT_UNSUPPORTED(verify(expected), "version 3");
  }
}

TEST(packed_checksum, conversion_adds_it_keeps_it_and_checks_it) {
  const MatmulCase matmul = random_matmul(kF32, kU4, 2, 100, 21);
  const quoin_context scalar = context_for("scalar");
  const Blob plain = without_checksum(pack(matmul, context()));
  EXPECT_UNSUPPORTED(verify(plain), "no checksum");
  quoin_matmul_desc desc = describe(plain);
  Blob foreign = pack(desc, &scalar);
  Blob native = pack(describe(foreign), context());
  EXPECT_OK(verify(native));
  Operator op;
  ASSERT_OK(create_from(native.data(), native.size(), matmul, op));
  expect_output(matmul, op, finish(matmul.layer, reference(matmul)));

  foreign.back() ^= 1;
  desc = describe(foreign);
  desc.flags = QUOIN_FLAG_SKIP_CHECKSUM;
  const Blob before = native;
  EXPECT_INVALID(quoin_matmul_pack(context(), &desc, native.data(), native.size(), error()),
                 "payload");
  EXPECT_TRUE(native == before);
}

}  // namespace
}  // namespace quoin_test
