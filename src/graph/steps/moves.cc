// Operations that only move elements. Where the codes keep their scale and strides allow it, most
// move nothing.
#include "graph/ir/moves.h"

#include <quoin/gather.h>

#include "graph/steps/steps.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

// A part is one of several inputs or of several outputs.
class MoveStep : public Step {
 public:
  MoveStep(const Operation& move, const Settings& settings) : Step(move) {
    reads = Strides::kAny;
    writes = Strides::kOuter;
    for (size_t part = 0; part < parts(); ++part) {
      support(!is_4bit(from(part).type()), "the elements are 4-bit");
      if (keeps_bits(part)) continue;
      const quoin_copy_desc desc = desc_of(part);
      support(is_8bit(desc.input_type), "the inputs and outputs differ in type");
      call(quoin_copy_check, settings.context, &desc);
    }
  }

  void create(const Settings& settings) override {
    rescalers_.resize(parts());
    for (size_t part = 0; part < parts(); ++part) {
      if (!keeps_bits(part))
        rescalers_[part] = create_operator(quoin_copy_create, settings, desc_of(part));
    }
  }

 protected:
  bool keeps_bits(size_t part) const {
    return operation.kind == QUOIN_OP_REINTERPRET || same_encoding(from(part), to(part));
  }

  quoin_copy_desc desc_of(size_t part) const {
    quoin_copy_desc desc = QUOIN_COPY_DESC_INIT;
    set_encodings(desc, from(part), to(part));
    return desc;
  }

  // Makes an output of `view`, whose shape may differ.
  void forward(Planner& planner, const Tensor& view, size_t part = 0) const {
    if (keeps_bits(part)) return planner.forward(view, part);
    const Tensor output = planner.output(part);
    const Tensor source = view.dims == output.dims
                              ? view
                              : *reshaped(planner.fitted(view, Strides::kDense), output.dims);
    planner.copy(rescalers_[part], source, output);
  }

  std::vector<Operator> rescalers_;  // By part. Null where the bits stay.

 private:
  size_t parts() const { return std::max(operation.data_inputs(), operation.outputs.size()); }
  const Value& from(size_t part) const { return *operation.inputs[part % operation.data_inputs()]; }
  const Value& to(size_t part) const { return *operation.outputs[part % operation.outputs.size()]; }
};

class ViewStep final : public MoveStep {
 public:
  ViewStep(const Operation& view, const Settings& settings) : MoveStep(view, settings) {
    // Attention writes its heads side by side as easily as apart, and the next product wants that.
    // What leaves the graph must be written in full, so it may as well be made there.
    const Value& input = *operation.inputs[0];
    const bool follows_attention =
        input.producer != nullptr &&
        (input.has_shortcut || input.producer->kind == QUOIN_OP_ATTENTION);
    makes_offers = keeps_bits(0) && input.uses - input.shape_uses == 1 &&
                   (operation.kind == QUOIN_OP_TRANSPOSE
                        ? follows_attention
                        : operation.kind == QUOIN_OP_RESHAPE && operation.outputs[0]->escapes);
  }

  void offer_homes(const Tensor& output, const Shapes& shapes, const Offer& offer) const override {
    if (operation.kind == QUOIN_OP_RESHAPE) {
      return offer(0, *reshaped(output, shapes.dims(operation.inputs[0])));
    }
    const Dims order = transpose_order(operation, shapes);
    Dims inverse = order;
    for (size_t axis = 0; axis < order.size(); ++axis)
      inverse[order[axis]] = static_cast<int64_t>(axis);
    offer(0, permuted(output, inverse));
  }

  void plan(Planner& planner) const override {
    const Tensor input = planner.input(0);
    const quoin_op kind = operation.kind;
    if (kind == QUOIN_OP_SPLIT) {
      return for_each_part(operation, input, planner.shapes(),
                           [&](size_t i, const Tensor& part) { forward(planner, part, i); });
    }
    const bool changes_strides =
        kind == QUOIN_OP_TRANSPOSE || kind == QUOIN_OP_SLICE || kind == QUOIN_OP_EXPAND;
    forward(planner, changes_strides ? view_of(operation, input, planner.shapes()) : input);
  }
};

class ConcatStep final : public MoveStep {
 public:
  ConcatStep(const Operation& concat, const Settings& settings) : MoveStep(concat, settings) {
    makes_offers = true;
  }

  void offer_homes(const Tensor& output, const Shapes& shapes, const Offer& offer) const override {
    for_each_part(operation, output, shapes, [&](size_t i, const Tensor& part) {
      if (keeps_bits(i)) offer(i, part);
    });
  }

  void plan(Planner& planner) const override {
    for_each_part(operation, planner.output(), planner.shapes(), [&](size_t i, const Tensor& part) {
      planner.copy(rescalers_[i], planner.input(i), part);
    });
  }
};

class GatherStep final : public MoveStep {
 public:
  GatherStep(const Operation& gather, const Settings& settings) : MoveStep(gather, settings) {
    support(keeps_bits(0), "the input and the output differ in quantization");
    const Value& indices = *operation.inputs[1];
    is_view_ = indices.is_constant() && indices.count() == 1;
    if (!is_view_) reads = writes = Strides::kDense;
  }

