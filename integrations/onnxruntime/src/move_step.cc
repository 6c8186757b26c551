// Transpose, Slice, Split, Concat, Pad, DepthToSpace and SpaceToDepth. Where the codes keep their
// scale and strides allow it, the first four move nothing.
#include <quoin/copy.h>

#include <array>
#include <cstring>
#include <numeric>

#include "reshaping.h"
#include "spatial_step.h"

namespace quoin_ort {
namespace {

// A part is one of several inputs or of several outputs.
class MoveStep : public Step {
 public:
  MoveStep(const Node& node, const Settings& settings, Layouts its_layouts, size_t data_inputs = 1)
      : Step(node) {
    require(std::count(node.outputs.begin(), node.outputs.end(), nullptr) == 0,
            "an output is omitted");
    if (node.outputs[0]->type == QUOIN_TYPE_S32) {
      inputs.assign(node.inputs.begin(), node.inputs.begin() + static_cast<ptrdiff_t>(data_inputs));
      outputs = node.outputs;
      form_ = {QUOIN_TYPE_S32, false, {inputs.size(), {0, 1}}, {outputs.size(), {0, 1}}, {}};
    } else {
      form_ = take_form(*this, data_inputs);
    }
    rank_of(inputs[0]);
    layouts = its_layouts;
    reads = Strides::kAny;
    writes = Strides::kOuter;
    for (size_t part = 0; part < parts(); ++part) {
      const quoin_copy_desc desc = desc_of(part);
      call(quoin_copy_check, settings.context, &desc);
    }
  }

  void create(const Settings& settings) override {
    for (size_t part = 0; part < parts(); ++part) {
      ops_.push_back(keeps_codes(part) && node().op != "Pad"
                         ? no_operator()
                         : create_operator(quoin_copy_create, settings, desc_of(part)));
    }
  }

 protected:
  using Element = std::array<char, 4>;

  const Node& node() const { return *nodes[0]; }

  bool keeps_codes(size_t part) const {
    const quoin_copy_desc desc = desc_of(part);
    return desc.input_quantization == desc.output_quantization;
  }

  void copy(Planner& planner, size_t part, const Tensor& view, const Tensor& to,
            quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT, Element pad_value = {}) const {
    if (ops_[part] == nullptr) return planner.copy(view, to);
    if (to.count() == 0) return;
    const Tensor from = describe_tensors(planner, view, to, sizes);
    quoin_operator* op = planner.reshape(ops_[part].get(), quoin_copy_reshape, sizes);
    planner.add([=](const Frame& frame) {
      frame.execute(op, quoin_copy_setup,
                    quoin_copy_buffers{sizeof(quoin_copy_buffers), frame.data(from), frame.data(to),
                                       nullptr, 0, pad_value.data()});
    });
  }

  void forward(Planner& planner, const Tensor& view, size_t output = 0) const {
    if (keeps_codes(output)) return planner.forward(view, output);
    copy(planner, output, view, planner.output(output));
  }

  Form form_;
  quoin_padding padding_ = QUOIN_PAD_CONSTANT;

 private:
  size_t parts() const { return std::max(form_.inputs.size(), form_.outputs.size()); }

  quoin_copy_desc desc_of(size_t part) const {
    quoin_copy_desc desc = QUOIN_COPY_DESC_INIT;
    set_conversion(desc, form_.type, form_.inputs[part % form_.inputs.size()],
                   form_.outputs[part % form_.outputs.size()]);
    desc.padding = padding_;
    return desc;
  }

  std::vector<Operator> ops_;  // By part. Null where Planner::copy will do.
};

class TransposeStep : public MoveStep {
 public:
  TransposeStep(const Node& node, const Settings& settings)
      : MoveStep(node, settings, Layouts::kFree) {}

  void infer(Shapes& shapes) const override {
    Dims dims;
    for (const int64_t axis : order(shapes.dims(0).size())) dims.push_back(shapes.dims(0)[axis]);
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    forward(planner, permuted(planner.input(0), order(planner.input(0).rank())));
  }

