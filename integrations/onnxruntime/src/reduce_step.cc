// ReduceSum, ReduceMean, ReduceMax and global pooling.
#include <quoin/reduce.h>

#include "spatial_step.h"

namespace quoin_ort {
namespace {

class ReduceStep : public Step {
 public:
  ReduceStep(const Node& node, const Settings& settings)
      : Step(node),
        is_global_(plain_op(node).rfind("Global", 0) == 0),
        keeps_axes_(node.integer("keepdims", 1) != 0) {
    const Form form = take_form(*this, 1);
    rank_of(inputs[0]);
    parameters = {is_global_ ? nullptr : node.input(1)};
    layouts = keeps_axes_ ? Layouts::kSame : Layouts::kFree;
    reads = Strides::kAny;
    writes = Strides::kOuter;

    set_conversion(desc_, form.type, form.inputs[0], form.outputs[0]);
    desc_.reduction = QUOIN_REDUCE_MEAN;
    if (node.op == "ReduceSum") desc_.reduction = QUOIN_REDUCE_SUM;
    if (node.op == "ReduceMax" || node.op == "GlobalMaxPool") desc_.reduction = QUOIN_REDUCE_MAX;
    call(quoin_reduce_check, settings.context, &desc_);
    if (form.quantized && desc_.reduction != QUOIN_REDUCE_MAX) check_count();
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_reduce_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override {
    const Dims& input = shapes.dims(0);
    const size_t axes = axes_of(integer_list(*this, shapes, 0, "axes"), input.size());
    Dims dims;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      const bool reduced = (axes >> axis & 1) != 0;
      if (!reduced || keeps_axes_) dims.push_back(reduced ? 1 : input[axis]);
    }
    shapes.set_output(0, dims);
  }

  void plan(Planner& planner) const override {
    quoin_reduce_sizes sizes = QUOIN_REDUCE_SIZES_INIT;
    const size_t rank = planner.input(0).rank();
    sizes.axes = axes_of(integer_list(*this, planner, 0, "axes"), rank);
    Tensor to = planner.output(0);
    for (size_t axis = 0; axis < rank && !keeps_axes_; ++axis) {
      if ((sizes.axes >> axis & 1) == 0) continue;
      to.dims.insert(to.dims.begin() + static_cast<ptrdiff_t>(axis), 1);
      to.strides.insert(to.strides.begin() + static_cast<ptrdiff_t>(axis), 1);
    }
    const Tensor from = describe_tensors(planner, planner.input(0), to, sizes);
    launch_between(planner, op_, quoin_reduce_reshape, sizes, quoin_reduce_setup, from, to);
  }

 private:
  // A bit for each reduced axis.
  size_t axes_of(const Dims& listed, size_t rank) const {
    require(rank <= QUOIN_MAX_RANK, "a tensor's rank is above 6");
    const size_t all = (size_t{1} << rank) - 1;
    if (is_global_) {
      require(rank >= 2, "the input has no channels");
      return nodes[0]->integer("channels_last", 0) != 0 ? all / 2 - 1 : all - 3;
    }
    if (listed.empty()) return nodes[0]->integer("noop_with_empty_axes", 0) != 0 ? 0 : all;
    size_t axes = 0;
    for (const int64_t axis : listed) axes |= size_t{1} << to_axis(axis, rank);
    return axes;
  }

  // Quoin checks this at reshape, which is too late to hand the node back.
  void check_count() const {
    const Value* given = parameters[0];
    if (given != nullptr && !given->constant) return;
    const Dims& dims = inputs[0]->dims;
    const size_t axes = axes_of(
        given != nullptr ? given->integers() : nodes[0]->attribute("axes", Dims()), dims.size());
    double count = 1;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if ((axes >> axis & 1) != 0 && dims[axis] >= 0) count *= static_cast<double>(dims[axis]);
    }
    require(count <= 1 << 23, "more than 2^23 codes are summed");
  }

  bool is_global_;
  bool keeps_axes_;
  quoin_reduce_desc desc_ = QUOIN_REDUCE_DESC_INIT;
  Operator op_ = no_operator();
};

const Matcher kMatcher(Round::kNode,
                       {"ReduceSum", "ReduceMean", "ReduceMax", "GlobalAveragePool",
                        "GlobalMaxPool", "com.microsoft.QLinearGlobalAveragePool"},
                       construct<ReduceStep>);

}  // namespace
}  // namespace quoin_ort