  void create(const Settings& settings) override {
    quoin_gather_desc desc = QUOIN_GATHER_DESC_INIT;
    desc.index_size = static_cast<uint32_t>(size_of(operation.inputs[1]->type()));
    if (!is_view_) op_ = create_operator(quoin_gather_create, settings, desc);
  }

  void plan(Planner& planner) const override {
    const Tensor input = planner.input(0);
    const size_t axis = to_axis(operation.as.axis, input.rank());
    const int64_t rows = input.dims[axis];
    if (is_view_) {
      const int64_t index = list_of(operation.inputs[1])[0];
      require(index >= -rows && index < rows, "an index is out of range");
      return planner.forward(entry_of(input, index < 0 ? index + rows : index, axis));
    }
    const Tensor table = planner.fitted(input, reads);
    const Tensor indices = planner.fitted(planner.input(1), reads);
    const Tensor output = planner.staged(planner.output(), writes);
    quoin_gather_sizes sizes = QUOIN_GATHER_SIZES_INIT;
    const auto row_bytes =
        product(input.dims, axis + 1) * static_cast<int64_t>(size_of(input.type));
    sizes.input_shape = to_shape({product(input.dims, 0, axis), rows, row_bytes});
    sizes.index_count = indices.count();
    planner.launch(op_, quoin_gather_reshape, sizes, quoin_gather_setup, Repeat::kEachRun,
                   [=](const Frame& frame, auto& buffers) {
                     buffers.input = frame.data(table);
                     buffers.indices = frame.data(indices);
                     buffers.output = frame.data(output);
                   });
  }

 private:
  bool is_view_;
  Operator op_;
};

// Depth to space, and its inverse.
class BlocksStep final : public MoveStep {
 public:
  using MoveStep::MoveStep;

  void plan(Planner& planner) const override {
    const quoin_op_blocks& given = operation.as.blocks;
    const Tensor input = as_picture(planner.input(0), given.layout);
    const Tensor output = as_picture(planner.output(), given.layout);
    if (output.count() == 0) return;
    const bool to_space = given.to_depth == 0;
    const Tensor& deep = to_space ? input : output;
    const Tensor& wide = to_space ? output : input;
    const int64_t side = given.size;
    const int64_t batch = wide.dims[0];
    const int64_t channels = wide.dims[1];
    const int64_t height = deep.dims[2];
    const int64_t width = deep.dims[3];
    // Both become [N, C, H, side, W, side]. Strides can always split an axis.
    const Tensor blocks = *reshaped(wide, {batch, channels, height, side, width, side});
    const Tensor stacks =
        given.channels_outermost != 0
            ? permuted(*reshaped(deep, {batch, channels, side, side, height, width}),
                       {0, 1, 4, 2, 5, 3})
            : permuted(*reshaped(deep, {batch, side, side, channels, height, width}),
                       {0, 3, 4, 1, 5, 2});
    if (to_space && given.channels_outermost != 0 && deep.channels_last) {
      return spread_in_bands(planner, stacks, blocks, wide.channels_last);
    }
    planner.copy(rescalers_[0], to_space ? stacks : blocks, to_space ? blocks : stacks);
  }

 private:
  // Here no axis is long and contiguous on both sides. Two plain transposes are several times
  // faster than one such copy, if what lies between them stays in L2.
  void spread_in_bands(Planner& planner, const Tensor& stacks, const Tensor& blocks,
                       bool channels_last) const {
    constexpr size_t kMostBands = 256;
    const auto height = static_cast<size_t>(stacks.dims[2]);
    const size_t rows = std::max(kPlaneBytes * planner.max_threads() / (stacks.bytes() / height),
                                 height / kMostBands + 1);
    Dims dims = stacks.dims;
    dims[2] = static_cast<int64_t>(std::min(rows, height));
    const int64_t side = dims[3];
    // A plane for each place in a block, with the output's layout.
    const Tensor planes =
        channels_last
            ? permuted(
                  planner.scratch(stacks.type, {dims[0], side, side, dims[2], dims[4], dims[1]}),
                  {0, 5, 3, 1, 4, 2})
            : permuted(
                  planner.scratch(stacks.type, {dims[0], dims[1], side, side, dims[2], dims[4]}),
                  {0, 1, 4, 2, 5, 3});
    for (int64_t first = 0; first < stacks.dims[2]; first += dims[2]) {
      const int64_t count = std::min(dims[2], stacks.dims[2] - first);
      const Tensor band = sliced_along(planes, 2, 0, count);
      planner.copy(sliced_along(stacks, 2, first, count), band);
      planner.copy(rescalers_[0], band, sliced_along(blocks, 2, first, count));
    }
  }
};

}  // namespace

StepPointer make_view(const Operation& operation, const Settings& settings) {
  return std::make_unique<ViewStep>(operation, settings);
}

StepPointer make_concat(const Operation& operation, const Settings& settings) {
  return std::make_unique<ConcatStep>(operation, settings);
}

StepPointer make_gather(const Operation& operation, const Settings& settings) {
  return std::make_unique<GatherStep>(operation, settings);
}

StepPointer make_blocks(const Operation& operation, const Settings& settings) {
  return std::make_unique<BlocksStep>(operation, settings);
}

}  // namespace quoin::graph
