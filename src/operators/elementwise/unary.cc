#include <quoin/unary.h>

#include <algorithm>
#include <cstring>

#include "core/define_operator.h"
#include "operators/elementwise/feature_map.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/step_operator.h"
#include "operators/elementwise/unary_table.h"

namespace quoin {
namespace {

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

struct Unary : quoin_operator {
  static quoin_status check(const quoin_unary_desc& desc, quoin_error* error) {
    QUOIN_REQUIRE(desc.function <= QUOIN_UNARY_TABLE, error,
                  "function is %u, which is not a quoin_unary_function", desc.function);
    QUOIN_TRY(check_rounding(desc.rounding, error));
    QUOIN_TRY(check_flags(desc.flags, QUOIN_FLAG_SCALE_IN_DOUBLE, error));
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

  quoin_status create(const quoin_unary_desc& desc, const Level& level, quoin_error* error) {
    QUOIN_REQUIRE(desc.function != QUOIN_UNARY_TABLE || desc.table != nullptr, error,
                  "table is NULL");
    const bool clz = desc.function == QUOIN_UNARY_CLZ;
    if (clz) {
      step =
          make_step(select_kernels<ClzKernels>(level).clz, {QUOIN_TYPE_S32, QUOIN_TYPE_S32}, level);
      const Bounds bounds = integer_bounds(desc.output_min, desc.output_max);
      step.min = static_cast<float>(std::clamp(0, bounds.low, bounds.high));
      step.max = static_cast<float>(std::clamp(32, bounds.low, bounds.high));
    } else {
      step = unary_table_step(desc, level);
    }
    name_kernels(*this, level, "unary %s", clz ? "clz" : "table");
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_unary_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    const quoin_feature_map& in = sizes.input;
    const quoin_feature_map& out = sizes.output;
    QUOIN_REQUIRE(in.height == out.height && in.width == out.width && in.channels == out.channels,
                  error, "output must have input's height, width and channels (%zu, %zu, %zu)",
                  in.height, in.width, in.channels);
    QUOIN_TRY(check_feature_map(in, step.sizes[0], false, "input", error));
    QUOIN_TRY(check_feature_map(out, step.sizes[0], true, "output", error));
    maps[0] = out;
    maps[1] = in;
    count = in.height * in.width * in.channels;
    quoin_shape shape = {4, {1, out.height, out.width, out.channels}};
    if (out.layout == QUOIN_LAYOUT_NHCWB16) {
      shape = {5,
               {1, out.height, divide_up(out.channels, kBrickChannels), out.width, kBrickChannels}};
    }
    const double cycles = static_cast<double>(count * step.sizes[0]) / 6;
    return finish_reshape(*this, shape, useful_threads(sizes.max_threads, cycles), 0, plan, error);
  }

  quoin_status setup(const quoin_unary_buffers& buffers, quoin_error* error) {
    QUOIN_TRY(check_pointer(buffers.input, count == 0, step.sizes[0], "input", error));
    QUOIN_TRY(check_pointer(buffers.output, count == 0, step.sizes[0], "output", error));
    // One pointer may also be the base of two maps that lie apart.
    const quoin_feature_map& out = maps[0];
    const quoin_feature_map& in = maps[1];
    if (count != 0 && buffers.input == buffers.output &&
        pixel_offset(in, 0, 0) == pixel_offset(out, 0, 0)) {
      QUOIN_REQUIRE((in.layout == out.layout && is_gapless(in) && is_gapless(out)) ||
                        memcmp(&in, &out, sizeof in) == 0,
                    error, "output is input, but their maps differ");
    }
    bases[0] = static_cast<const uint8_t*>(buffers.output);
    bases[1] = static_cast<const uint8_t*>(buffers.input);
    return QUOIN_OK;
  }

  // A rectangle of pixels that lies in one tile of each map. Without bricks, all the channels count
  // as one. With them, the whole bricks go first, and then the last one's part.
  void map_rectangle(size_t y, size_t x, size_t height, size_t width, const Threads& team) const {
    const size_t channels = maps[0].channels;
    const bool flat = maps[0].layout == QUOIN_LAYOUT_NHWC && maps[1].layout == QUOIN_LAYOUT_NHWC;
    const size_t bytes = step.sizes[0];
    for (size_t channel = 0; channel < channels;) {
      const size_t lanes = flat ? channels : std::min(kBrickChannels, channels - channel);
      const size_t bricks = (channels - channel) / lanes;
      Strides strides[2];
      const uint8_t* operands[2];
      for (size_t k = 0; k < 2; ++k) {
        const quoin_feature_map& map = maps[k];
        strides[k] = {
            {map.stride_h * bytes, brick_stride(map) * bytes, pixel_stride(map) * bytes, bytes}};
        operands[k] = bases[k] + pixel_offset(map, y, x) * bytes +
                      channel / kBrickChannels * strides[k].bytes[1];
      }
      const Walk walk = plan_walk(step, {4, {height, bricks, width, lanes}}, strides);
      run_walk(step, walk, operands, team);
      channel += bricks * lanes;
    }
  }

  void run(const Threads& team) const {
    if (count == 0) return;
    for (size_t x = 0, right = 0; x < maps[0].width; x = right) {
      right = std::min(tile_right(maps[0], x), tile_right(maps[1], x));
      for (size_t y = 0, bottom = 0; y < maps[0].height; y = bottom) {
        bottom = std::min(tile_bottom(maps[0], y, x), tile_bottom(maps[1], y, x));
        map_rectangle(y, x, bottom - y, right - x, team);
      }
    }
  }

  Step step;
  quoin_feature_map maps[2];  // The output's first, as in a step.
  const uint8_t* bases[2];
  size_t count;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Unary, unary, UNARY, output_type, output)
