#include "linear/matmul_case.h"

#include <optional>

#include "linear/matmul_formats.h"

namespace quoin_test {
namespace {

Dims with_matrix(Dims batch, size_t rows, size_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

size_t stride_or_default(size_t length, size_t gap) { return gap == 0 ? 0 : length + gap; }

// The matrix of `batch` that NumPy's broadcasting pairs with matrix `index` of `output_batch`.
size_t broadcast_index(const Dims& batch, const Dims& output_batch, size_t index) {
  size_t result = 0;
  size_t stride = 1;
  for (size_t axis = 1; axis <= batch.size(); ++axis) {
    const size_t output_length = output_batch[output_batch.size() - axis];
    const size_t length = batch[batch.size() - axis];
    result += index % output_length % length * stride;
    index /= output_length;
    stride *= length;
  }
  return result;
}

// A kernel may take the zero points off after its float sums, so the terms that it rounds are as
// large as the codes allow, however small the centred values are.
double magnitude_of_4_bit_sum(const MatmulCase& matmul, size_t channel) {
  double magnitude = 0;
  for (size_t block = 0; block < matmul.blocks(); ++block) {
    const size_t length = std::min(matmul.block_length(), matmul.k - block * matmul.block_length());
    magnitude += 255 * 15 * static_cast<double>(length) *
                 std::fabs(matmul.layer.scales[channel * matmul.blocks() + block]);
  }
  return magnitude;
}

}  // namespace

Dims MatmulCase::output_batch() const {
  Dims batch(std::max(input_batch.size(), weight_batch.size()), 1);
  for (const Dims& side : {input_batch, weight_batch}) {
    for (size_t axis = 0; axis < side.size(); ++axis) {
      if (side[axis] != 1) batch[batch.size() - side.size() + axis] = side[axis];
    }
  }
  return batch;
}

MatmulCase random_matmul(quoin_type input_type, quoin_type weight_type, size_t m, size_t k,
                         size_t n) {
  MatmulCase matmul;
  Layer& layer = matmul.layer = random_layer(input_type, weight_type, n);
  matmul.m = m;
  matmul.k = weight_type == kQ40 ? (k + 31) / 32 * 32 : k;
  matmul.n = n;
  if (weight_type != kQ40 && rng().one_in(2)) matmul.weight_layout = QUOIN_MATRIX_KN;
  if (input_type == kQp8) {
    const auto sr = rng().pick<uint32_t>({1, 1, 2, 3});
    matmul.qp8 = {rng().pick<uint32_t>({1, 1, 2, 4, 5, 16, 64}), sr << rng().size(0, 5), sr};
    if (rng().one_in(3)) quoin_qp8_fastest_geometry(context(), &matmul.qp8, nullptr);
  }
  if (is_4_bit(weight_type)) {
    // Rows of codes need no flag.
    if (input_type == kF32 || input_type == kF16 || rng().one_in(2)) layer.flags = kByRow;
    matmul.block_size = weight_type == kQ40 ? 32 : rng().pick<uint32_t>({0, 32, 32, 64, 96, 256});
    if (k == 0) matmul.block_size = 32;
    layer.scale_type = weight_type == kQ40 ? kF16 : rng().pick({kF32, kF16});
    layer.scales = rng().values(layer.scale_type, n * matmul.blocks());
    if (weight_type == kU4 && rng().one_in(2)) {
      layer.zero_points = rng().values(kU4, layer.scales.size());
    }
  }
  draw_input(matmul);
  draw_weights(matmul);
  return matmul;
}

void draw_input(MatmulCase& matmul) {
  const quoin_type type = matmul.layer.input_type;
  const quoin_type value_type = is_8_bit(type) || type == kF16 ? type : kF32;
  matmul.input = rng().values(value_type, matmul.input_rows() * matmul.k);
  if (!is_dynamic(matmul.layer)) return;
  // Each row has its own range, some of them on one side of zero.
  for (size_t row = 0; row < matmul.input_rows(); ++row) {
    const double shift = rng().real(-1.5, 1.5);
    const double scale = rng().one_in(30) ? 0 : rng().scale(-8, -3);
    for (size_t i = row * matmul.k; i < (row + 1) * matmul.k; ++i) {
      matmul.input[i] = round_to(value_type, (matmul.input[i] + shift) * scale);
    }
  }
}

void draw_weights(MatmulCase& matmul) {
  matmul.weights =
      rng().values(matmul.layer.weight_type, product(matmul.weight_batch) * matmul.n * matmul.k);
}

std::string to_string(const MatmulCase& matmul) {
  return format(
      "matmul %s x %s, m %zu, k %zu, n %zu, %s, block %u, qp8 %u/%u/%u, gaps %zu %zu %zu; %s",
      to_string(matmul.input_batch).c_str(), to_string(matmul.weight_batch).c_str(), matmul.m,
      matmul.k, matmul.n, matmul.weight_layout == QUOIN_MATRIX_KN ? "KN" : "NK", matmul.block_size,
      matmul.qp8.mr, matmul.qp8.kr, matmul.qp8.sr, matmul.input_gap, matmul.weight_gap,
      matmul.output_gap, to_string(matmul.layer).c_str());
}

Values dequantized_weights(const MatmulCase& matmul) {
  const Layer& layer = matmul.layer;
  const int32_t middle = (type_min(layer.weight_type) + type_max(layer.weight_type) + 1) / 2;
  Values weights = matmul.weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t block = i / matmul.k * matmul.blocks() + i % matmul.k / matmul.block_length();
    const double zero = for_channel(layer.zero_points, block, middle);
    weights[i] = (weights[i] - zero) * layer.scales[block];
  }
  return weights;
}

Sums reference(const MatmulCase& matmul) {
  const Layer& layer = matmul.layer;
  const bool blockwise = is_4_bit(layer.weight_type);
  const Dims batch = matmul.output_batch();
  const QuantizedRows rows = quantize(matmul);
  const Values weights = blockwise ? dequantized_weights(matmul) : matmul.weights;
  Sums sums = zero_sums(layer, product(batch) * matmul.m * matmul.n, matmul.n,
                        blockwise ? matmul.blocks() : matmul.k);
  for (size_t row = 0; row < product(batch) * matmul.m; ++row) {
    const size_t input_row =
        broadcast_index(matmul.input_batch, batch, row / matmul.m) * matmul.m + row % matmul.m;
    const size_t matrix = broadcast_index(matmul.weight_batch, batch, row / matmul.m);
    sums.input_scales.push_back(rows.parameters[input_row].scale);
    for (size_t channel = 0; channel < matmul.n; ++channel) {
      const size_t index = row * matmul.n + channel;
      accumulate(rows.codes.data() + input_row * matmul.k, rows.parameters[input_row].zero_point,
                 weights.data() + (matrix * matmul.n + channel) * matmul.k,
                 blockwise ? 0 : for_channel(layer.zero_points, channel, 0), matmul.k, index, sums);
      if (!blockwise) continue;
      sums.magnitudes[index] =
          row == 0 ? magnitude_of_4_bit_sum(matmul, channel) : sums.magnitudes[channel];
    }
  }
  return sums;
}

MatmulDesc::MatmulDesc(const MatmulCase& matmul)
    : stored_layer_(stored_layer(matmul)), arrays_(stored_layer_), weights_(weight_tensor(matmul)) {
  const size_t row_stride = stride_or_default(weight_row_length(matmul), matmul.weight_gap);
  arrays_.describe(desc);
  desc.weight_layout = matmul.weight_layout;
  desc.qp8 = matmul.qp8;
  if (matmul.weights_at_setup()) {
    const bool kn = matmul.weight_layout == QUOIN_MATRIX_KN;
    sizes.weight_shape = to_shape(
        with_matrix(matmul.weight_batch, kn ? matmul.k : matmul.n, kn ? matmul.n : matmul.k));
    sizes.weight_row_stride = row_stride;
    buffers.weights = weights_.data();
    buffers.bias = arrays_.bias();
    buffers.weight_quantization = arrays_.weight_quantization();
    return;
  }
  desc.k = matmul.k;
  desc.n = matmul.n;
  desc.weights = weights_.data();
  desc.weight_row_stride = row_stride;
  desc.weight_quantization.zero_point_count = matmul.layer.zero_points.size();
  desc.scale_type = stored_layer_.scale_type;
  if (!matmul.is_gguf()) desc.block_size = matmul.block_size;
  if (matmul.is_q8_0) desc.weight_type = kQ80;
}

quoin_status create(const MatmulCase& matmul, Operator& op) {
  const MatmulDesc described(matmul);
  const quoin_status checked = quoin_matmul_check(context(), &described.desc, nullptr);
  const quoin_status created = quoin_matmul_create(context(), &described.desc, op.out(), error());
  EXPECT_TRUE(checked == QUOIN_OK || checked == created) << "check and create disagree";
  return created;
}

quoin_status create_from(const void* blob, size_t size, const MatmulCase& matmul, Operator& op) {
  Layer layer = matmul.layer;
  layer.scales.clear();
  layer.zero_points.clear();
  // The fixtures of release 1.0.0 name no way to quantize, and `reference` does it by row.
  const bool is_4_bit_on_floats = is_4_bit(layer.weight_type) && layer.input_type == kF32;
  if (is_4_bit_on_floats && layer.flags == 0 && matmul.blob_type == kNone) layer.flags = kByRow;
  const LayerArrays arrays(layer);
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  arrays.describe(desc);
  desc.k = matmul.k;
  desc.n = matmul.n;
  desc.qp8 = matmul.qp8;
  if (matmul.is_q8_0) desc.weight_type = kQ80;
  if (matmul.blob_type != kNone) desc.weight_type = matmul.blob_type;
  desc.packed = blob;
  desc.packed_size = size;
  const quoin_status checked = quoin_matmul_check(context(), &desc, nullptr);
  const quoin_status created = quoin_matmul_create(context(), &desc, op.out(), error());
  EXPECT_TRUE(checked == QUOIN_OK || checked == created) << "check and create disagree";
  return created;
}

Blob pack(const quoin_matmul_desc& desc, const quoin_context* packing_context) {
  size_t size = 0;
  EXPECT_OK(quoin_matmul_packed_size(packing_context, &desc, &size, error()));
  const size_t offset = rng().one_in(2) ? 0 : rng().size(1, 63);
  const Buffer buffer(offset + size, offset == 0 ? rng().guard() : Guard::kBefore);
  // Rubbish shows up any byte that is left unwritten, when two blobs are compared.
  std::memset(buffer.data() + offset, rng().integer(0, 255), size);
  EXPECT_OK(quoin_matmul_pack(packing_context, &desc, buffer.data() + offset, size, error()));
  EXPECT_TRUE(buffer.untouched(0, offset));
  return {buffer.data() + offset, buffer.data() + offset + size};
}

Blob pack(const MatmulCase& matmul, const quoin_context* packing_context) {
  return pack(MatmulDesc(matmul).desc, packing_context);
}

void compute(const MatmulCase& matmul, quoin_operator* op, size_t threads, Values& result) {
  const Layer& layer = matmul.layer;
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
  std::optional<MatmulDesc> late;
  if (matmul.weights_at_setup()) {
    sizes = late.emplace(matmul).sizes;
    buffers = late->buffers;
  }
  sizes.input_shape = to_shape(with_matrix(matmul.input_batch, matmul.m, matmul.k));
  sizes.max_threads = threads;
  sizes.input_row_stride = stride_or_default(matmul.k, matmul.input_gap);
  sizes.output_row_stride = stride_or_default(matmul.n, matmul.output_gap);
  quoin_plan plan;
  ASSERT_OK(quoin_matmul_reshape(op, &sizes, &plan, error()));
  ASSERT_EQ(to_dims(plan.output_shape), with_matrix(matmul.output_batch(), matmul.m, matmul.n));

  QuantizedRows rows = quantize(matmul);
  const Tensor input = input_tensor(matmul, rows);
  const Buffer row_parameters(rows.parameters, rng().guard());
  const size_t output_rows = product(matmul.output_batch()) * matmul.m;
  const Tensor output(layer.output_type, row_offsets(output_rows, matmul.n, matmul.output_gap),
                      rng().guard());
  const Workspace workspace(plan, rng());
  buffers.input = input.data();
  buffers.output = output.data();
  workspace.lend_to(buffers);
  if (layer.input_type == kQd8 || layer.input_type == kQdu8) {
    buffers.row_quantization = row_parameters.as<quoin_quantization>();
  }
  if ((layer.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0) {
    buffers.input_quantization = layer.input_quantization;
  }
  ASSERT_OK(quoin_matmul_setup(op, &buffers, error()));
  ASSERT_OK(run(op, threads, error()));
  result = output.get();
}

void expect_output(const MatmulCase& matmul, quoin_operator* op, const Expected& expected) {
  SCOPED_TRACE(to_string(matmul) + "; " + quoin_operator_kernels(op));
  expect_on_all_threads(
      expected, [&](size_t threads, Values& result) { compute(matmul, op, threads, result); });
}

void expect_output(const MatmulCase& matmul, const Expected& expected) {
  Operator op;
  ASSERT_OK(create(matmul, op)) << to_string(matmul);
  expect_output(matmul, op, expected);
}

void expect_reference(const MatmulCase& matmul) {
  expect_output(matmul, finish(matmul.layer, reference(matmul)));
}

}  // namespace quoin_test
