#include <quoin/unary.h>

#include <algorithm>
#include <cstring>

#include "core/operator.h"
#include "driver/short_rows.h"
#include "operators/elementwise/feature_map.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/spans.h"
#include "operators/elementwise/unary_table.h"

namespace quoin {
namespace {

struct Unary : quoin_operator {
  UnaryKernel kernel;
  UnaryParameters parameters;
  size_t element_size;
  quoin_feature_map input_map;
  quoin_feature_map output_map;
  size_t count;
  bool flat;  // Both maps are gapless and in the same order.
  const uint8_t* input;
  uint8_t* output;
};

// Strides are in bytes.
void map_rows(const Unary& op, const uint8_t* from, size_t from_stride, uint8_t* to,
              size_t to_stride, size_t rows, size_t bytes) {
  if (rows == 1 || (from_stride == bytes && to_stride == bytes)) {
    return op.kernel(from, to, rows * bytes, op.parameters);
  }
  if (bytes >= kShortRowBytes) {
    for (size_t row = 0; row < rows; ++row) {
      op.kernel(from + row * from_stride, to + row * to_stride, bytes, op.parameters);
    }
    return;
  }
  // Short rows would leave most of a vector idle, so they are joined on the way.
  alignas(kAlignment) uint8_t tile[4096];
  const size_t most = sizeof tile / bytes;
  for (size_t row = 0; row < rows; row += most) {
    const size_t count = std::min(most, rows - row);
    const uint8_t* source = from + row * from_stride;
    uint8_t* target = to + row * to_stride;
    if (from_stride != bytes) copy_short_rows(tile, bytes, source, from_stride, count, bytes);
    op.kernel(from_stride == bytes ? source : tile, to_stride == bytes ? target : tile,
              count * bytes, op.parameters);
    if (to_stride != bytes) copy_short_rows(target, to_stride, tile, bytes, count, bytes);
  }
}

// Pixels of one row that lie in one tile of each map.
void map_pixels(const Unary& op, size_t y, size_t x, size_t count) {
  const quoin_feature_map& in = op.input_map;
  const quoin_feature_map& out = op.output_map;
  const size_t size = op.element_size;
  const bool bricks = in.layout == QUOIN_LAYOUT_NHCWB16 || out.layout == QUOIN_LAYOUT_NHCWB16;
  const size_t step = bricks ? kBrickChannels : in.channels;
  size_t from = pixel_offset(in, y, x);
  size_t to = pixel_offset(out, y, x);
  for (size_t channel = 0; channel < in.channels; channel += step) {
    map_rows(op, op.input + from * size, pixel_stride(in) * size, op.output + to * size,
             pixel_stride(out) * size, count, std::min(step, in.channels - channel) * size);
    from += brick_stride(in);
    to += brick_stride(out);
  }
}

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Unary&>(base);
  const quoin_feature_map& in = op.input_map;
  const quoin_feature_map& out = op.output_map;
  if (op.count == 0) return;
  if (op.flat) {
    const uint8_t* from = op.input + in.tile_offsets[0] * op.element_size;
    uint8_t* to = op.output + out.tile_offsets[0] * op.element_size;
    for_each_span(threads, op.count * op.element_size, kAlignment, [&](size_t begin, size_t end) {
      op.kernel(from + begin, to + begin, end - begin, op.parameters);
    });
    return;
  }
  for_each_piece(threads, in.height, in.width, 1, [&](size_t y, size_t x, size_t count) {
    for (const size_t end = x + count; x < end;) {
      size_t stop = end;
      if (x < in.tile_width_0) stop = std::min(stop, in.tile_width_0);
      if (x < out.tile_width_0) stop = std::min(stop, out.tile_width_0);
      map_pixels(op, y, x, stop - x);
      x = stop;
    }
  });
}

constexpr OperatorType kUnary = {"unary", run};

struct Bounds {
  int32_t low;
  int32_t high;
};

// The int32 values within the clamp. Empty if low > high.
Bounds integer_bounds(float output_min, float output_max) {
  if (output_min >= 0x1p31F || output_max < -0x1p31F) return {1, 0};
  const float min = std::max(output_min, -0x1p31F);
  const auto low = static_cast<int32_t>(min);
  const int32_t high = output_max >= 0x1p31F ? INT32_MAX : static_cast<int32_t>(output_max);
  return {static_cast<float>(low) < min ? low + 1 : low,
          static_cast<float>(high) > output_max ? high - 1 : high};
}

quoin_status check_clz(const quoin_unary_desc& desc, quoin_error* error) {
  QUOIN_TRY(check_type(desc.input_type, {QUOIN_TYPE_S32}, "input_type", error));
  QUOIN_TRY(check_type(desc.output_type, {QUOIN_TYPE_S32}, "output_type", error));
  QUOIN_REQUIRE(desc.input_quantization.zero_point == 0 && desc.output_quantization.zero_point == 0,
                error, "each zero_point must be 0 for CLZ");
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, QUOIN_TYPE_F32, error));
  const Bounds bounds = integer_bounds(desc.output_min, desc.output_max);
  QUOIN_REQUIRE(bounds.low <= bounds.high, error, "output_min and output_max leave no S32 value");
  return QUOIN_OK;
}

