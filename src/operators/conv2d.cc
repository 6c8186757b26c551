// The convolution operator, in both directions.
#include <quoin/conv2d.h>

#include <algorithm>

#include "core/operator.h"
#include "driver/conv/plans.h"
#include "driver/conv/weights.h"
#include "operators/conv2d_checks.h"
#include "operators/post_ops.h"

namespace quoin {
namespace {

struct Conv2d : quoin_operator {
  ConvPlans plans;
  OutputStage output_stage;
  ChannelSummary summary;
  bool quantization_at_setup;
  quoin_layout input_layout;
  quoin_layout output_layout;
  PostChain post_chain;
  // For those that would share the packed weights.
  uint32_t overlays;
  quoin_type weight_type;
  quoin_weight_layout weight_layout;

  ConvJob job;
  quoin_shape output_shape;
  const uint8_t* input;
  uint8_t* output;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Conv2d&>(base);
  run_job(op.plans, op.job, {op.input, op.output, &op.post_chain}, op.workspace, threads);
}

constexpr OperatorType kConv2d = {"conv2d", run};

struct Checked {
  Context context;
  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
  ChannelSummary summary{};
  ConvPlans plans{};
  PostChain post_chain{};
  PostLinks links;
};

quoin_status check(const quoin_context* context, const quoin_conv2d_desc* desc, bool transposed,
                   Data data, Checked& checked, quoin_error* error) {
  QUOIN_TRY(read_context(context, checked.context, error));
  QUOIN_TRY(
      read_struct(desc, checked.desc, offsetof(quoin_conv2d_desc, stride_height), "desc", error));
  QUOIN_TRY(check_conv2d(checked.desc, transposed, data, checked.summary, error));
  QUOIN_TRY(read_post_ops(checked.desc.post_ops, checked.desc.post_op_count,
                          checked.desc.output_type, checked.links, checked.post_chain, error));
  const quoin_operator* same = checked.desc.same_weights;
  QUOIN_REQUIRE(same == nullptr || same->type == &kConv2d, error,
                "same_weights is a %s operator, not conv2d", same->type->name);
  return make_plans(layer_of(checked.desc, transposed), checked.context.level, checked.plans,
                    error);
}

void use_input_quantization(Conv2d& op, quoin_quantization input, void* derived) {
  Convolution& conv = op.plans.list[0];
  input = conv.gemm.staged(input, conv.layer.input_is_signed());
  conv.staged_zero_point = input.zero_point;
  conv.epilogue = static_epilogue(op.output_stage, op.summary, input, conv.sources,
                                  conv.all_columns.value(), derived);
}

void name_plan(Conv2d& op, const Level& level) {
  const Convolution& conv = op.plans.list[0];
  const char* float_type = conv.gemm.is_bf16() ? "bf16" : "f32";
  const char* type = conv.layer.is_float() ? float_type : "int8";
  if (conv.gemm.depthwise) return name_kernels(op, level, "%s %s", conv.algorithm->name, type);
  name_kernels(op, level, "%s %s, fold %dx%d, merge %zu%s", conv.algorithm->name, type,
               static_cast<int>(conv.y.outputs()), static_cast<int>(conv.x.outputs()),
               conv.folding.merged_groups, conv.gemm.byte_sums);
}

// The operator whose packed weights `op` can use, or NULL.
const Conv2d* find_twin(const Conv2d& op, const Filter& filter, const quoin_operator* offered) {
  const auto* twin = static_cast<const Conv2d*>(offered);
  if (twin == nullptr || twin->overlays != op.overlays || twin->weight_type != op.weight_type ||
      twin->weight_layout != op.weight_layout || twin->plans.count != op.plans.count ||
      twin->plans.sideways.swaps_axes != op.plans.sideways.swaps_axes) {
    return nullptr;
  }
  for (size_t i = 0; i < op.plans.count; ++i) {
    if (!packs_alike(op.plans.list[i], filter, twin->plans.list[i])) return nullptr;
  }
  return twin;
}

// Also leaves `derived_bytes` of shared memory at `derived`.
quoin_status take_weights(Conv2d& op, const Checked& checked, Size derived_bytes, uint8_t*& derived,
                          quoin_error* error) {
  ConvPlans& plans = op.plans;
  Filter filter = filter_of(checked.desc, plans.layer.y.transposed);
  if (plans.sideways.swaps_axes) std::swap(filter.row_stride, filter.column_stride);
  const Conv2d* twin = find_twin(op, filter, checked.desc.same_weights);
  BlockLayout layout;
  ConvArrays arrays[2] = {};
  for (size_t i = 0; i < plans.count; ++i) {
    arrays[i] = lay_out_arrays(plans.list[i], twin != nullptr, layout);
  }
  const size_t derived_offset = layout.add(derived_bytes);
  const size_t links_offset = layout.add(link_bytes(op.post_chain));
  uint8_t* memory = nullptr;
  QUOIN_TRY(allocate_shared(op, layout.size(), memory, error));
  if (twin != nullptr) borrow_shared(op, *twin);
  derived = memory + derived_offset;
  keep_links(op.post_chain, memory + links_offset);
  for (size_t i = 0; i < plans.count; ++i) {
    Convolution& conv = plans.list[i];
    point_at_arrays(filter, op.output_stage, arrays[i], memory,
                    twin != nullptr ? &twin->plans.list[i] : nullptr, conv);
    if (twin == nullptr)
      QUOIN_TRY(pack_convolution(filter, arrays[i], memory, op.allocator, conv, error));
    finish_plan(checked.context.level, i, plans);
    if (conv.layer.is_float()) conv.epilogue = float_epilogue(op.output_stage, conv.sources);
  }
  return QUOIN_OK;
}

quoin_status create(const quoin_context* context, const quoin_conv2d_desc* given, bool transposed,
                    quoin_operator** handle, quoin_error* error) {
  QUOIN_TRY(begin_create(handle, error));
  Checked checked;
  QUOIN_TRY(check(context, given, transposed, Data::kRequired, checked, error));
  const quoin_conv2d_desc& desc = checked.desc;
  const bool is_float = desc.input_type == QUOIN_TYPE_F32;
  const bool at_setup = (desc.flags & QUOIN_FLAG_QUANTIZATION_AT_SETUP) != 0;
  const Size derived_bytes = is_float ? 0 : checked.plans.list[0].all_columns * kDerivedBytes;

  NewOperator<Conv2d> op;
  QUOIN_TRY(op.allocate(kConv2d, checked.context, error, at_setup ? derived_bytes : 0));
  op->plans = checked.plans;
  op->output_stage = output_stage(desc);
  op->post_chain = checked.post_chain;
  op->summary = checked.summary;
  op->quantization_at_setup = at_setup;
  op->input_layout = desc.input_layout;
  op->output_layout = desc.output_layout;

  op->overlays = checked.context.level.overlays;
  op->weight_type = desc.weight_type;
  op->weight_layout = desc.weight_layout;
  uint8_t* derived = nullptr;
  QUOIN_TRY(take_weights(*op, checked, at_setup ? 0 : derived_bytes, derived, error));
  if (!is_float && !at_setup) use_input_quantization(*op, desc.input_quantization, derived);
  name_plan(*op, checked.context.level);
  return op.release(handle);
}

quoin_status reshape(Conv2d& op, const quoin_conv2d_sizes* sizes, quoin_plan* plan,
                     quoin_error* error) {
  quoin_conv2d_sizes given = QUOIN_CONV2D_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, given, QUOIN_THROUGH(quoin_conv2d_sizes, width), "sizes", error));
  QUOIN_TRY(check_max_threads(given.max_threads, error));
  const ConvLayer& layer = op.plans.layer;
  limit_post_ops(op.post_chain, given.max_post_ops);
  QUOIN_TRY(resolve_conv2d_sizes(given, layer,
                                 {op.input_layout, op.output_layout, op.post_chain.output_type},
                                 op.job.sizes, error));
  op.job.max_threads = given.max_threads;
  schedule_job(op.plans, op.job);
  const auto height = static_cast<size_t>(op.job.sizes.y.output_size);
  const auto width = static_cast<size_t>(op.job.sizes.x.output_size);
  op.output_shape = op.output_layout == QUOIN_LAYOUT_NCHW
                        ? quoin_shape{4, {given.batch, layer.output_channels, height, width}}
                        : quoin_shape{4, {given.batch, height, width, layer.output_channels}};
  return finish_reshape(op, op.output_shape, op.job.threads,
                        Size(op.job.thread_bytes) * op.job.threads, plan, error);
}

