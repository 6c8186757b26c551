// GGUF's blocks, other than Q4_0 and Q8_0.
#include "linear/gguf_case.h"
#include "support/blob_header.h"

namespace quoin_test {
namespace {

const GgufFormat& format_of(quoin_type type) { return gguf_formats()[type - QUOIN_TYPE_Q4_1]; }

void expect_gguf(const GgufCase& gguf) {
  SCOPED_TRACE(gguf.format.name);
  Operator op;
  ASSERT_OK(create(gguf, op));
  expect_output(gguf.matmul, op, gguf_reference(gguf));
}

LEVEL_TEST(gguf, random) {
  for (const GgufFormat& format : gguf_formats()) {
    for (int i = 0; i < draws(5) && !failed(); ++i) {
      GgufCase gguf = random_gguf(format, rng().log_size(1, small_run() ? 9 : 20),
                                  rng().size(1, small_run() ? 300 : 700), rng().log_size(1, 70));
      MatmulCase& matmul = gguf.matmul;
      for (size_t* gap : {&matmul.input_gap, &matmul.weight_gap, &matmul.output_gap}) {
        *gap = rng().one_in(3) ? rng().size(1, 9) : 0;
      }
      if (rng().one_in(4)) matmul.layer.output_min = 0;
      if (rng().one_in(4)) matmul.layer.flags = kByBlock;
      expect_gguf(gguf);
    }
  }
}

LEVEL_TEST(gguf, empty) {
  for (const Dims& mkn : {Dims{0, 32, 3}, Dims{15, 0, 19}, Dims{2, 32, 0}}) {
    expect_gguf(random_gguf(gguf_formats()[rng().size(0, 10)], mkn[0], mkn[1], mkn[2]));
  }
}

// More rows than one band holds, and more weights than one thread should stream.
LEVEL_TEST(gguf, large) {
  SKIP_IF_SMALL();
  const size_t calls_before = parallel_calls();
  expect_gguf(random_gguf(format_of(QUOIN_TYPE_Q5_0), rng().size(300, 330), 544, 20));
  expect_gguf(random_gguf(format_of(QUOIN_TYPE_Q6_K), 1, 1024, rng().size(1000, 1100)));
  EXPECT_GT(parallel_calls(), calls_before);
}

LEVEL_TEST(gguf, batch_invariance) {
  for (const GgufFormat& format : gguf_formats()) {
    GgufCase gguf = random_gguf(format, 9, small_run() ? 64 : 300, small_run() ? 17 : 35);
    MatmulCase& matmul = gguf.matmul;
    Operator op;
    ASSERT_OK(create(gguf, op));
    Values together;
    compute(matmul, op, 2, together);
    for (const size_t m : {2, 1}) {
      matmul.input.resize(m * matmul.k);
      matmul.m = m;
      together.resize(m * matmul.n);
      Values first;
      compute(matmul, op, 1, first);
      EXPECT_TRUE(same(first, together)) << format.name << ", " << m << " rows";
    }
  }
}

// Blocks of one byte, against the largest inputs, show that no sum of 16 bits ends out of range.
LEVEL_TEST(gguf, extreme_codes) {
  for (const GgufFormat& format : gguf_formats()) {
    GgufCase gguf = random_gguf(format, 3, 1, small_run() ? 2 : 16);
    gguf.matmul.layer.output_type = kF32;
    const size_t head = std::max<size_t>(2 * format.halves, 1);
    for (size_t i = 0; i < gguf.blocks.size(); ++i) {
      const size_t byte = i % format.bytes;
      if (byte >= format.first_half && byte < format.first_half + head) continue;
      const size_t column = i / format.bytes;
      const bool is_q6_scale = format.type == QUOIN_TYPE_Q6_K && byte >= 192;
      gguf.blocks[i] = is_q6_scale ? 0x80 : static_cast<uint8_t>(column * 15 % 16 * 0x11);
    }
    gguf.matmul.input = repeated({127, -127, 127}, gguf.matmul.k);
    expect_gguf(gguf);
  }
}

LEVEL_TEST(gguf, mxfp4_has_every_exponent) {
  GgufCase gguf = random_gguf(format_of(QUOIN_TYPE_MXFP4), 3, 32, 240);
  Layer& layer = gguf.matmul.layer = {};
  layer.input_type = layer.output_type = kF32;
  layer.weight_type = kQ40;
  for (size_t n = 0; n < gguf.matmul.n; ++n) {
    gguf.blocks[17 * n] = static_cast<uint8_t>(n < 2 && flushes_subnormals() ? 2 : n);
  }
  gguf.matmul.input = cycled({127, -3, 64}, gguf.matmul.input.size());
  expect_gguf(gguf);
}

LEVEL_TEST(gguf, nan_or_inf_spoils_only_its_row) {
  for (const quoin_type type : {QUOIN_TYPE_Q4_1, QUOIN_TYPE_Q6_K}) {
    GgufCase gguf = random_gguf(format_of(type), 5, 64, 19);
    Values& input = gguf.matmul.input;
    input[rng().size(0, input.size() - 1)] = rng().pick<double>({NAN, INFINITY});
    expect_gguf(gguf);
  }
}

Blob unpack(const Blob& blob, size_t size) {
  const Buffer rows(size, rng().guard());
  EXPECT_OK(quoin_matmul_unpack(blob.data(), blob.size(), rows.data(), size, error()));
  return rows.to_vector<uint8_t>();
}

LEVEL_TEST(gguf, packs_alike_on_all_levels_and_unpacks) {
  const quoin_context scalar = context_for("scalar");
  for (const GgufFormat& format : gguf_formats()) {
    SCOPED_TRACE(format.name);
    const GgufCase gguf = random_gguf(format, 2, rng().size(1, 300), rng().size(1, 40));
    const Blob blob = pack(gguf.desc(), context());
    EXPECT_TRUE(blob == pack(gguf.desc(), &scalar));
    EXPECT_TRUE(unpack(blob, gguf.blocks.size()) == gguf.blocks);
    const size_t offset = rng().size(0, 1);
    const Buffer moved(blob.size() + offset, Guard::kAfter);
    std::memcpy(moved.data() + offset, blob.data(), blob.size());
    const Buffer shifted(blob.size() + offset, Guard::kBefore);
    std::memcpy(shifted.data() + offset, blob.data(), blob.size());
    Operator op;
    ASSERT_OK(
        create_from((offset == 0 ? moved : shifted).data() + offset, blob.size(), gguf.matmul, op));
    EXPECT_EQ(quoin_matmul_weight_source(op),
              offset == 0 ? QUOIN_SOURCE_IN_PLACE : QUOIN_SOURCE_REPACKED);
    expect_output(gguf.matmul, op, gguf_reference(gguf));
  }
  for (const quoin_type type : {kQ40, kQ80}) {
    const MatmulCase matmul = random_blockwise(0, type, 1, 96, 21);
    const MatmulDesc described(matmul);
    const auto* rows = static_cast<const uint8_t*>(described.desc.weights);
    const Blob given(rows, rows + size_t{21} * 3 * (type == kQ40 ? 18 : 34));
    EXPECT_TRUE(unpack(pack(matmul, context()), given.size()) == given);
  }
}

TEST(gguf, packed_weights_are_hardly_larger) {
  for (const GgufFormat& format : gguf_formats()) {
    const GgufCase gguf = random_gguf(format, 1, 256, 32);
    EXPECT_LE(pack(gguf.desc(), context()).size(), gguf.blocks.size() * 21 / 20) << format.name;
  }
}

TEST(gguf, refusals) {
  const GgufCase gguf = random_gguf(format_of(QUOIN_TYPE_Q4_K), 1, 512, 4);
  const auto check = [&](const std::function<void(quoin_matmul_desc&)>& change) {
    quoin_matmul_desc desc = gguf.desc();
    change(desc);
    return quoin_matmul_check(nullptr, &desc, error());
  };
  EXPECT_OK(check([](auto& /*desc*/) {}));
  EXPECT_INVALID(check([](auto& desc) { desc.k = 288; }), "multiple of 256");
  EXPECT_INVALID(check([](auto& desc) { desc.weight_row_stride = 287; }), "weight_row_stride");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.weight_layout = QUOIN_MATRIX_KN; }), "layout");
  EXPECT_UNSUPPORTED(check([](auto& desc) { desc.input_type = kQd8; }), "input_type");
  for (const uint32_t flags : {kByRow, kInFloats, uint32_t{QUOIN_FLAG_WEIGHTS_AT_SETUP}}) {
    EXPECT_UNSUPPORTED(check([&](auto& desc) { desc.flags = flags; }), "flags");
  }

  Blob blob = pack(gguf.desc(), context());
  Blob rows = gguf.blocks;
  const auto unpack_into = [&](size_t size) {
    return quoin_matmul_unpack(blob.data(), blob.size(), rows.data(), size, error());
  };
  EXPECT_INVALID(unpack_into(rows.size() - 1), "size");
  blob.back() ^= 1;
  EXPECT_INVALID(unpack_into(rows.size()), "payload");
  forge_field(blob.data(), 24, 8);
  EXPECT_INVALID(unpack_into(rows.size()), "header");
  blob = pack(random_matmul(kF32, kU4, 1, 32, 2), context());
  EXPECT_UNSUPPORTED(unpack_into(rows.size()), "U4");
  EXPECT_TRUE(rows == gguf.blocks);
}

TEST(gguf, a_scale_is_not_finite) {
  for (const GgufFormat& format : gguf_formats()) {
    for (size_t i = 0; i < format.halves; ++i) {
      GgufCase gguf = random_gguf(format, 1, 2 * format.weights, 4);
      gguf.blocks[5 * format.bytes + format.first_half + 2 * i + 1] |= 0x7C;
      Operator op;
      EXPECT_INVALID(create(gguf, op), "channel 2, block 1") << format.name;
    }
  }
}

}  // namespace
}  // namespace quoin_test