 private:
  Dims order(size_t rank) const {
    Dims reversed(rank);
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    Dims perm = node().attribute("perm", reversed);
    require(std::is_permutation(perm.begin(), perm.end(), reversed.begin(), reversed.end()),
            "perm does not name each axis once");
    return perm;
  }
};

class SliceStep : public MoveStep {
 public:
  SliceStep(const Node& node, const Settings& settings) : MoveStep(node, settings, Layouts::kSame) {
    parameters = {node.input(1), node.input(2), node.input(3), node.input(4)};
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, cut_of(shapes).sizes); }

  void plan(Planner& planner) const override {
    const Cut cut = cut_of(planner);
    forward(planner, sliced(planner.input(0), cut.starts, cut.sizes, cut.steps));
  }

 private:
  struct Cut {
    Dims starts;
    Dims sizes;
    Dims steps;
  };

  Cut cut_of(const Shapes& shapes) const {
    const Dims& dims = shapes.dims(0);
    const Dims starts = integer_list(*this, shapes, 0, "starts");
    const Dims ends = integer_list(*this, shapes, 1, "ends");
    Dims steps = integer_list(*this, shapes, 3, "steps");
    if (steps.empty()) steps.assign(starts.size(), 1);
    require(ends.size() == starts.size() && steps.size() == starts.size(),
            "starts, ends and steps differ in length");
    const std::vector<size_t> axes =
        axes_or_first(integer_list(*this, shapes, 2, "axes"), starts.size(), dims.size());
    Cut cut = {Dims(dims.size(), 0), dims, Dims(dims.size(), 1)};
    for (size_t i = 0; i < axes.size(); ++i) {
      const Range range = slice_range(dims[axes[i]], starts[i], ends[i], steps[i]);
      cut.starts[axes[i]] = range.first;
      cut.sizes[axes[i]] = range.count;
      cut.steps[axes[i]] = steps[i];
    }
    return cut;
  }
};

class SplitStep : public MoveStep {
 public:
  SplitStep(const Node& node, const Settings& settings) : MoveStep(node, settings, Layouts::kSame) {
    parameters = {node.input(1)};
  }

  void infer(Shapes& shapes) const override {
    Dims dims = shapes.dims(0);
    const size_t axis = to_axis(node().integer("axis", 0), dims.size());
    const Dims sizes = integer_list(*this, shapes, 0, "split");
    require(sizes.empty() || sizes.size() == outputs.size(), "split does not fit the outputs");
    const auto count = static_cast<int64_t>(outputs.size());
    int64_t left = dims[axis];
    const int64_t share = (left + count - 1) / count;
    for (size_t i = 0; i < outputs.size(); ++i) {
      dims[axis] = sizes.empty() ? std::min(share, left) : sizes[i];
      require(dims[axis] >= 0 && dims[axis] <= left, "split does not add up to the axis");
      left -= dims[axis];
      shapes.set_output(i, dims);
    }
    require(left == 0, "split does not add up to the axis");
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const size_t axis = to_axis(node().integer("axis", 0), input.rank());
    Dims starts(input.rank(), 0);
    for (size_t i = 0; i < outputs.size(); ++i) {
      forward(planner, sliced(input, starts, planner.output(i).dims), i);
      starts[axis] += planner.output(i).dims[axis];
    }
  }
};

class ConcatStep : public MoveStep {
 public:
  ConcatStep(const Node& node, const Settings& settings)
      : MoveStep(node, settings, Layouts::kSame,
                 node.op == "Concat" ? node.inputs.size() : node.inputs.size() / 3) {}

  void infer(Shapes& shapes) const override {
    Dims dims = shapes.dims(0);
    const size_t axis = to_axis(node().integer("axis", 1), dims.size());
    Dims starts(dims.size(), 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Dims& part = shapes.dims(i);
      require(part.size() == dims.size(), "the inputs differ in rank");
      dims[axis] = part[axis];
      require(part == dims, "the inputs differ along another axis");
      if (keeps_codes(i)) shapes.place(i, starts);
      starts[axis] += part[axis];
    }
    dims[axis] = starts[axis];
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    const Tensor& output = planner.output(0);
    const size_t axis = to_axis(node().integer("axis", 1), output.rank());
    Dims starts(output.rank(), 0);
    for (size_t i = 0; i < inputs.size(); ++i) {
      copy(planner, i, planner.input(i), sliced(output, starts, planner.input(i).dims));
      starts[axis] += planner.input(i).dims[axis];
    }
  }
};

class PadStep : public MoveStep {
 public:
  PadStep(const Node& node, const Settings& settings)
      : MoveStep(node, settings, Layouts::kSame), value_(node.attribute("value", 0.0F)) {
    padding_ = index_of(node.text("mode", "constant"), {"constant", "edge", "reflect", "wrap"},
                        "the mode is unknown");
    require(node.version >= 2, "opset 1 lists the pads in another order");
    parameters = {node.input(1), node.input(2), node.input(3)};
    if (parameters[1] != nullptr && is_real_constant(parameters[1])) {
      for (const double value : take_real_constant(parameters[1], nodes)) value_ = value;
      parameters[1] = nullptr;
    }
  }