quoin_status setup(Conv2d& op, const quoin_conv2d_buffers* buffers, quoin_error* error) {
  quoin_conv2d_buffers given = QUOIN_CONV2D_BUFFERS_INIT;
  QUOIN_TRY(
      read_struct(buffers, given, QUOIN_THROUGH(quoin_conv2d_buffers, output), "buffers", error));
  const ConvLayer& layer = op.plans.layer;
  const bool empty = op.job.sizes.batch == 0;
  const size_t size = type_size(op.post_chain.output_type);
  QUOIN_TRY(check_pointer(given.input, empty, type_size(layer.input_type), "input", error));
  QUOIN_TRY(check_pointer(given.output, empty, size, "output", error));
  const ImageStrides& strides = op.job.sizes.output;
  const size_t nhwc[QUOIN_MAX_RANK] = {0, strides.row / size, strides.pixel / size};
  const size_t dense[QUOIN_MAX_RANK] = {};
  QUOIN_TRY(bind_post_tensors(op.post_chain, given.post_tensors, op.output_shape,
                              op.output_layout == QUOIN_LAYOUT_NHWC ? nhwc : dense, given.output,
                              error));
  if (op.quantization_at_setup) {
    QUOIN_TRY(check_input_quantization(given.input_quantization, layer.input_type, op.output_stage,
                                       op.summary, error));
    use_input_quantization(op, given.input_quantization, at<uint8_t>(&op, kOwnBytesOffset<Conv2d>));
  }
  op.input = static_cast<const uint8_t*>(given.input);
  op.output = static_cast<uint8_t*>(given.output);
  return finish_setup(op, given.workspace, given.workspace_size, error);
}

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_INIT(quoin_conv2d_desc, desc, QUOIN_CONV2D_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_conv2d_sizes, sizes, QUOIN_CONV2D_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_conv2d_buffers, buffers, QUOIN_CONV2D_BUFFERS_INIT)

