#include "window.h"

#include <algorithm>

#include "error.h"

namespace quoin_ort {

uint32_t narrow(int64_t size) {
  require(size >= 0 && size <= INT32_MAX, "a size or attribute is negative, or above 2^31 - 1");
  return static_cast<uint32_t>(size);
}

Padding Window::padding(int64_t input_size) const {
  if (mode == Mode::kExplicit && output_size == 0) return given;

  const int64_t size = narrow(input_size);
  const int64_t reach = (int64_t{kernel} - 1) * dilation + 1;
  Padding result = given;
  int64_t total = 0;
  if (transposed) {
    const int64_t uncropped = (size - 1) * stride + reach + given.extra;
    total = uncropped - (output_size != 0 ? output_size : size * stride);
    // ONNX is silent on a negative total. Its tests and the CPU provider meet an `output_shape` by
    // growing at the end, and let SAME fall short.
    if (total < 0 && output_size != 0) result.extra = narrow(given.extra - total);
  } else {
    total = ((size + stride - 1) / stride - 1) * stride + reach - size;
  }
  const uint32_t sum = narrow(std::max<int64_t>(total, 0));
  result.begin = mode == Mode::kSameUpper ? sum / 2 : sum - sum / 2;
  result.end = sum - result.begin;
  return result;
}

int64_t Window::output(int64_t input_size) const {
  const Padding pads = padding(input_size);
  const int64_t both = int64_t{pads.begin} + pads.end;
  const int64_t reach = (int64_t{kernel} - 1) * dilation + 1;
  const int64_t size = narrow(input_size);
  const int64_t room =
      transposed ? (size - 1) * stride + reach + pads.extra - both - 1 : size + both - reach;
  require(room >= 0, "the input is too small for the window and its padding");
  return (transposed ? room : room / stride) + 1;
}

std::array<Window, 2> read_windows(const Node& node, const Dims& weight_dims) {
  const size_t axes = weight_dims.size() - 2;
  const auto list = [&](const char* name, size_t count, int64_t fallback) {
    Dims values = node.attribute(name, Dims());
    if (values.empty()) values.assign(count, fallback);
    require(values.size() == count, "an attribute's length does not fit the weights' rank");
    return values;
  };
  const Dims kernel(weight_dims.begin() + 2, weight_dims.end());
  require(node.attribute("kernel_shape", kernel) == kernel, "kernel_shape is not the weights'");
  const Dims strides = list("strides", axes, 1);
  const Dims dilations = list("dilations", axes, 1);
  const Dims pads = list("pads", 2 * axes, 0);
  const Dims output_padding = list("output_padding", axes, 0);
  const Dims output_shape = list("output_shape", axes, 0);

  const auto auto_pad = node.attribute<std::string>("auto_pad", "NOTSET");
  Window::Mode mode = Window::Mode::kExplicit;
  if (auto_pad == "SAME_UPPER") {
    mode = Window::Mode::kSameUpper;
  } else if (auto_pad == "SAME_LOWER") {
    mode = Window::Mode::kSameLower;
  } else if (auto_pad == "VALID") {
    require(pads == Dims(2 * axes, 0), "auto_pad is VALID, yet there are pads");
  } else {
    require(auto_pad == "NOTSET" || auto_pad.empty(), "auto_pad is unknown");
  }

  std::array<Window, 2> windows;
  for (size_t i = 0; i < axes; ++i) {
    windows[2 - axes + i] = {node.op == "ConvTranspose",
                             mode,
                             narrow(kernel[i]),
                             narrow(strides[i]),
                             narrow(dilations[i]),
                             {narrow(pads[i]), narrow(pads[axes + i]), narrow(output_padding[i])},
                             narrow(output_shape[i])};
  }
  return windows;
}

}  // namespace quoin_ort