  void infer(Shapes& shapes) const override {
    Dims dims = shapes.dims(0);
    const auto [before, after] = pads_of(shapes);
    for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] += before[axis] + after[axis];
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    const Tensor& input = planner.input(0);
    const Tensor& output = planner.output(0);
    require(input.rank() <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
    const auto [before, after] = pads_of(planner);
    quoin_copy_sizes sizes = QUOIN_COPY_SIZES_INIT;
    Dims starts(input.rank());
    Dims kept(input.rank());
    // Negative pads crop.
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      starts[axis] = std::max<int64_t>(-before[axis], 0);
      kept[axis] =
          std::max<int64_t>(input.dims[axis] + std::min<int64_t>(after[axis], 0) - starts[axis], 0);
      sizes.pads_before[axis] = std::clamp<int64_t>(before[axis], 0, output.dims[axis]);
      sizes.pads_after[axis] = output.dims[axis] - kept[axis] - sizes.pads_before[axis];
    }
    copy(planner, 0, sliced(input, starts, kept), output, sizes, pad_value(planner));
  }

 private:
  // Before and after each axis.
  std::array<Dims, 2> pads_of(const Shapes& shapes) const {
    const size_t rank = shapes.dims(0).size();
    const Dims listed = integer_list(*this, shapes, 0, "pads");
    const Dims axes = integer_list(*this, shapes, 2, "axes");
    const size_t count = axes.empty() ? rank : axes.size();
    require(listed.size() == 2 * count, "there are not two pads for each axis");
    const std::vector<size_t> targets = axes_or_first(axes, count, rank);
    std::array<Dims, 2> pads = {Dims(rank, 0), Dims(rank, 0)};
    for (size_t i = 0; i < listed.size(); ++i) {
      require(listed[i] > INT64_MIN / 4 && listed[i] < INT64_MAX / 4, "a pad is too large");
      pads[i / count][targets[i % count]] = listed[i];
    }
    return pads;
  }

  Element pad_value(const Shapes& shapes) const {
    const std::vector<double> given =
        parameters[1] != nullptr ? shapes.reals(1) : std::vector<double>();
    double value = given.empty() ? value_ : given[0];
    if (form_.quantized) value = quantize(static_cast<float>(value), form_.outputs[0], form_.type);
    Element element;
    if (form_.type == QUOIN_TYPE_F32) {
      const auto real = static_cast<float>(value);
      std::memcpy(element.data(), &real, sizeof real);
    } else {
      const auto integer = static_cast<int32_t>(value);
      std::memcpy(element.data(), &integer, sizeof integer);
      if (is_8bit(form_.type)) element[0] = static_cast<char>(integer);
    }
    return element;
  }

  double value_;
};

// DepthToSpace and its inverse.
class BlockStep : public MoveStep {
 public:
  BlockStep(const Node& node, const Settings& settings)
      : MoveStep(node, settings, Layouts::kFree),
        to_space_(node.op == "DepthToSpace"),
        block_(node.integer("blocksize", 0)),
        channels_outermost_(
            index_of(node.text("mode", "DCR"), {"DCR", "CRD"}, "the mode is unknown") == 1) {
    require(block_ >= 1 && block_ <= 65536, "blocksize is not 1 to 65536");
  }