quoin_status read_desc(const quoin_context* given_context, const quoin_unary_desc* given,
                       Context& context, quoin_unary_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_UNARY_DESC_INIT;
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(quoin_unary_desc, output_type), "desc", error));
  QUOIN_REQUIRE(desc.function <= QUOIN_UNARY_TABLE, error,
                "function is %u, which is not a quoin_unary_function", desc.function);
  QUOIN_TRY(check_rounding(desc.rounding, error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  if (desc.function == QUOIN_UNARY_CLZ) return check_clz(desc, error);
  QUOIN_TRY(check_type(desc.input_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "input_type", error));
  QUOIN_TRY(check_type(desc.output_type, {QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "output_type", error));
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.output_type, error));
  QUOIN_TRY(check_rescaling(desc.input_quantization, desc.input_type, desc.output_quantization,
                            desc.output_type, error));
  if (desc.function != QUOIN_UNARY_LEAKY_RELU) return QUOIN_OK;
  QUOIN_REQUIRE(__builtin_isfinite(desc.alpha), error, "alpha is NaN or Inf");
  QUOIN_SUPPORT(__builtin_isfinite(f32_multiplier(desc.input_quantization.scale, desc.alpha,
                                                  desc.output_quantization.scale)),
                error, "the multiplier that alpha gives overflows f32");
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_unary_check(const quoin_context* context, const quoin_unary_desc* desc,
                               quoin_error* error) {
  Context chosen;
  quoin_unary_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_unary_create(const quoin_context* context, const quoin_unary_desc* desc,
                                quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_unary_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  QUOIN_REQUIRE(checked.function != QUOIN_UNARY_TABLE || checked.table != nullptr, error,
                "table is NULL");
  NewOperator<Unary> unary;
  QUOIN_TRY(unary.allocate(kUnary, chosen, error));
  const auto kernels = select_kernels<UnaryKernels>(chosen.level);
  const bool clz = checked.function == QUOIN_UNARY_CLZ;
  if (clz) {
    const Bounds bounds = integer_bounds(checked.output_min, checked.output_max);
    unary->parameters.min = std::clamp(0, bounds.low, bounds.high);
    unary->parameters.max = std::clamp(32, bounds.low, bounds.high);
  } else {
    fill_unary_table(checked, unary->parameters.table);
  }
  const bool vbmi = kernels.look_up_vbmi != nullptr && (chosen.level.features & kAvx512Vbmi) != 0;
  const UnaryKernel look_up = vbmi ? kernels.look_up_vbmi : kernels.look_up;
  unary->kernel = clz ? kernels.clz : look_up;
  unary->element_size = type_size(checked.input_type);
  name_kernels(*unary, chosen.level, "unary %s", clz ? "clz" : "table");
  return unary.release(op);
}

quoin_status quoin_unary_reshape(quoin_operator* op, const quoin_unary_sizes* sizes,
                                 quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kUnary, error));
  auto& unary = static_cast<Unary&>(*op);
  quoin_unary_sizes own = QUOIN_UNARY_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_unary_sizes, output), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  const quoin_feature_map& in = own.input;
  const quoin_feature_map& out = own.output;
  QUOIN_REQUIRE(in.height == out.height && in.width == out.width && in.channels == out.channels,
                error, "output must have input's height, width and channels (%zu, %zu, %zu)",
                in.height, in.width, in.channels);
  QUOIN_TRY(check_feature_map(in, unary.element_size, false, "input", error));
  QUOIN_TRY(check_feature_map(out, unary.element_size, true, "output", error));
  unary.input_map = in;
  unary.output_map = out;
  unary.count = in.height * in.width * in.channels;
  unary.flat = in.layout == out.layout && is_gapless(in) && is_gapless(out);
  quoin_shape shape = {4, {1, out.height, out.width, out.channels}};
  if (out.layout == QUOIN_LAYOUT_NHCWB16) {
    shape = {5,
             {1, out.height, divide_up(out.channels, kBrickChannels), out.width, kBrickChannels}};
  }
  const double cycles = static_cast<double>(unary.count * unary.element_size) / 6;
  return finish_reshape(unary, shape, useful_threads(own.max_threads, cycles), 0, plan, error);
}

quoin_status quoin_unary_setup(quoin_operator* op, const quoin_unary_buffers* buffers,
                               quoin_error* error) {
  QUOIN_TRY(begin_setup(op, kUnary, error));
  auto& unary = static_cast<Unary&>(*op);
  quoin_unary_buffers own = QUOIN_UNARY_BUFFERS_INIT;
  QUOIN_TRY(
      read_struct(buffers, own, QUOIN_THROUGH(quoin_unary_buffers, output), "buffers", error));
  QUOIN_TRY(check_pointer(own.input, unary.count == 0, unary.element_size, "input", error));
  QUOIN_TRY(check_pointer(own.output, unary.count == 0, unary.element_size, "output", error));
  // One pointer may also be the base of two maps that lie apart.
  const bool in_place = unary.count != 0 && own.input == own.output &&
                        pixel_offset(unary.input_map, 0, 0) == pixel_offset(unary.output_map, 0, 0);
  QUOIN_REQUIRE(!in_place || unary.flat ||
                    memcmp(&unary.input_map, &unary.output_map, sizeof unary.input_map) == 0,
                error, "output is input, but their maps differ");
  unary.input = static_cast<const uint8_t*>(own.input);
  unary.output = static_cast<uint8_t*>(own.output);
  return finish_setup(unary, own.workspace, own.workspace_size, error);
}
