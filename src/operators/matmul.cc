// The matmul operator.
#include <quoin/matmul.h>

#include <algorithm>

#include "core/operator.h"
#include "driver/byte_pairs.h"
#include "driver/qp8.h"
#include "operators/matmul_sizes.h"
#include "operators/matmul_weights.h"
#include "operators/post_ops.h"

namespace quoin {
namespace {

struct MatmulOperator : quoin_operator, MatmulJob {
  quoin_weight_source weight_source;
  ColumnSources sources;
  bool quantization_at_setup;
  quoin_quantization input_quantization;

  MatmulShapes shapes;
  bool empty;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const MatmulOperator&>(base);
  const MatmulJob* job = &op;
  if (!op.empty) run_matmuls(&job, 1, op.workspace, threads);
}

constexpr OperatorType kMatmul = {"matmul", run};

// Matmuls that stage their input once. They pass through quoin_run as if they were one operator.
struct Group : quoin_operator {
  static constexpr size_t kMostJobs = 8;
  const MatmulJob* jobs[kMostJobs];
  size_t count;
};

void run_group(const quoin_operator& base, const Threads& threads) {
  const auto& group = static_cast<const Group&>(base);
  if (group.count != 0) run_matmuls(group.jobs, group.count, group.workspace, threads);
}

constexpr OperatorType kGroup = {"matmul", run_group};

quoin_status run_together(quoin_operator* const* ops, size_t count, const quoin_executor* executor,
                          quoin_error* error) {
  QUOIN_REQUIRE(ops != nullptr || count == 0, error, "ops is NULL");
  for (size_t i = 0; i < count; ++i) {
    QUOIN_REQUIRE(ops[i] != nullptr && ops[i]->type == &kMatmul, error, "ops[%zu] is not a matmul",
                  i);
    if (ops[i]->stage == Stage::kReady) continue;
    return QUOIN_FAIL(QUOIN_INVALID_STATE, error,
                      "ops[%zu] needs a successful reshape and setup first", i);
  }
  for (size_t next = 0; next < count;) {
    Group group = {*ops[next], {}, 0};
    for (; next < count && group.count < Group::kMostJobs; ++next) {
      const auto& op = static_cast<const MatmulOperator&>(*ops[next]);
      if (op.empty) continue;
      if (group.count != 0 && !can_follow(*group.jobs[0], op)) break;
      if (group.count == 0) static_cast<quoin_operator&>(group) = op;
      group.jobs[group.count++] = &op;
    }
    group.type = &kGroup;
    QUOIN_TRY(quoin_run(&group, executor, error));
  }
  return QUOIN_OK;
}

constexpr uint32_t kBlockwiseFlags = QUOIN_FLAG_QUANTIZE_BY_BLOCK | QUOIN_FLAG_FLOAT_ACTIVATIONS;

quoin_status choose_activations(const quoin_matmul_desc& desc, const WeightFormat& weights,
                                Activations& activations, quoin_error* error) {
  const quoin_type input = desc.input_type;
  if (weights.family == Family::kFloat) {
    activations = Activations::kFloat;
    return check_type(input, {QUOIN_TYPE_F32}, "input_type", error);
  }
  if (weights.family == Family::kInteger && is_8_bit(input)) {
    activations = Activations::kByTensor;
    return QUOIN_OK;
  }
  const uint32_t asked = desc.flags & (kBlockwiseFlags | QUOIN_FLAG_QUANTIZE_BY_ROW);
  QUOIN_REQUIRE((asked & (asked - 1)) == 0 || !weights.has_blocks(), error,
                "flags has both of two ways to treat the input: by block, by row or in floats");
  const bool is_real = input == QUOIN_TYPE_F32 || input == QUOIN_TYPE_F16;
  const bool by_row = asked == QUOIN_FLAG_QUANTIZE_BY_ROW || (asked == 0 && !is_real);
  if (weights.has_blocks() && (!by_row || !weights.has_nibbles())) {
    activations =
        asked == QUOIN_FLAG_FLOAT_ACTIVATIONS ? Activations::kFloat : Activations::kByBlock;
    return check_type(input, {QUOIN_TYPE_F32, QUOIN_TYPE_F16}, "input_type", error);
  }
  activations = Activations::kByRow;
  return check_type(
      input, {QUOIN_TYPE_F32, QUOIN_TYPE_F16, QUOIN_TYPE_QD8, QUOIN_TYPE_QDU8, QUOIN_TYPE_QP8},
      "input_type", error);
}

quoin_status check_types(const quoin_matmul_desc& desc, const WeightFormat& weights, Matmul& matmul,
                         quoin_error* error) {
  QUOIN_TRY(choose_activations(desc, weights, matmul.activations, error));
  const Family family = weights.family;
  const bool by_tensor = matmul.activations == Activations::kByTensor;
  uint32_t flags = QUOIN_FLAG_PACKED_CHECKSUM | QUOIN_FLAG_SKIP_CHECKSUM;
  if (matmul.activations == Activations::kByRow) flags |= QUOIN_FLAG_QUANTIZE_BY_ROW;
  if (family == Family::kFloat) flags |= QUOIN_FLAG_F32_AS_BF16;
  if (family == Family::kBlockwise) flags |= kBlockwiseFlags;
  if (family == Family::kGguf) flags |= QUOIN_FLAG_QUANTIZE_BY_BLOCK;
  if (family == Family::kInteger || weights.type == QUOIN_TYPE_F32)
    flags |= QUOIN_FLAG_WEIGHTS_AT_SETUP;
  if (by_tensor) flags |= QUOIN_FLAG_QUANTIZATION_AT_SETUP;
  QUOIN_TRY(check_flags(desc.flags, flags, error));
  QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
  if (desc.input_type == QUOIN_TYPE_QP8) QUOIN_TRY(check_qp8_geometry(desc.qp8, error));
  const quoin_type quantized_sums = by_tensor ? QUOIN_TYPE_S32 : QUOIN_TYPE_QD8;
  return check_output_stage(output_stage(desc),
                            family == Family::kFloat ? quoin_type{QUOIN_TYPE_F32} : quantized_sums,
                            error);
}

// Checks the bias, and whatever depends on it or on the scales.
quoin_status summarize(const WeightSource& source, const void* bias, Data data, Matmul& matmul,
                       quoin_error* error) {
  const Matrix& matrix = source.matrix;
  QUOIN_TRY(check_bias(bias, matmul.output_stage.bias_type, matrix.n, data, error));
  if (matrix.family() != Family::kInteger) return QUOIN_OK;
  const ColumnValues scales = source.packed != nullptr
                                  ? ColumnValues{source.data + source.packed->scales_offset, 4}
                                  : source.scales;
  const size_t shared = scales.data != nullptr ? 1 : 0;
  return summarize_channels(matmul.output_stage, scales.data,
                            scales.column_stride != 0 ? matrix.n : shared, bias, matrix.n, matrix.k,
                            matmul.summary, error);
}

bool any_zero_point(const WeightSource& source) {
  if (source.matrix.family() != Family::kInteger) return false;
  const bool shared = source.packed == nullptr && source.zero_points.column_stride == 0;
  for (size_t column = 0; column < (shared ? 1 : source.matrix.n); ++column) {
    if (source.zero_point(column) != 0) return true;
  }
  return false;
}

// The choice must not depend on the rows, since a row's bits follow it.
void round_if_faster(const Level& level, Matmul& matmul) {
  Matrix rounded = matmul.format.matrix;
  prefer_bf16(level, rounded.k, matmul.gemm);
  if (!matmul.gemm.is_bf16()) return;
  rounded.format = &kBf16Weights;
  matmul.format = PackedFormat(rounded, matmul.gemm.tiles.layout);
}

struct Checked {
  Context context;
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  Matmul matmul{};
  DescribedWeights weights;
  PostLinks links;
};

quoin_status check(const quoin_context* context, const quoin_matmul_desc* given, Data data,
                   Checked& checked, quoin_error* error) {
  QUOIN_TRY(read_context(context, checked.context, error));
  QUOIN_TRY(read_matmul_desc(given, checked.desc, error));
  const quoin_matmul_desc& desc = checked.desc;
  Matmul& matmul = checked.matmul;
  const WeightSource& source = checked.weights.source;
  const quoin_operator* same = desc.same_weights;
  QUOIN_REQUIRE(same == nullptr || same->type == &kMatmul, error,
                "same_weights is a %s operator, not matmul", same->type->name);
  QUOIN_TRY(describe_format(desc, checked.weights, error));
  QUOIN_TRY(check_types(desc, *source.matrix.format, matmul, error));
  QUOIN_TRY(read_post_ops(desc.post_ops, desc.post_op_count, desc.output_type, checked.links,
                          matmul.chain, error));
  matmul.input_type = desc.input_type;
  matmul.qp8 = desc.qp8;
  matmul.output_stage = output_stage(desc);
  matmul.weights_at_setup = (desc.flags & QUOIN_FLAG_WEIGHTS_AT_SETUP) != 0;
  if (matmul.weights_at_setup) {
    const quoin_weight_quantization& quantization = desc.weight_quantization;
    QUOIN_REQUIRE(
        desc.weights == nullptr && desc.packed == nullptr && desc.bias == nullptr &&
            quantization.scales == nullptr && quantization.zero_points == nullptr,
        error,
        "with QUOIN_FLAG_WEIGHTS_AT_SETUP, weights, weight_quantization and bias go to setup");
    matmul.source = source;
    matmul.format =
        PackedFormat(source.matrix, choose_kernels(source.matrix, checked.context.level, matmul));
  } else {
    if (source.packed != nullptr && (desc.flags & QUOIN_FLAG_SKIP_CHECKSUM) == 0) {
      QUOIN_TRY(verify_payload(*source.packed, source.data, error));
    }
    QUOIN_TRY(describe_weights(desc, checked.context.level, data, checked.weights, matmul, error));
    QUOIN_TRY(summarize(source, desc.bias, data, matmul, error));
    if ((desc.flags & QUOIN_FLAG_F32_AS_BF16) != 0) round_if_faster(checked.context.level, matmul);
  }
  if (!is_8_bit(desc.input_type) || (desc.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0) {
    return QUOIN_OK;
  }
  return check_input_quantization(desc.input_quantization, desc.input_type, matmul.output_stage,
                                  matmul.summary, error);
}

quoin_weight_source choose_source(const DescribedWeights& weights, PanelLayout wanted) {
  if (weights.source.packed == nullptr) return QUOIN_SOURCE_PACKED;
  const PanelLayout stored = weights.stored.layout;
  const bool aligned =
      reinterpret_cast<uintptr_t>(weights.source.data) % QUOIN_PACKED_ALIGNMENT == 0;
  return aligned && stored.panel_width == wanted.panel_width && stored.k_group == wanted.k_group
             ? QUOIN_SOURCE_IN_PLACE
             : QUOIN_SOURCE_REPACKED;
}

// The operator whose rounded weights `matmul` can use, or NULL. An architecture has one layout of
// them.
const MatmulOperator* find_twin(const Matmul& matmul, const quoin_operator* offered) {
  const auto* twin = static_cast<const MatmulOperator*>(offered);
  if (twin == nullptr || !twin->matmul.gemm.is_bf16() || !matmul.gemm.is_bf16()) return nullptr;
  const Matrix& theirs = twin->matmul.format.matrix;
  return theirs.k == matmul.format.matrix.k && theirs.n == matmul.format.matrix.n ? twin : nullptr;
}

quoin_status take_weights(MatmulOperator& op, const Checked& checked, Size derived_bytes,
                          quoin_error* error) {
  Matmul& matmul = op.matmul;
  const PackedFormat& format = matmul.format;
  const WeightSource& source = checked.weights.source;
  op.weight_source = choose_source(checked.weights, format.layout);
  const bool in_place = op.weight_source == QUOIN_SOURCE_IN_PLACE;
  const MatmulOperator* twin = find_twin(matmul, checked.desc.same_weights);
  BlockLayout layout;
  layout.add(in_place || twin != nullptr ? 0 : format.bytes);
  const size_t bias_offset = layout.add(4 * format.padded_n);
  const size_t derived_offset = layout.add(derived_bytes);
  const bool per_channel = format.matrix.family() == Family::kInteger;
  // A blob that is used in place cannot be rewritten.
  const size_t own_panels =
      per_channel && !in_place ? divide_up(format.matrix.n, matmul.gemm.panel_width()) : 0;
  const PairSplitter splitter(checked.context.level, matmul.gemm, own_panels, format.padded_k);
  const size_t excess_offset = layout.add(splitter.table_bytes());
  const size_t links_offset = layout.add(link_bytes(matmul.chain));
  uint8_t* memory = nullptr;
  QUOIN_TRY(allocate_shared(op, layout.size(), memory, error));
  keep_links(matmul.chain, memory + links_offset);

  matmul.blob = in_place ? source.data : memory;
  if (twin != nullptr) {
    borrow_shared(op, *twin);
    matmul.blob = twin->matmul.blob;
  } else if (!in_place) {
    MatrixPacker{
        matmul.gemm,      matmul.move, source, format, matmul.activations != Activations::kByRow,
        matmul.half.widen}
        .pack(memory);
    splitter.split(memory + format.panels_offset, format.panels.stride, memory + excess_offset,
                   matmul.gemm);
  }
  matmul.has_zero_points = any_zero_point(source);
  auto* bias = at<uint32_t>(memory, bias_offset);
  for (size_t n = 0; n < format.padded_n; ++n) {
    bias[n] = n < format.matrix.n ? bias_word(matmul.output_stage, checked.desc.bias, n) : 0;
  }
  op.sources = {
      bias, per_channel ? at<float>(matmul.blob, format.scales_offset) : nullptr,
      matmul.blob + format.sums_offset,
      matmul.has_zero_points ? at<int32_t>(matmul.blob, format.zero_points_offset) : nullptr};
  if (!op.quantization_at_setup) {
    matmul.epilogue = matmul.make_epilogue(op.sources, format.padded_n, memory + derived_offset);
  }
  return QUOIN_OK;
}

quoin_status create(const quoin_context* context, const quoin_matmul_desc* given,
                    quoin_operator** handle, quoin_error* error) {
  QUOIN_TRY(begin_create(handle, error));
  Checked checked;
  QUOIN_TRY(check(context, given, Data::kRequired, checked, error));
  const quoin_matmul_desc& desc = checked.desc;
  const Level& level = checked.context.level;
  const bool at_setup = (desc.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0;
  const size_t derived_bytes =
      is_8_bit(desc.input_type) ? checked.matmul.format.padded_n * kDerivedBytes : 0;

  NewOperator<MatmulOperator> op;
  QUOIN_TRY(op.allocate(kMatmul, checked.context, error, at_setup ? derived_bytes : 0));
  Matmul& matmul = op->matmul = checked.matmul;
  matmul.move = select_kernels<MoveKernels>(level);
  matmul.panel_lead = panel_lead(level.features);
  matmul.quantize = select_kernels<QuantizeRowsKernels>(level);
  matmul.staged_input = matmul.gemm.staged(desc.input_quantization, matmul.input_is_signed());
  if (matmul.weights_at_setup && matmul.gemm.is_float())
    matmul.thin = select_kernels<ThinKernels>(level);
  op->quantization_at_setup = at_setup;
  op->input_quantization = desc.input_quantization;
  if (!matmul.weights_at_setup) {
    QUOIN_TRY(take_weights(*op, checked, at_setup ? 0 : derived_bytes, error));
  } else if (matmul.chain.listed != 0) {
    uint8_t* memory = nullptr;
    QUOIN_TRY(allocate_shared(*op, link_bytes(matmul.chain), memory, error));
    keep_links(matmul.chain, memory);
  }
  const size_t bits = matmul.format.matrix.format->bits;
  const char* float_kind = matmul.gemm.is_bf16() ? "bf" : "f";
  const char* input =
      matmul.activations == Activations::kByBlock ? ", input by block" : ", f32 input";
  name_kernels(*op, level, "gemm %s%zu%s%s", matmul.gemm.is_float() ? float_kind : "int", bits,
               matmul.stage_steps != nullptr ? input : "", matmul.gemm.byte_sums);
  return op.release(handle);
}

quoin_status reshape(MatmulOperator& op, const quoin_matmul_sizes* sizes, quoin_plan* plan,
                     quoin_error* error) {
  quoin_matmul_sizes given = QUOIN_MATMUL_SIZES_INIT;
  QUOIN_TRY(
      read_struct(sizes, given, QUOIN_THROUGH(quoin_matmul_sizes, input_shape), "sizes", error));
  QUOIN_TRY(check_max_threads(given.max_threads, error));
  limit_post_ops(op.matmul.chain, given.max_post_ops);
  QUOIN_TRY(resolve_matmul_sizes(given, op, op.shapes, error));
  op.empty = element_count(op.shapes.output).value() == 0;
  if (op.empty) return finish_reshape(op, op.shapes.output, 1, 0, plan, error);
  op.schedule = schedule_matmul(op.matmul, op.sizes, given.max_threads);
  return finish_reshape(op, op.shapes.output, op.schedule.threads,
                        op.schedule.thread_bytes * op.schedule.threads, plan, error);
}

quoin_status set_up_weights(MatmulOperator& op, const quoin_matmul_buffers& given,
                            quoin_error* error) {
  Matmul& matmul = op.matmul;
  WeightSource& source = matmul.source;
  QUOIN_TRY(check_pointer(given.weights, !op.shapes.has_weights,
                          source.matrix.format->element_bytes(), "weights", error));
  QUOIN_TRY(describe_columns(given.weight_quantization, Data::kRequired, source, error));
  source.data = static_cast<const uint8_t*>(given.weights);
  QUOIN_TRY(summarize(source, given.bias, Data::kRequired, matmul, error));
  matmul.bias = given.bias;
  matmul.has_zero_points = any_zero_point(source);
  return QUOIN_OK;
}

quoin_status setup(MatmulOperator& op, const quoin_matmul_buffers* buffers, quoin_error* error) {
  quoin_matmul_buffers given = QUOIN_MATMUL_BUFFERS_INIT;
  QUOIN_TRY(
      read_struct(buffers, given, QUOIN_THROUGH(quoin_matmul_buffers, output), "buffers", error));
  Matmul& matmul = op.matmul;
  const quoin_type type = matmul.input_type;
  const bool no_rows = op.shapes.input_rows == 0;
  const bool no_input = no_rows || (matmul.format.matrix.k == 0 && type != QUOIN_TYPE_QP8);
  QUOIN_TRY(check_pointer(given.input, no_input, type_size(type), "input", error));
  QUOIN_TRY(
      check_pointer(given.output, op.empty, type_size(matmul.chain.output_type), "output", error));
  QUOIN_TRY(bind_post_tensors(matmul.chain, given.post_tensors, op.shapes.output,
                              op.shapes.output_strides, given.output, error));
  if (type == QUOIN_TYPE_QD8 || type == QUOIN_TYPE_QDU8) {
    QUOIN_TRY(check_pointer(given.row_quantization, no_rows, 4, "row_quantization", error));
  }
  if (matmul.weights_at_setup) {
    QUOIN_TRY(set_up_weights(op, given, error));
  } else {
    QUOIN_REQUIRE(given.weights == nullptr && given.bias == nullptr, error,
                  "buffers.weights and buffers.bias need QUOIN_FLAG_WEIGHTS_AT_SETUP");
  }
  if (is_8_bit(type)) {
    const quoin_quantization input =
        op.quantization_at_setup ? given.input_quantization : op.input_quantization;
    QUOIN_TRY(check_setup_quantization(input, type, matmul.output_stage, matmul.summary, error));
    matmul.staged_input = matmul.gemm.staged(input, matmul.input_is_signed());
  }
  if (op.quantization_at_setup && !matmul.weights_at_setup) {
    matmul.epilogue = matmul.make_epilogue(op.sources, matmul.format.padded_n,
                                           at<uint8_t>(&op, kOwnBytesOffset<MatmulOperator>));
  }
  op.tensors = {static_cast<const uint8_t*>(given.input), given.row_quantization,
                static_cast<uint8_t*>(given.output)};
  return finish_setup(op, given.workspace, given.workspace_size, error);
}

}  // namespace
}  // namespace quoin

quoin_status quoin_matmul_check(const quoin_context* context, const quoin_matmul_desc* desc,
                                quoin_error* error) {
  quoin::Checked checked;
  return check(context, desc, quoin::Data::kOptional, checked, error);
}

quoin_status quoin_matmul_create(const quoin_context* context, const quoin_matmul_desc* desc,
                                 quoin_operator** op, quoin_error* error) {
  return quoin::create(context, desc, op, error);
}

quoin_status quoin_matmul_reshape(quoin_operator* op, const quoin_matmul_sizes* sizes,
                                  quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, quoin::kMatmul, error));
  return reshape(static_cast<quoin::MatmulOperator&>(*op), sizes, plan, error);
}

quoin_status quoin_matmul_setup(quoin_operator* op, const quoin_matmul_buffers* buffers,
                                quoin_error* error) {
  QUOIN_TRY(begin_setup(op, quoin::kMatmul, error));
  return setup(static_cast<quoin::MatmulOperator&>(*op), buffers, error);
}

quoin_status quoin_matmul_run_together(quoin_operator* const* ops, size_t count,
                                       const quoin_executor* executor, quoin_error* error) {
  return quoin::run_together(ops, count, executor, error);
}

quoin_weight_source quoin_matmul_weight_source(const quoin_operator* op) {
  if (op == nullptr || op->type != &quoin::kMatmul) return QUOIN_SOURCE_NONE;
  return static_cast<const quoin::MatmulOperator*>(op)->weight_source;
}