quoin_status quoin_conv2d_check(const quoin_context* context, const quoin_conv2d_desc* desc,
                                quoin_error* error) {
  quoin::Checked checked;
  return check(context, desc, false, quoin::Data::kOptional, checked, error);
}

quoin_status quoin_conv2d_transpose_check(const quoin_context* context,
                                          const quoin_conv2d_desc* desc, quoin_error* error) {
  quoin::Checked checked;
  return check(context, desc, true, quoin::Data::kOptional, checked, error);
}

quoin_status quoin_conv2d_create(const quoin_context* context, const quoin_conv2d_desc* desc,
                                 quoin_operator** op, quoin_error* error) {
  return quoin::create(context, desc, false, op, error);
}

quoin_status quoin_conv2d_transpose_create(const quoin_context* context,
                                           const quoin_conv2d_desc* desc, quoin_operator** op,
                                           quoin_error* error) {
  return quoin::create(context, desc, true, op, error);
}

quoin_status quoin_conv2d_reshape(quoin_operator* op, const quoin_conv2d_sizes* sizes,
                                  quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, quoin::kConv2d, error));
  return reshape(static_cast<quoin::Conv2d&>(*op), sizes, plan, error);
}

quoin_status quoin_conv2d_setup(quoin_operator* op, const quoin_conv2d_buffers* buffers,
                                quoin_error* error) {
  QUOIN_TRY(begin_setup(op, quoin::kConv2d, error));
  return setup(static_cast<quoin::Conv2d&>(*op), buffers, error);
}

const char* quoin_conv2d_algorithm(const quoin_operator* op) {
  if (op == nullptr || op->type != &quoin::kConv2d || op->stage == quoin::Stage::kCreated)
    return "";
  const auto& conv = static_cast<const quoin::Conv2d&>(*op);
  return conv.job.sizes.batch != 0 ? conv.job.schedule.method : "";
}
