// Packed matmul weights: moved between levels, shared, misaligned and damaged.
#include "linear/matmul_case.h"
#include "support/blob_header.h"

namespace quoin_test {
namespace {

MatmulCase draw_case(quoin_type weight_type) {
  quoin_type input_type = rng().pick({kQd8, kQdu8, kQp8, kF32, kF16});
  if (is_8_bit(weight_type) && rng().one_in(2)) input_type = rng().pick({kS8, kU8});
  if (weight_type == kF32) input_type = kF32;
  const Dims mkn = {rng().log_size(1, 12), rng().log_size(1, 300), rng().log_size(1, 150)};
  MatmulCase matmul = random_matmul(input_type, weight_type, mkn[0], mkn[1], mkn[2]);
  draw_output_range(matmul.layer, reference(matmul));
  return matmul;
}

quoin_matmul_desc describe(const Buffer& blob) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  EXPECT_OK(quoin_matmul_describe_packed(blob.data(), blob.size(), &desc, error()));
  return desc;
}

// A blob that was not used in place is unmapped before the run.
void expect_product(const MatmulCase& matmul, const Blob& bytes, size_t offset,
                    quoin_weight_source source) {
  Blob shifted(offset);
  shifted.insert(shifted.end(), bytes.begin(), bytes.end());
  const bool stays_aligned = offset == 0 && bytes.size() % QUOIN_PACKED_ALIGNMENT == 0;
  auto blob = std::make_unique<Buffer>(shifted, stays_aligned ? rng().guard() : Guard::kBefore);
  blob->make_read_only();
  Operator op;
  ASSERT_OK(create_from(blob->data() + offset, bytes.size(), matmul, op)) << to_string(matmul);
  ASSERT_EQ(quoin_matmul_weight_source(op), source) << to_string(matmul);
  if (source == QUOIN_SOURCE_REPACKED) blob.reset();
  Operator clone;
  ASSERT_OK(quoin_clone(op, clone.out(), error()));
  op.reset();
  EXPECT_EQ(quoin_matmul_weight_source(clone), source);
  expect_output(matmul, clone, finish(matmul.layer, reference(matmul)));
}

void from_each_level(quoin_type weight_type) {
  for (const char* origin : supported_levels()) {
    for (int i = 0; i < draws(3) && !failed(); ++i) {
      const MatmulCase matmul = draw_case(weight_type);
      SCOPED_TRACE(format("packed under %s: ", origin) + to_string(matmul));
      const quoin_context origin_context = context_for(origin);
      const Blob foreign = pack(matmul, &origin_context);
      const Blob native = pack(matmul, context());
      expect_product(matmul, foreign, 0,
                     foreign == native ? QUOIN_SOURCE_IN_PLACE : QUOIN_SOURCE_REPACKED);

      const Buffer source(foreign, rng().guard());
      const quoin_matmul_desc desc = describe(source);
      EXPECT_EQ((Dims{desc.weight_type, desc.k, desc.n, desc.packed_size}),
                (Dims{weight_type, matmul.k, matmul.n, foreign.size()}));
      EXPECT_TRUE(pack(desc, context()) == native) << "converting a blob is not lossless";
    }
  }
}

void in_place_only_if_aligned(quoin_type weight_type) {
  const MatmulCase matmul = draw_case(weight_type);
  const Blob blob = pack(matmul, context());
  EXPECT_TRUE(blob == pack(matmul, context())) << "packing leaves bytes unwritten";
  expect_product(matmul, blob, 0, QUOIN_SOURCE_IN_PLACE);
  for (const size_t offset : {1, 32}) expect_product(matmul, blob, offset, QUOIN_SOURCE_REPACKED);
  Operator op;
  ASSERT_OK(create(matmul, op));
  EXPECT_EQ(quoin_matmul_weight_source(op), QUOIN_SOURCE_PACKED);
}

// A blob holds no bias and nothing about the activations, so one serves unlike operators.
void shared_by_unlike_operators(quoin_type weight_type) {
  const MatmulCase first = draw_case(weight_type);
  const Blob blob = pack(first, context());
  for (int i = 0; i < draws(6) && !failed(); ++i) {
    MatmulCase other = first;
    other.layer = random_layer(draw_case(weight_type).layer.input_type, weight_type, first.n);
    if (is_4_bit(weight_type)) other.layer.flags = kByRow;
    other.layer.scales = first.layer.scales;
    other.layer.zero_points = first.layer.zero_points;
    draw_input(other);
    draw_output_range(other.layer, reference(other));
    expect_product(other, blob, 0, QUOIN_SOURCE_IN_PLACE);
  }
}

void expect_rejected(const MatmulCase& matmul, const Blob& bytes) {
  const Buffer blob(bytes, Guard::kAfter);
  Operator op;
  const quoin_status status = create_from(blob.data(), blob.size(), matmul, op);
  EXPECT_TRUE(status == QUOIN_INVALID_ARGUMENT || status == QUOIN_UNSUPPORTED) << status;
  EXPECT_REFUSED(status, status, "packed");
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  EXPECT_EQ(quoin_matmul_describe_packed(blob.data(), blob.size(), &desc, nullptr), status);
  EXPECT_EQ(desc.packed, nullptr);
}

void damaged(quoin_type weight_type) {
  const MatmulCase matmul = random_matmul(kF32, weight_type, 1, 40, 5);
  const Blob blob = pack(matmul, context());
  for (const size_t size :
       {blob.size() - 1, kHeaderBytes, kHeaderBytes - 1, size_t{3}, size_t{0}}) {
    SCOPED_TRACE(format("cut to %zu bytes", size));
    expect_rejected(matmul, {blob.data(), blob.data() + size});
  }
  for (size_t byte = 0; byte < kHeaderBytes && !failed(); ++byte) {
    SCOPED_TRACE(format("byte %zu changed", byte));
    Blob changed = blob;
    changed[byte] ^= 1 << rng().size(0, 7);
    expect_rejected(matmul, changed);
  }
}

// With a good checksum, a wrong field is refused, or else describes weights inside the blob.
void forged(quoin_type weight_type) {
  MatmulCase matmul = random_matmul(kF32, weight_type, 2, 40, 5);
  matmul.layer.flags |= QUOIN_FLAG_SKIP_CHECKSUM;
  const Blob good = pack(matmul, context());
  Operator op;
  Blob newer = good;
  forge_field(newer.data(), kVersionOffset, 2);
  ASSERT_TRUE(newer == good) << "the version or the checksum is not as documented";
  forge_field(newer.data(), kVersionOffset, 3);
  EXPECT_UNSUPPORTED(create_from(newer.data(), newer.size(), matmul, op), "version");

  for (size_t offset = 0; offset < kChecksumOffset && !failed(); offset += 4) {
    for (const uint32_t value : {0U, 1U, 2U, 3U, 8U, 64U, 128U, 1U << 24, 0xFFFFFFFFU}) {
      if (small_run() && !rng().one_in(6)) continue;
      SCOPED_TRACE(format("the field at %zu is %u", offset, value));
      const Buffer blob(good, Guard::kAfter);
      forge_field(blob.data(), offset, value);
      const quoin_status status = create_from(blob.data(), blob.size(), matmul, op);
      Values result;
      if (status == QUOIN_OK) {
        compute(matmul, op, 1, result);
      } else {
        EXPECT_REFUSED(status, status, "packed");
      }
    }
  }
}

bool add_tests() {
  for (const quoin_type type : {kF32, kS8, kU8, kU4, kS4, kQ40}) {
    const auto add = [=](const char* name, void (*body)(quoin_type)) {
      add_level_test("matmul", format("packed_%s_%s", type_name(type), name), __FILE__, __LINE__,
                     [=] { body(type); });
    };
    add("from_each_level", from_each_level);
    add("in_place_only_if_aligned", in_place_only_if_aligned);
    add("shared_by_unlike_operators", shared_by_unlike_operators);
    add("damaged", damaged);
    add("forged", forged);
  }
  return true;
}

[[maybe_unused]] const bool added = add_tests();

}  // namespace
}  // namespace quoin_test
