// Pooling, reductions and resizing.
#include "lower/nodes.h"

namespace quoin_ort {
namespace {

// The input and the output, in float, on bare codes if the node only `picks`, or as a QLinear node.
Operands read_ends(Lowering& l, bool picks) {
  const Node& node = l.node();
  if (!node.domain.empty())
    return {l.quantized(0), l.output(0, read_meaning(node.input(3), node.input(4), 0))};
  const quoin_type type = node.inputs[0]->type;
  require(is_float(type) || (picks && is_8bit(type)), "Quoin lacks it for this type");
  const Operand input = moved(l, 0);
  return {input, l.output_like(input)};
}

}  // namespace

void lower_pool(Lowering& l) {
  const Node& node = l.node();
  require(node.output(1) == nullptr, "the indices of the maxima are asked for");
  const Integers kernel = node.integers("kernel_shape");
  require(!kernel.empty() && kernel.size() <= 3, "the pooling is not 1-D, 2-D or 3-D");
  quoin_op_pool pool = {};
  pool.window = read_window(node, kernel.size());
  for (size_t axis = 0; axis < kernel.size(); ++axis)
    pool.kernel[axis] = narrow(kernel[axis] - 1) + 1;
  pool.ceil_mode = node.flag("ceil_mode");
  if (node.type != "MaxPool") {
    pool.pooling =
        node.flag("count_include_pad") != 0 ? QUOIN_POOL_AVERAGE_PADDED : QUOIN_POOL_AVERAGE;
  }
  // The host's older kernel divides by the whole window, even where that passes the padding.
  pool.counts_overhang = pool.pooling == QUOIN_POOL_AVERAGE_PADDED && node.version < 19 ? 1 : 0;
  const Operands ends = read_ends(l, pool.pooling == QUOIN_POOL_MAX);
  l.emit(QUOIN_OP_POOL, {ends[0]}, {ends[1]}).as.pool = pool;
}

void lower_reduce(Lowering& l, quoin_reduction reduction) {
  const Node& node = l.node();
  const Operands ends = read_ends(l, reduction == QUOIN_REDUCE_MAX);
  l.emit(QUOIN_OP_REDUCE, {ends[0], l.list(1, "axes")}, {ends[1]}).as.reduce = {
      reduction, node.integer("keepdims", 1) == 0 ? 1U : 0U,
      node.flag("noop_with_empty_axes") != 0 ? UINT32_MAX : 0, 0};
}

void lower_global_pool(Lowering& l, quoin_reduction reduction) {
  const uint32_t is_last = l.node().flag("channels_last");
  const Operands ends = read_ends(l, reduction == QUOIN_REDUCE_MAX);
  l.emit(QUOIN_OP_REDUCE, {ends[0]}, {ends[1]}).as.reduce = {reduction, 0, 2 - is_last, is_last};
}

void lower_resize(Lowering& l) {
  const Node& node = l.node();
  const bool is_early = node.type == "Upsample" || node.version < 11;
  require(node.flag("antialias") == 0, "it asks for antialiasing");
  quoin_op_resize resize = {};
  resize.interpolation = node.choice("nearest_mode", is_early ? "floor" : "round_prefer_floor",
                                     {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"});
  if (node.choice("mode", "nearest", {"nearest", "linear"}) == 1) {
    resize.interpolation = QUOIN_RESIZE_BILINEAR;
    resize.multiplies_zero_weights = 1;
    l.prefer_host(is_8bit(node.inputs[0]->type),
                  "the host truncates bare codes, and Quoin rounds them");
  } else if (node.type == "Resize" && is_early) {
    const Value& scales = *node.inputs[1];
    for (size_t i = 0; i == 0 || i < scales.count(); ++i) {
      require(scales.is_constant && i < scales.count() && scales.number(i) >= 1,
              "opset 10 does not say how to shrink by nearest pixels");
    }
  }
  resize.tie_tolerance = l.options.rounds_near_ties ? 1e-6F : 0;
  resize.coordinates = node.choice(
      "coordinate_transformation_mode", is_early ? "asymmetric" : "half_pixel",
      {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "half_pixel_symmetric"});
  resize.aspect =
      node.choice("keep_aspect_ratio_policy", "stretch", {"stretch", "not_larger", "not_smaller"});

  Operand scales = l.input(is_early ? 1 : 2);
  if (const std::vector<float> given = node.reals("scales"); !given.empty()) {
    scales = l.tensor(QUOIN_TYPE_F32, {static_cast<int64_t>(given.size())}, given.data());
  }
  const Operands ends = read_ends(l, true);
  l.emit(QUOIN_OP_RESIZE, {ends[0], scales, l.input(3), l.list(4, "axes")}, {ends[1]}).as.resize =
      resize;
}

}  // namespace quoin_ort
