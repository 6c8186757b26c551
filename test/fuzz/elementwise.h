// The fuzz targets of convert, add, requantize, PReLU and the unary operators.
#ifndef QUOIN_TEST_FUZZ_ELEMENTWISE_H_
#define QUOIN_TEST_FUZZ_ELEMENTWISE_H_

#include "fuzz/target.h"

namespace quoin_fuzz {

struct Convert {
  QUOIN_FUZZ_API(convert, CONVERT);

  static bool exact() { return false; }  // The codes of a row that holds NaN are unspecified.
  void draw_desc(Input& in) {
    desc = {sizeof(desc),
            in.choice({kF32, kF16, kS8, kU8}),
            in.choice({QUOIN_TYPE_QD8, QUOIN_TYPE_QDU8, kQp8, kS8, kU8, kF32}),
            in.quantization(),
            in.choice({0, 1, 4}),
            draw_geometry(in)};
  }
  static void draw_constants(Input& /*in*/) {}
  void draw_sizes(Input& in) {
    sizes = {sizeof(sizes), in.size(0, 20), in.size(0, 200), 1, in.stride(), in.stride()};
  }
  double draw_buffers(Input& in, const quoin_plan& /*plan*/) {
    const double rows = count(sizes.rows);
    const double channels = count(sizes.channels);
    buffers.input = in.tensor(desc.input_type, span(rows, channels, sizes.input_row_stride));
    const double computed = (desc.flags & QUOIN_FLAG_DYNAMIC) != 0 ? 1 : rows;
    buffers.computed = static_cast<quoin_quantization*>(in.tensor(kS32, 2 * computed));
    buffers.given_count = in.size(1, 4);
    buffers.given = in.quantizations(count(buffers.given_count));
    return make_output(in, buffers.output, desc.output_type,
                       desc.output_type == kQp8 ? qp8_bytes(desc.qp8, rows, channels)
                                                : span(rows, channels, sizes.output_row_stride));
  }
};

struct Add {
  QUOIN_FUZZ_API(add, ADD);

  bool exact() const { return desc.type != kF32; }
  void draw_desc(Input& in) {
    desc = {sizeof(desc),       in.choice({kF32, kS32, kS8, kU8}),
            in.choice({0}),     in.quantization(),
            in.quantization(),  in.quantization(),
            in.real(-INFINITY), in.real(INFINITY)};
  }
  static void draw_constants(Input& /*in*/) {}
  void draw_sizes(Input& in) { sizes = {sizeof(sizes), in.shape(0), in.shape(0), 1}; }
  double draw_buffers(Input& in, const quoin_plan& plan) {
    buffers.a = in.tensor(desc.type, count(sizes.a_shape));
    buffers.b = in.tensor(desc.type, count(sizes.b_shape));
    return make_output(in, buffers.output, desc.type, count(plan.output_shape));
  }
};

template <typename Sizes>
Sizes draw_channel_sizes(Input& in, size_t channels) {
  return {sizeof(Sizes), in.size(0, 9), in.byte() < 200 ? channels : in.size(0, 70), in.size(0, 70),
          1};
}

struct Requantize {
  QUOIN_FUZZ_API(requantize, REQUANTIZE);

  static bool exact() { return true; }
  void draw_desc(Input& in) {
    desc = {sizeof(desc),      in.choice({kS8, kU8}), in.choice({0, 1, 2, 3}),
            in.quantization(), in.real(0.001F),       in.choice({0}),
            nullptr,           in.size(0, 70),        in.real(-INFINITY),
            in.real(INFINITY)};
  }
  void draw_constants(Input& in) {
    desc.channel_scales = static_cast<float*>(in.tensor(kF32, count(desc.channel_scale_count)));
  }
  void draw_sizes(Input& in) {
    sizes = draw_channel_sizes<quoin_requantize_sizes>(in, desc.channel_scale_count);
  }
  double draw_buffers(Input& in, const quoin_plan& plan) {
    buffers.input = in.tensor(kS32, count(plan.output_shape));
    return make_output(in, buffers.output, kU8, count(plan.output_shape));
  }
};

struct Prelu {
  QUOIN_FUZZ_API(prelu, PRELU);

