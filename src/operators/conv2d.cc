// The convolution operator, in both directions.
#include <quoin/conv2d.h>

#include <algorithm>

#include "core/operator.h"
#include "driver/conv/run.h"
#include "driver/conv/weights.h"
#include "operators/conv2d_checks.h"

namespace quoin {
namespace {

// Folding multiplies inputs by zeros that stand for absent weights, which would carry an f32 NaN
// or Inf into other pixels and groups. Such layers have a second, plain plan for those inputs.
struct Plans {
  Convolution list[2];
  size_t count;
};

struct Conv2d : quoin_operator {
  Plans plans;
  OutputStage output_stage;
  ChannelSummary summary;
  bool quantization_at_setup;
  quoin_layout input_layout;
  quoin_layout output_layout;

  ConvSizes sizes;
  ConvSchedule schedules[2];
  ConvTensors tensors;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Conv2d&>(base);
  if (op.sizes.batch == 0) return;
  const bool plain = op.plans.count == 2 &&
                     !input_is_finite(op.plans.list[0], op.sizes, op.tensors.input, threads);
  const size_t index = plain ? 1 : 0;
  run_convolution(op.plans.list[index], op.sizes, op.schedules[index], op.tensors, op.workspace,
                  threads);
}

constexpr OperatorType kConv2d = {"conv2d", run};

struct Checked {
  Context context;
  quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
  ChannelSummary summary{};
  Plans plans{};
};

quoin_status check(const quoin_context* context, const quoin_conv2d_desc* desc, bool transposed,
                   Data data, Checked& checked, quoin_error* error) {
  QUOIN_TRY(read_context(context, checked.context, error));
  QUOIN_TRY(
      read_struct(desc, checked.desc, offsetof(quoin_conv2d_desc, stride_height), "desc", error));
  QUOIN_TRY(check_conv2d(checked.desc, transposed, data, checked.summary, error));
  Plans& plans = checked.plans;
  const Level& level = checked.context.level;
  const ConvLayer layer = layer_of(checked.desc, transposed);
  QUOIN_TRY(plan_convolution(layer, true, level, plans.list[0], error));
  plans.count = layer.is_float() && mixes_outputs(plans.list[0]) ? 2 : 1;
  if (plans.count == 1) return QUOIN_OK;
  return plan_convolution(layer, false, level, plans.list[1], error);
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
  const char* type = conv.layer.is_float() ? "f32" : "int8";
  if (conv.gemm.depthwise) return name_kernels(op, level, "%s %s", conv.algorithm->name, type);
  name_kernels(op, level, "%s %s, fold %dx%d, merge %zu", conv.algorithm->name, type,
               static_cast<int>(conv.y.outputs()), static_cast<int>(conv.x.outputs()),
               conv.folding.merged_groups);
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
  op->summary = checked.summary;
  op->quantization_at_setup = at_setup;
  op->input_layout = desc.input_layout;
  op->output_layout = desc.output_layout;

  BlockLayout layout;
  ConvArrays arrays[2] = {};
  for (size_t i = 0; i < op->plans.count; ++i)
    arrays[i] = lay_out_arrays(op->plans.list[i], layout);
  const size_t derived = layout.add(at_setup ? 0 : derived_bytes);
  uint8_t* memory = nullptr;
  QUOIN_TRY(allocate_shared(*op, layout.size(), memory, error));
  for (size_t i = 0; i < op->plans.count; ++i) {
    Convolution& conv = op->plans.list[i];
    QUOIN_TRY(pack_convolution(filter_of(desc, transposed), op->output_stage, arrays[i], memory,
                               op->allocator, conv, error));
    if (is_float) conv.epilogue = float_epilogue(op->output_stage, conv.sources);
  }
  if (!is_float && !at_setup)
    use_input_quantization(*op, desc.input_quantization, memory + derived);
  name_plan(*op, checked.context.level);
  return op.release(handle);
}

quoin_status reshape(Conv2d& op, const quoin_conv2d_sizes* sizes, quoin_plan* plan,
                     quoin_error* error) {
  quoin_conv2d_sizes given = QUOIN_CONV2D_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, given, QUOIN_THROUGH(quoin_conv2d_sizes, width), "sizes", error));
  QUOIN_TRY(check_max_threads(given.max_threads, error));
  const ConvLayer& layer = op.plans.list[0].layer;
  QUOIN_TRY(resolve_conv2d_sizes(given, layer, op.input_layout, op.output_layout, op.sizes, error));
  size_t threads = 1;
  size_t thread_bytes = 0;
  for (size_t i = 0; i < op.plans.count && given.batch != 0; ++i) {
    ConvSchedule& schedule = op.schedules[i];
    schedule_convolution(op.plans.list[i], op.sizes, given.max_threads, schedule);
    threads = std::max(threads, schedule.threads);
    thread_bytes = std::max(thread_bytes, schedule.thread_bytes);
  }
  const auto height = static_cast<size_t>(op.sizes.y.output_size);
  const auto width = static_cast<size_t>(op.sizes.x.output_size);
  const quoin_shape shape =
      op.output_layout == QUOIN_LAYOUT_NCHW
          ? quoin_shape{4, {given.batch, layer.output_channels, height, width}}
          : quoin_shape{4, {given.batch, height, width, layer.output_channels}};
  return finish_reshape(op, shape, threads, Size(thread_bytes) * threads, plan, error);
}

quoin_status setup(Conv2d& op, const quoin_conv2d_buffers* buffers, quoin_error* error) {
  quoin_conv2d_buffers given = QUOIN_CONV2D_BUFFERS_INIT;
  QUOIN_TRY(
      read_struct(buffers, given, QUOIN_THROUGH(quoin_conv2d_buffers, output), "buffers", error));
  const ConvLayer& layer = op.plans.list[0].layer;
  const bool empty = op.sizes.batch == 0;
  QUOIN_TRY(check_pointer(given.input, empty, type_size(layer.input_type), "input", error));
  QUOIN_TRY(check_pointer(given.output, empty, type_size(layer.output_type), "output", error));
  if (op.quantization_at_setup) {
    QUOIN_TRY(check_input_quantization(given.input_quantization, layer.input_type, op.output_stage,
                                       op.summary, error));
    use_input_quantization(op, given.input_quantization, at<uint8_t>(&op, kOwnBytesOffset<Conv2d>));
  }
  op.tensors = {static_cast<const uint8_t*>(given.input), static_cast<uint8_t*>(given.output)};
  return finish_setup(op, given.workspace, given.workspace_size, error);
}

}  // namespace
}  // namespace quoin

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
