// MaxPool, AveragePool and QLinearAveragePool.
#include <quoin/pool.h>

#include "spatial_step.h"
#include "window.h"

namespace quoin_ort {
namespace {

class PoolStep : public Step {
 public:
  PoolStep(const Node& node, const Settings& settings)
      : Step(node), is_nhwc_(node.integer("channels_last", 0) != 0) {
    require(node.output(1) == nullptr, "the indices of the maxima are asked for");
    const Form form = take_form(*this, 1);
    rank_ = node.attribute("kernel_shape", Dims()).size() + 2;
    require(rank_ >= 3 && rank_ <= 5, "the pooling is not 1-D, 2-D or 3-D");
    require(rank_ < 5 || node.op == "MaxPool" || !form.quantized,
            "a 3-D average of codes would be rounded twice");
    read_axes(node);
    if (rank_ < 5 && !is_nhwc_) {
      layouts = Layouts::kLast;
      reads = writes = Strides::kRows;
    }

    set_conversion(desc_, form.type, form.inputs[0], form.outputs[0]);
    if (node.op != "MaxPool") {
      desc_.pooling = node.integer("count_include_pad", 0) != 0 ? QUOIN_POOL_AVERAGE_PADDED
                                                                : QUOIN_POOL_AVERAGE;
    }
    desc_.ceil_mode = node.integer("ceil_mode", 0) != 0 ? 1 : 0;
    for (const quoin_pool_desc& desc : {plane_desc(), depth_desc()})
      call(quoin_pool_check, settings.context, &desc);
  }

  void create(const Settings& settings) override {
    plane_op_ = create_operator(quoin_pool_create, settings, plane_desc());
    if (rank_ == 5) depth_op_ = create_operator(quoin_pool_create, settings, depth_desc());
  }

  void infer(Shapes& shapes) const override {
    Dims dims = shapes.dims(0);
    require(dims.size() == rank_, "the input's rank does not fit kernel_shape");
    for (size_t from_end = 1; from_end <= rank_ - 2; ++from_end) {
      int64_t& size = dims[rank_ - from_end - (is_nhwc_ ? 1 : 0)];
      size = count_windows(windows_[3 - from_end], size);
    }
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    const Tensor from = as_picture(planner.input(0));
    const Tensor to = as_picture(planner.output(0));
    quoin_pool_sizes sizes = QUOIN_POOL_SIZES_INIT;
    if (rank_ < 5) {
      describe_pictures(from, to, sizes);
      return launch(planner, plane_op_, sizes, windows_[1], windows_[2], from, to);
    }
    // A box's maximum or mean is that of its planes' maxima or means.
    Dims dims = to.dims;
    dims[2] = from.dims[2];
    const Tensor planes = planner.scratch(to.type, dims);
    describe_dense(from.dims, 3, sizes);
    launch(planner, plane_op_, sizes, windows_[1], windows_[2], from, planes);
    describe_dense(dims, 2, sizes);
    launch(planner, depth_op_, sizes, windows_[0], Window(), planes, to);
  }

 private:
  // read_windows takes two axes, so a third is read from a copy of the node that has only that one.
  void read_axes(const Node& node) {
    Node plane = node;
    Node stack = node;
    for (const char* name : {"kernel_shape", "strides", "dilations", "pads"}) {
      const Dims values = node.attribute(name, Dims());
      Dims lists[2];
      for (size_t i = 0; i < values.size(); ++i)
        lists[rank_ == 5 && i % 3 == 0 ? 1 : 0].push_back(values[i]);
      plane.attributes[name] = lists[0];
      stack.attributes[name] = lists[1];
    }
    const auto read = [](const Node& part) {
      Dims dims = part.attribute("kernel_shape", Dims());
      dims.insert(dims.begin(), 2, 1);
      return read_windows(part, dims);
    };
    const std::array<Window, 2> last_two = read(plane);
    windows_ = {rank_ == 5 ? read(stack)[1] : Window(), last_two[0], last_two[1]};
  }

  quoin_pool_desc desc_for(const Window& height, const Window& width) const {
    quoin_pool_desc desc = desc_;
    desc.kernel_height = height.kernel;
    desc.kernel_width = width.kernel;
    desc.stride_height = height.stride;
    desc.stride_width = width.stride;
    desc.dilation_height = height.dilation;
    desc.dilation_width = width.dilation;
    return desc;
  }

  quoin_pool_desc plane_desc() const { return desc_for(windows_[1], windows_[2]); }

  quoin_pool_desc depth_desc() const {
    quoin_pool_desc desc = desc_for(windows_[0], Window());
    desc.input_quantization = desc.output_quantization;
    return desc;
  }

  int64_t count_windows(Window window, int64_t size) const {
    if (desc_.ceil_mode == 0) return window.output(size);
    window.given = window.padding(size);
    window.mode = Window::Mode::kExplicit;
    window.given.end += window.stride - 1;
    const int64_t count = window.output(size);
    return (count - 1) * window.stride >= size + window.given.begin ? count - 1 : count;
  }

  Tensor as_picture(const Tensor& tensor) const {
    if (!is_nhwc_) return tensor;
    Tensor picture = permuted(tensor, rank_ == 4 ? Dims{0, 3, 1, 2} : Dims{0, 2, 1});
    picture.channels_last = true;
    return picture;
  }

  static void launch(Planner& planner, const Operator& op, quoin_pool_sizes sizes,
                     const Window& height, const Window& width, const Tensor& from,
                     const Tensor& to) {
    const Padding vertical = height.padding(static_cast<int64_t>(sizes.height));
    const Padding horizontal = width.padding(static_cast<int64_t>(sizes.width));
    sizes.pad_top = vertical.begin;
    sizes.pad_bottom = vertical.end;
    sizes.pad_left = horizontal.begin;
    sizes.pad_right = horizontal.end;
    launch_between(planner, op, quoin_pool_reshape, sizes, quoin_pool_setup, from, to);
  }

  bool is_nhwc_;  // The node's own order of axes has the channels last.
  size_t rank_;
  std::array<Window, 3> windows_;  // Depth, height and width.
  quoin_pool_desc desc_ = QUOIN_POOL_DESC_INIT;
  Operator plane_op_ = no_operator();
  Operator depth_op_ = no_operator();
};

const Matcher kMatcher(Round::kNode, {"MaxPool", "AveragePool", "com.microsoft.QLinearAveragePool"},
                       construct<PoolStep>);

}  // namespace
}  // namespace quoin_ort