  static bool exact() { return true; }
  void draw_desc(Input& in) {
    desc = {sizeof(desc),      in.choice({kS8, kU8}), in.choice({0}),
            in.quantization(), in.quantization(),     nullptr,
            in.size(1, 70),    in.real(-INFINITY),    in.real(INFINITY)};
  }
  void draw_constants(Input& in) {
    desc.slopes = static_cast<float*>(in.tensor(kF32, count(desc.slope_count)));
  }
  void draw_sizes(Input& in) {
    sizes = draw_channel_sizes<quoin_prelu_sizes>(in, desc.slope_count);
  }
  double draw_buffers(Input& in, const quoin_plan& plan) {
    buffers.input = in.tensor(kU8, count(plan.output_shape));
    return make_output(in, buffers.output, kU8, count(plan.output_shape));
  }
};

struct Unary {
  QUOIN_FUZZ_API(unary, UNARY);

  static bool exact() { return false; }  // Drawn strides may make outputs overlap.
  void draw_desc(Input& in) {
    desc = {sizeof(desc),
            in.size32(0, 8),
            in.choice({kS8, kU8, kS32}),
            in.choice({kS8, kU8, kS32}),
            in.choice({0, 1, 2, 3}),
            in.quantization(),
            in.quantization(),
            in.real(-INFINITY),
            in.real(INFINITY),
            in.real(0.1F),
            in.choice({0}),
            nullptr};
  }
  void draw_constants(Input& in) {
    if (desc.function == QUOIN_UNARY_TABLE) desc.table = in.tensor(kU8, 256);
  }
  void draw_sizes(Input& in) {
    const size_t dims[] = {in.size(0, 6), in.size(0, 6), in.size(0, 70)};
    for (quoin_feature_map* map : {&sizes.input, &sizes.output}) {
      quoin_feature_map_dense(in.choice({0, 2}), dims[0], dims[1], dims[2], map, nullptr);
      for (size_t* field : {&map->stride_h, &map->stride_w, &map->stride_c, &map->tile_height_0,
                            &map->tile_height_1, &map->tile_width_0, &map->tile_offsets[0],
                            &map->tile_offsets[1], &map->tile_offsets[2], &map->tile_offsets[3]}) {
        if (in.byte() >= 192) *field = in.size(0, 239);
      }
    }
  }
  static double extent(const quoin_feature_map& map) {
    double end = 0;
    if (map.channels == 0 || map.width == 0) return 0;
    if (count(map.height) * count(map.width) * count(map.channels) > 1e5) return INFINITY;
    for (size_t i = 0; i < map.height * map.width * map.channels; ++i) {
      const size_t c = i % map.channels;
      const size_t x = i / map.channels % map.width;
      const size_t y = i / map.channels / map.width;
      const bool right = x >= map.tile_width_0;
      const size_t split = right ? map.tile_height_1 : map.tile_height_0;
      const double column = count(right ? x - map.tile_width_0 : x);
      const double within_row =
          map.layout == QUOIN_LAYOUT_NHWC
              ? column * count(map.stride_w) + count(c)
              : count(c / 16) * count(map.stride_c) + column * 16 + count(c % 16);
      end = std::max(end, count(map.tile_offsets[(right ? 1 : 0) + (y >= split ? 2 : 0)]) +
                              count(y >= split ? y - split : y) * count(map.stride_h) + within_row +
                              1);
    }
    return end;
  }
  double draw_buffers(Input& in, const quoin_plan& /*plan*/) {
    buffers.input = in.tensor(desc.input_type, extent(sizes.input));
    return make_output(in, buffers.output, desc.output_type, extent(sizes.output));
  }
};

}  // namespace quoin_fuzz

#endif  // QUOIN_TEST_FUZZ_ELEMENTWISE_H_