  void infer(Shapes& shapes) const override {
    const Dims& in = shapes.dims(0);
    const int64_t area = block_ * block_;
    require(in.size() == 4, "the input's rank is not 4");
    require(to_space_ ? in[1] % area == 0 : in[2] % block_ == 0 && in[3] % block_ == 0,
            "blocksize does not divide the input");
    shapes.set_output(0, to_space_ ? Dims{in[0], in[1] / area, in[2] * block_, in[3] * block_}
                                   : Dims{in[0], in[1] * area, in[2] / block_, in[3] / block_});
  }

  void plan(Planner& planner) const override {
    const Tensor& deep = to_space_ ? planner.input(0) : planner.output(0);
    const Tensor& wide = to_space_ ? planner.output(0) : planner.input(0);
    const int64_t batch = wide.dims[0];
    const int64_t channels = wide.dims[1];
    const int64_t height = deep.dims[2];
    const int64_t width = deep.dims[3];
    // Both become [N, C, H, block, W, block]. Strides can always split an axis.
    const Tensor blocks = reshaped(wide, {batch, channels, height, block_, width, block_}).value();
    const Tensor stacks =
        channels_outermost_
            ? permuted(reshaped(deep, {batch, channels, block_, block_, height, width}).value(),
                       {0, 1, 4, 2, 5, 3})
            : permuted(reshaped(deep, {batch, block_, block_, channels, height, width}).value(),
                       {0, 3, 4, 1, 5, 2});
    if (to_space_ && channels_outermost_ && deep.channels_last && deep.count() != 0) {
      return spread_in_bands(planner, stacks, blocks, wide.channels_last);
    }
    copy(planner, 0, to_space_ ? stacks : blocks, to_space_ ? blocks : stacks);
  }

 private:
  // Here no axis is long and contiguous on both sides. Two plain transposes are several times
  // faster than one such copy, if what lies between them stays in L2.
  void spread_in_bands(Planner& planner, const Tensor& stacks, const Tensor& blocks,
                       bool channels_last) const {
    constexpr size_t kBandBytes = 256 << 10;
    constexpr size_t kMostBands = 256;
    const auto height = static_cast<size_t>(stacks.dims[2]);
    const size_t row_bytes = stacks.count() / height * size_of(stacks.type);
    const size_t rows =
        std::max(kBandBytes * planner.max_threads() / row_bytes, height / kMostBands + 1);
    Dims dims = stacks.dims;
    dims[2] = static_cast<int64_t>(std::min(rows, height));
    // A plane for each place in a block, with the output's layout.
    const Tensor planes =
        channels_last
            ? permuted(planner.scratch(stacks.type,
                                       {dims[0], block_, block_, dims[2], dims[4], dims[1]}),
                       {0, 5, 3, 1, 4, 2})
            : permuted(planner.scratch(stacks.type,
                                       {dims[0], dims[1], block_, block_, dims[2], dims[4]}),
                       {0, 1, 4, 2, 5, 3});
    for (Dims starts(6); starts[2] < stacks.dims[2]; starts[2] += dims[2]) {
      dims[2] = std::min(dims[2], stacks.dims[2] - starts[2]);
      const Tensor band = sliced(planes, Dims(6), dims);
      planner.copy(sliced(stacks, starts, dims), band);
      copy(planner, 0, band, sliced(blocks, starts, dims));
    }
  }

  bool to_space_;
  int64_t block_;
  bool channels_outermost_;
};

template <typename SomeStep>
StepPointer unless_shape(const Node& node, const Settings& settings) {
  return node.output(0) != nullptr && node.output(0)->is_shape
             ? nullptr
             : construct<SomeStep>(node, settings);
}

const Matcher kTranspose(Round::kNode, {"Transpose"}, construct<TransposeStep>);
const Matcher kSlice(Round::kNode, {"Slice"}, unless_shape<SliceStep>);
const Matcher kSplit(Round::kNode, {"Split"}, construct<SplitStep>);
const Matcher kConcat(Round::kNode, {"Concat", "com.microsoft.QLinearConcat"},
                      unless_shape<ConcatStep>);
const Matcher kPad(Round::kNode, {"Pad"}, construct<PadStep>);
const Matcher kBlocks(Round::kNode, {"DepthToSpace", "SpaceToDepth"}, construct<BlockStep>);

}  // namespace
}  // namespace quoin_ort
