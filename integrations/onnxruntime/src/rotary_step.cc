// RotaryEmbedding, both ONNX's and com.microsoft's.
#include "transformer.h"

namespace quoin_ort {
namespace {

class RotaryStep : public Step {
 public:
  RotaryStep(const Node& node, const Settings& /*settings*/)
      : Step(node),
        is_standard_(node.op == node.type),
        heads_(node.integer("num_heads", 0)),
        pairs_(node.integer("rotary_embedding_dim", 0) / 2) {
    require_known(node, {"interleaved", "num_heads", "rotary_embedding_dim", "scale"}, 4);
    require(node.attribute("scale", 1.0f) == 1, "the scale is not 1");
    inputs = {node.input(0), node.input(1), node.input(2), node.input(3)};
    if (!is_standard_) inputs = {node.input(0), node.input(2), node.input(3), node.input(1)};
    require_floats({inputs[kInput], inputs[kCosines], inputs[kSines]});
    outputs = {node.outputs[0]};
    writes = Strides::kOuter;
    if (node.integer("interleaved", 0) != 0) desc_.pairing = QUOIN_ROTARY_INTERLEAVED;
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_rotary_create, settings, desc_);
  }

  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.dims(kInput)); }

  void plan(Planner& planner) const override {
    const Tensor& given = planner.input(kInput);
    const Dims& table = planner.input(kCosines).dims;
    require(table.size() == (inputs[kPositions] != nullptr ? 2 : 3) && table.back() > 0,
            "the table of cosines has the wrong shape");
    // Without a size to turn, com.microsoft's takes the size of a head from the tables.
    const bool counts_heads = !is_standard_ && pairs_ == 0 && given.rank() == 3;
    const int64_t heads = counts_heads ? given.dims[2] / (2 * table.back()) : heads_;
    const Tensor input = as_heads(given, heads);
    const int64_t pairs = pairs_ != 0 ? pairs_ : input.dims[3] / 2;
    require(pairs > 0 && pairs <= table.back(), "the tables do not fit the size of a head");
    const auto rows_of = [&](Input index) {
      Tensor rows = planner.input(index);
      require(rows.dims == table, "the tables of cosines and sines differ in shape");
      rows.dims = {static_cast<int64_t>(product(table.begin(), table.end() - 1)), pairs};
      rows.strides = {table.back(), 1};
      return rows;
    };
    const Tensor positions =
        plan_positions(planner, input.dims[0], input.dims[2], position(planner, input.dims));
    plan_rotary(
        planner, op_.get(),
        {input, rows_of(kCosines), rows_of(kSines), positions, as_heads(planner.output(0), heads)});
  }

  Strides strides_of_input(size_t input) const override {
    return input == kInput ? Strides::kOuter : Strides::kDense;
  }
  bool may_overwrite(size_t input) const override { return input == kInput; }

 private:
  enum Input { kInput, kCosines, kSines, kPositions };

  Position position(const Planner& planner, const Dims& dims) const {
    const bool has_ids = inputs[kPositions] != nullptr;
    const Tensor& ids = planner.input(has_ids ? kPositions : kCosines);
    if (!is_standard_ && ids.rank() <= 1 && ids.count() == 1) {
      return [&ids](const Frame& frame, int64_t /*batch*/, int64_t token) {
        return std::min<int64_t>(*frame.data<int64_t>(ids), INT32_MAX) + token;
      };
    }
    require(ids.rank() == (has_ids ? 2 : 3) && (ids.dims[0] == dims[0] || ids.dims[0] == 1) &&
                ids.dims[1] == dims[2],
            "there is not a position for each token");
    // Without ids, the tables themselves have a row for each token.
    return [&ids, has_ids](const Frame& frame, int64_t batch, int64_t token) {
      const int64_t index = batch % ids.dims[0] * ids.dims[1] + token;
      return has_ids ? frame.data<int64_t>(ids)[index] : index;
    };
  }

  bool is_standard_;
  int64_t heads_;
  int64_t pairs_;  // 0: the whole head turns.
  quoin_rotary_desc desc_ = QUOIN_ROTARY_DESC_INIT;
  Operator op_ = no_operator();
};

const Matcher kMatcher(Round::kNode, {"RotaryEmbedding", "com.microsoft.RotaryEmbedding"},
                       construct<RotaryStep>);

}  // namespace
}  // namespace quoin_ort
