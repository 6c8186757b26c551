#include "linear/matmul_formats.h"

namespace quoin_test {
namespace {

// KleidiAI leaves the slots of missing rows unwritten, so here they hold rubbish.
Values qp8_bytes(const MatmulCase& matmul, const QuantizedRows& rows) {
  const size_t mr = matmul.qp8.mr;
  const size_t run = matmul.qp8.kr / matmul.qp8.sr;
  const size_t padded = (matmul.k + 31) / 32 * 32;
  const size_t block_bytes = mr * (padded + 8);
  std::vector<int8_t> bytes((rows.parameters.size() + mr - 1) / mr * block_bytes, -1);
  for (size_t row = 0; row < rows.parameters.size(); ++row) {
    int8_t* block = &bytes[row / mr * block_bytes];
    for (size_t i = 0; i < padded; ++i) {
      block[(i / run * mr + row % mr) * run + i % run] =
          static_cast<int8_t>(rows.codes[row * matmul.k + std::min(i, matmul.k - 1)]);
    }
    const int32_t offset = -rows.parameters[row].zero_point;
    std::memcpy(block + mr * padded + 4 * (row % mr), &offset, 4);
    std::memcpy(block + mr * (padded + 4) + 4 * (row % mr), &rows.parameters[row].scale, 4);
  }
  return {bytes.begin(), bytes.end()};
}

// Rows of `row_bytes`, low nibble first. Spare nibbles hold rubbish.
Values nibble_rows(const Values& values, size_t rows, size_t length, size_t row_bytes) {
  Values bytes(rows * row_bytes);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < 2 * row_bytes; ++i) {
      const int nibble = i < length ? static_cast<int>(values[row * length + i]) & 15 : 11;
      bytes[row * row_bytes + i / 2] += nibble << (i % 2 * 4);
    }
  }
  return bytes;
}

Values gguf_blocks(const MatmulCase& matmul) {
  Values bytes;
  for (size_t block = 0; block < matmul.layer.scales.size(); ++block) {
    uint16_t scale = 0;
    store(kF16, &scale, 0, matmul.layer.scales[block]);
    bytes.push_back(scale & 255);
    bytes.push_back(scale >> 8);
    const double* w = &matmul.weights[block * 32];
    for (size_t i = 0; i < (matmul.is_q8_0 ? 32U : 16U); ++i) {
      bytes.push_back(matmul.is_q8_0 ? static_cast<int>(w[i]) & 255 : w[i] + 16 * w[i + 16]);
    }
  }
  return bytes;
}

}  // namespace

bool is_dynamic(const Layer& layer) {
  return !is_8_bit(layer.input_type) && layer.weight_type != kF32 && layer.weight_type != kF16;
}

Offsets row_offsets(size_t rows, size_t length, size_t gap) {
  return strided({rows, length}, {length + gap, 1});
}

QuantizedRows quantize(const MatmulCase& matmul) {
  QuantizedRows rows = {matmul.input, {matmul.input_rows(), matmul.layer.input_quantization}};
  if (!is_dynamic(matmul.layer)) return rows;
  for (size_t row = 0; row < rows.parameters.size(); ++row) {
    double* x = rows.codes.data() + row * matmul.k;
    if (!std::all_of(x, x + matmul.k, [](double value) { return std::isfinite(value); })) {
      std::fill_n(x, matmul.k, 0);
      rows.parameters[row] = {0, NAN};
      continue;
    }
    float low = 0;
    float high = 0;
    for (size_t i = 0; i < matmul.k; ++i) {
      low = std::min(low, static_cast<float>(x[i]));
      high = std::max(high, static_cast<float>(x[i]));
    }
    const float multiplier = low == high ? 1 : 255 / (high - low);
    const float a = low * multiplier;
    const float b = high * multiplier;
    const float ideal = (-128 + a) + (127 + b) > 0 ? -128 - a : 127 - b;
    const float zero_point = std::nearbyint(std::clamp(ideal, -128.0F, 127.0F));
    for (size_t i = 0; i < matmul.k; ++i) {
      const float code = std::nearbyint(static_cast<float>(x[i]) * multiplier) + zero_point;
      x[i] = std::clamp(code, -128.0F, 127.0F);
    }
    rows.parameters[row] = {static_cast<int32_t>(zero_point), 1 / multiplier};
  }
  return rows;
}

Tensor input_tensor(const MatmulCase& matmul, QuantizedRows& rows) {
  const quoin_type type = matmul.layer.input_type;
  if (type == kQp8) return {kS8, rng().guard(), qp8_bytes(matmul, rows)};
  if (type == kQdu8) {
    for (double& code : rows.codes) code += 128;
    for (quoin_quantization& row : rows.parameters) row.zero_point += 128;
  }
  return {type, row_offsets(matmul.input_rows(), matmul.k, matmul.input_gap), rng().guard(),
          type == kF32 || type == kF16 ? matmul.input : rows.codes};
}

size_t weight_row_length(const MatmulCase& matmul) {
  const bool kn = matmul.weight_layout == QUOIN_MATRIX_KN;
  if (matmul.is_gguf()) return matmul.blocks() * (matmul.is_q8_0 ? 34 : 18);
  const size_t length = kn ? matmul.n : matmul.blocks() * matmul.block_length();
  return is_4_bit(matmul.layer.weight_type) ? (length + 1) / 2 : length;
}

Tensor weight_tensor(const MatmulCase& matmul) {
  const quoin_type type = matmul.layer.weight_type;
  const bool kn = matmul.weight_layout == QUOIN_MATRIX_KN;
  const size_t matrices = product(matmul.weight_batch);
  Values values;
  for (const size_t i : strided({matrices, kn ? matmul.k : 1, matmul.n, kn ? 1 : matmul.k},
                                {matmul.n * matmul.k, 1, matmul.k, 1})) {
    values.push_back(matmul.weights[i]);
  }
  const size_t rows = matrices * (kn ? matmul.k : matmul.n);
  const size_t length = weight_row_length(matmul);
  if (matmul.is_gguf())
    return {kU8, row_offsets(rows, length, matmul.weight_gap), rng().guard(), gguf_blocks(matmul)};
  if (is_8_bit(type) && !kn) {  // What pads a row to whole blocks is not there to be read.
    return {type, row_offsets(rows, matmul.k, length - matmul.k + matmul.weight_gap), rng().guard(),
            values};
  }
  if (type == kU4 || type == kS4) {
    values = nibble_rows(values, rows, kn ? matmul.n : matmul.k, length);
  }
  return {type, row_offsets(rows, length, matmul.weight_gap), rng().guard(), values};
}

Layer stored_layer(const MatmulCase& matmul) {
  Layer layer = matmul.layer;
  if (matmul.is_gguf()) {
    layer.scales.clear();
    layer.scale_type = kF32;
  }
  if (layer.weight_type == kU4 && !layer.zero_points.empty()) {
    layer.zero_points =
        nibble_rows(layer.zero_points, matmul.n, matmul.blocks(), (matmul.blocks() + 1) / 2);
  }
  return layer;
}

}  // namespace quoin_test
