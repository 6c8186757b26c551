#include "driver/transformer/group_norm.h"

#include <quoin/group_norm.h>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

template <class Element>
quoin_status read_tensor(const quoin_shape& shape, const size_t* given, const char* name,
                         GroupNorm::Tensor<Element>& tensor, quoin_error* error) {
  Strides strides;
  QUOIN_TRY(
      read_strides(shape, given, sizeof(float), !std::is_const_v<Element>, name, strides, error));
  const auto stride = [&](size_t axis) { return strides.bytes[axis] / sizeof(float); };
  tensor = {nullptr, stride(0), stride(1), stride(2)};
  return QUOIN_OK;
}

struct GroupNormOperator : quoin_operator {
  static quoin_status check(const quoin_group_norm_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_f32(desc.type, desc.flags, 0, error));
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    return check_epsilon(desc.epsilon, error);
  }

  quoin_status create(const quoin_group_norm_desc& desc, const Level& level,
                      quoin_error* /*error*/) {
    n.kernels = select_kernels<GroupNormKernels>(level);
    n.epsilon = desc.epsilon;
    name_kernels(*this, level, "group norm");
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_group_norm_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    const quoin_shape& shape = sizes.shape;
    QUOIN_REQUIRE(shape.rank == 3, error, "shape.rank is %zu; it must be 3", shape.rank);
    const size_t channels = shape.dims[1];
    QUOIN_REQUIRE(sizes.groups == 0 || channels % sizes.groups == 0, error,
                  "groups is %zu, which does not divide the %zu channels", sizes.groups, channels);
    QUOIN_TRY(read_tensor(shape, sizes.input_strides, "input_", n.input, error));
    QUOIN_TRY(read_tensor(shape, sizes.output_strides, "output_", n.output, error));
    const size_t count = element_count(shape).value();
    empty = count == 0;
    if (empty) return finish_reshape(*this, shape, 1, 0, plan, error);

    n.batch = shape.dims[0];
    n.groups = sizes.groups != 0 ? sizes.groups : channels;
    n.group_channels = channels / n.groups;
    n.pixels = shape.dims[2];
    // An axis of length 1 has the stride 0.
    const bool planes = std::max(n.input.pixel_stride, n.output.pixel_stride) <= 1;
    const bool pixels = std::max(n.input.channel_stride, n.output.channel_stride) <= 1;
    QUOIN_SUPPORT(
        planes || pixels, error,
        "input_strides and output_strides must both be 1 for pixels, or both for channels");
    n.channels_last = !planes || (pixels && n.pixels == 1);
    const size_t workers = useful_threads(sizes.max_threads, static_cast<double>(count) / 2);
    return finish_reshape(*this, shape, workers, group_norm_workspace(n) * workers, plan, error);
  }

  quoin_status setup(const quoin_group_norm_buffers& buffers, quoin_error* error) {
    QUOIN_TRY(bind(buffers.input, empty, "input", n.input.data, error));
    QUOIN_TRY(bind(buffers.scale, true, "scale", n.scale, error));
    QUOIN_TRY(bind(buffers.bias, true, "bias", n.bias, error));
    QUOIN_TRY(bind(buffers.output, empty, "output", n.output.data, error));
    QUOIN_REQUIRE(
        n.output.data != n.input.data || (n.output.batch_stride == n.input.batch_stride &&
                                          n.output.channel_stride == n.input.channel_stride &&
                                          n.output.pixel_stride == n.input.pixel_stride),
        error, "an output that is also the input must have its strides");
    return QUOIN_OK;
  }

  void run(const Threads& team) const {
    if (!empty) run_group_norm(n, workspace, team);
  }

  GroupNorm n;
  bool empty;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::GroupNormOperator, group_norm, GROUP_NORM, struct_size, shape)
