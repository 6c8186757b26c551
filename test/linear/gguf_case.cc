#include "linear/gguf_case.h"

namespace quoin_test {
namespace {

double half(const uint8_t* bytes) {
  uint16_t bits = 0;
  std::memcpy(&bits, bytes, 2);
  return load(kF16, &bits, 0);
}

// Field `i` of a plane. Each `run` bytes hold `run` fields in their lowest bits, then the next...
int field(const uint8_t* plane, size_t bits, size_t run, size_t i) {
  const size_t per_run = run * 8 / bits;
  return plane[i / per_run * run + i % run] >> (i % per_run / run * bits) & ((1 << bits) - 1);
}

constexpr int kNonLinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                              1,    13,   25,  38,  53,  69,  89,  113};

GgufWeight q4_1(const uint8_t* b, size_t i) {
  return {half(b), field(b + 4, 4, 16, i), half(b + 2)};
}
GgufWeight q5_0(const uint8_t* b, size_t i) {
  return {half(b), field(b + 6, 4, 16, i) + 16 * field(b + 2, 1, 1, i) - 16, 0};
}
GgufWeight q5_1(const uint8_t* b, size_t i) {
  return {half(b), field(b + 8, 4, 16, i) + 16 * field(b + 4, 1, 1, i), half(b + 2)};
}
GgufWeight iq4_nl(const uint8_t* b, size_t i) {
  return {half(b), kNonLinear[field(b + 2, 4, 16, i)], 0};
}
GgufWeight mxfp4(const uint8_t* b, size_t i) {
  const int code = field(b + 1, 4, 16, i);
  const int exponent = code / 2 % 4;
  const int twice = exponent == 0 ? code % 2 : (2 + code % 2) << (exponent - 1);
  return {std::ldexp(1.0, b[0] - 128), code >= 8 ? -twice : twice, 0};
}
GgufWeight q2_k(const uint8_t* b, size_t i) {
  return {half(b + 80) * (b[i / 16] & 15), field(b + 16, 2, 32, i),
          -half(b + 82) * (b[i / 16] >> 4)};
}
GgufWeight q3_k(const uint8_t* b, size_t i) {
  const int scale = field(b + 96, 4, 8, i / 16) + 16 * field(b + 104, 2, 4, i / 16) - 32;
  return {half(b + 108) * scale, field(b + 32, 2, 32, i) + 4 * field(b, 1, 32, i) - 4, 0};
}
GgufWeight with_six_bit_scales(const uint8_t* b, size_t i, int value) {
  const auto six_bits = [&](size_t which) {
    const int byte = b[4 + 4 * which + i / 32 % 4];
    return i < 128 ? byte % 64 : byte / 64 * 16 + field(b + 12, 4, 4, i / 32 % 4 + 4 * which);
  };
  return {half(b) * six_bits(0), value, -half(b + 2) * six_bits(1)};
}
GgufWeight q4_k(const uint8_t* b, size_t i) {
  return with_six_bit_scales(b, i, field(b + 16, 4, 32, i));
}
GgufWeight q5_k(const uint8_t* b, size_t i) {
  return with_six_bit_scales(b, i, field(b + 48, 4, 32, i) + 16 * field(b + 16, 1, 32, i));
}
GgufWeight q6_k(const uint8_t* b, size_t i) {
  return {half(b + 208) * static_cast<int8_t>(b[192 + i / 16]),
          field(b, 4, 64, i) + 16 * field(b + 128, 2, 32, i) - 32, 0};
}
GgufWeight iq4_xs(const uint8_t* b, size_t i) {
  const int scale = field(b + 4, 4, 1, i / 32) + 16 * field(b + 2, 2, 1, i / 32) - 32;
  return {half(b) * scale, kNonLinear[field(b + 8, 4, 16, i)], 0};
}

}  // namespace

