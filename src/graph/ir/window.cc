#include "graph/ir/window.h"

#include <iterator>
#include <string_view>

namespace quoin::graph {

Window::Window(const quoin_window& window, size_t axis, int64_t its_kernel)
    : mode(window.padding),
      kernel(narrow(its_kernel)),
      stride(narrow(std::max(window.strides[axis], 1U))),
      dilation(narrow(std::max(window.dilations[axis], 1U))),
      given{narrow(window.pads_before[axis]), narrow(window.pads_after[axis])} {
  require(window.layout <= QUOIN_LAYOUT_NCHW && mode <= QUOIN_PADS_SAME_LOWER,
          "the window's layout or padding is unknown");
  support(kernel >= 1 && std::max({kernel, stride, dilation}) <= 65536,
          "a kernel, stride or dilation is not 1 to 65536");
}

Padding Window::padding(int64_t input_size) const {
  const int64_t size = narrow(input_size);
  Padding result = given;
  if (mode != QUOIN_PADS_GIVEN || output_size != 0) {
    int64_t total = ((size + stride - 1) / stride - 1) * stride + reach() - size;
    if (transposed) {
      const int64_t uncropped = (size - 1) * stride + reach() + given.extra;
      total = uncropped - (output_size != 0 ? output_size : size * stride);
      // A size that is given is met by growing at the end, whereas SAME falls short.
      if (total < 0 && output_size != 0) result.extra = narrow(given.extra - total);
    }
    const uint32_t sum = narrow(std::max<int64_t>(total, 0));
    result.begin = mode == QUOIN_PADS_SAME_UPPER ? sum / 2 : sum - sum / 2;
    result.end = sum - result.begin;
  }
  const int64_t lack = reach() - size - result.begin - result.end;
  if (!transposed && !rounds_up && lack > 0) result.extra = narrow(lack);
  return result;
}

int64_t Window::output(int64_t input_size) const {
  const Padding pads = padding(input_size);
  const int64_t both = int64_t{pads.begin} + pads.end;
  if (transposed) return (input_size - 1) * stride + reach() + pads.extra - both;
  // The quotient is rounded toward zero, so a window may hang over by less than a stride.
  const int64_t room = input_size + both - reach();
  const int64_t count = (rounds_up && room > 0 ? room + stride - 1 : room) / stride + 1;
  return rounds_up && (count - 1) * stride >= input_size + pads.begin ? count - 1 : count;
}

Filter::Filter(const Operation& convolution) : rank(convolution.inputs[kWeights]->dims.size()) {
  static constexpr std::string_view kLayouts[] = {"OHWI", "OIHW", "IOHW", "HWIO", "HWOI"};
  const quoin_op_convolution& given = convolution.as.convolution;
  const Dims& dims = convolution.inputs[kWeights]->dims;
  support(rank == 3 || rank == 4, "the convolution is not 1-D or 2-D");
  require(given.weight_layout < std::size(kLayouts), "the weights' layout is unknown");
  const std::string_view letters = kLayouts[given.weight_layout];
  const auto axis_of = [&](char letter) {
    const size_t axis = letters.find(letter);
    return rank == 3 && axis > letters.find('H') ? axis - 1 : axis;
  };

  output_axis = axis_of('O');
  input_axis = axis_of('I');
  groups = std::max(narrow(given.groups), 1U);
  const bool transposed = given.transposed != 0;
  input_channels = narrow(int64_t{narrow(dims[input_axis])} * (transposed ? 1 : groups));
  output_channels = narrow(int64_t{narrow(dims[output_axis])} * (transposed ? groups : 1));
  support(output_channels <= 1 << 24, "there are more than 2^24 channels");
  for (size_t axis = 0; axis < rank - 2; ++axis) {
    Window& window = axis == rank - 3 ? width : height;
    window = Window(given.window, axis, dims[axis_of(&window == &width ? 'W' : 'H')]);
    window.transposed = transposed;
    if (transposed) window.given.extra = narrow(given.output_padding[axis]);
  }
}

Filter filter_of(const Operation& convolution, const Shapes& shapes) {
  Filter filter(convolution);
  const List sizes = shapes.list(convolution.inputs[kOutputSize]);
  if (!sizes.is_given()) return filter;
  require(filter.width.transposed && sizes.size == filter.rank - 2,
          "the output's size is not one number for each axis of a transposed convolution");
  if (filter.rank == 4) filter.height.output_size = narrow(sizes[0]);
  filter.width.output_size = narrow(sizes[sizes.size - 1]);
  return filter;
}

size_t spatial_axes(const quoin_op_pool& pool) {
  return static_cast<size_t>(std::find(pool.kernel, std::end(pool.kernel), 0U) - pool.kernel);
}

Window pool_window(const quoin_op_pool& pool, size_t axis) {
  Window window(pool.window, axis, pool.kernel[axis]);
  window.rounds_up = pool.ceil_mode != 0;
  return window;
}

Dims convolution_dims(const Operation& convolution, const Shapes& shapes) {
  const Filter filter = filter_of(convolution, shapes);
  const bool is_nchw = convolution.as.convolution.window.layout == QUOIN_LAYOUT_NCHW;
  const size_t channels = is_nchw ? 1 : filter.rank - 1;
  Dims dims = shapes.dims(convolution.inputs[kInput]);
  require(dims.size() == filter.rank && dims[channels] == filter.input_channels,
          "the input's rank or channels do not fit the weights");
  dims[channels] = filter.output_channels;
  for (size_t number = 1; number <= filter.rank - 2; ++number) {
    const Window& window = number == 1 ? filter.width : filter.height;
    int64_t& size = dims.from_end(is_nchw ? number : number + 1);
    const int64_t least = size == 0 ? 0 : 1;
    size = window.output(size);
    require(size >= least, "the input is too small for the window and its padding");
  }
  return dims;
}

Dims pool_dims(const Operation& pool, const Shapes& shapes) {
  const quoin_op_pool& given = pool.as.pool;
  Dims dims = shapes.dims(pool.inputs[0]);
  require(dims.size() == spatial_axes(given) + 2, "the input's rank does not fit the kernel");
  for (size_t axis = 0; axis < spatial_axes(given); ++axis) {
    int64_t& size = dims[axis + (given.window.layout == QUOIN_LAYOUT_NCHW ? 2 : 1)];
    size = pool_window(given, axis).output(size);
    require(size >= 0, "the input is too small for the window and its padding");
  }
  return dims;
}

}  // namespace quoin::graph