const std::vector<GgufFormat>& gguf_formats() {
  static const std::vector<GgufFormat> formats = {
      {"q4_1", QUOIN_TYPE_Q4_1, 32, 20, 0, 2, 15, q4_1},
      {"q5_0", QUOIN_TYPE_Q5_0, 32, 22, 0, 1, 16, q5_0},
      {"q5_1", QUOIN_TYPE_Q5_1, 32, 24, 0, 2, 31, q5_1},
      {"iq4_nl", QUOIN_TYPE_IQ4_NL, 32, 18, 0, 1, 127, iq4_nl},
      {"mxfp4", QUOIN_TYPE_MXFP4, 32, 17, 0, 0, 12, mxfp4},
      {"q2_k", QUOIN_TYPE_Q2_K, 256, 84, 80, 2, 3, q2_k},
      {"q3_k", QUOIN_TYPE_Q3_K, 256, 110, 108, 1, 4, q3_k},
      {"q4_k", QUOIN_TYPE_Q4_K, 256, 144, 0, 2, 15, q4_k},
      {"q5_k", QUOIN_TYPE_Q5_K, 256, 176, 0, 2, 31, q5_k},
      {"q6_k", QUOIN_TYPE_Q6_K, 256, 210, 208, 1, 32, q6_k},
      {"iq4_xs", QUOIN_TYPE_IQ4_XS, 256, 136, 0, 1, 127, iq4_xs}};
  return formats;
}

quoin_matmul_desc GgufCase::desc() const {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  desc.input_type = desc.output_type = kF32;
  desc.weight_type = format.type;
  desc.k = matmul.k;
  desc.n = matmul.n;
  desc.weights = blocks.data();
  return desc;
}

GgufCase random_gguf(const GgufFormat& format, size_t m, size_t k, size_t n) {
  k = (k + format.weights - 1) / format.weights * format.weights;
  GgufCase gguf = {format, random_matmul(rng().pick({kF32, kF32, kF16}), kQ40, m, k, 0), {}};
  MatmulCase& matmul = gguf.matmul;
  matmul.n = n;
  matmul.layer = random_layer(matmul.layer.input_type, kQ40, n);
  matmul.blob_type = format.type;
  for (double& x : matmul.input) x *= rng().one_in(200) ? 256 : 1;
  gguf.blocks.resize(n * gguf.row_bytes());
  for (uint8_t& byte : gguf.blocks) byte = static_cast<uint8_t>(rng().next() >> 32);
  for (size_t first = 0; first < gguf.blocks.size(); first += format.bytes) {
    uint16_t scales[2];
    for (const size_t i : {0, 1}) store(kF16, scales, i, rng().real(-1, 1) / 256);
    std::memcpy(&gguf.blocks[first + format.first_half], scales, 2 * format.halves);
    if (format.halves == 0) gguf.blocks[first] = static_cast<uint8_t>(rng().size(116, 128));
  }
  return gguf;
}

quoin_status create(const GgufCase& gguf, Operator& op) {
  const size_t stride = gguf.row_bytes() + gguf.matmul.weight_gap;
  const size_t rows = gguf.blocks.empty() ? 0 : gguf.matmul.n;
  const Buffer weights(rows == 0 ? 0 : rows * stride - gguf.matmul.weight_gap, rng().guard());
  for (size_t n = 0; n < rows; ++n) {
    std::memcpy(weights.data() + n * stride, &gguf.blocks[n * gguf.row_bytes()], gguf.row_bytes());
  }
  const LayerArrays arrays(gguf.matmul.layer);
  quoin_matmul_desc desc = gguf.desc();
  arrays.describe(desc);
  desc.weight_type = gguf.format.type;
  desc.weights = weights.data();
  desc.weight_row_stride = gguf.matmul.weight_gap != 0 ? stride : 0;
  return quoin_matmul_create(context(), &desc, op.out(), error());
}

Expected gguf_reference(const GgufCase& gguf) {
  const MatmulCase& matmul = gguf.matmul;
  const Values input = quantized_by_block(matmul.input, matmul.k);
  const Layer& layer = matmul.layer;
  Sums sums = zero_sums(layer, matmul.m * matmul.n, matmul.n, matmul.k / 8 + 7);
  for (size_t i = 0; i < matmul.n * matmul.k; ++i) {
    const GgufWeight w = gguf.weight(i);
    const double largest = gguf.format.largest * std::fabs(w.scale) + std::fabs(w.minimum);
    for (size_t row = 0; row < matmul.m; ++row) {
      const double x = input[row * matmul.k + i % matmul.k];
      sums.values[row * matmul.n + i / matmul.k] += x * (w.scale * w.value + w.minimum);
      sums.magnitudes[row * matmul.n + i / matmul.k] += std::fabs(x) * largest;
    }
  }
  return finish(layer, sums);
}

}  // namespace quoin_test
