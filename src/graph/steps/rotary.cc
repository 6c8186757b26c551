#include "graph/steps/rotary.h"

namespace quoin::graph {
namespace {

class RotaryStep final : public Step {
 public:
  RotaryStep(const Operation& rotary, const Settings& settings) : Step(rotary) {
    require_f32(operation);
    quoin_rotary_desc desc = QUOIN_ROTARY_DESC_INIT;
    desc.pairing = operation.as.rotary.pairing;
    call(quoin_rotary_check, settings.context, &desc);
    writes = Strides::kOuter;
  }

  void create(const Settings& settings) override {
    op_ = create_rotary(operation.as.rotary.pairing, settings);
  }

  Strides strides_of_input(size_t input) const override {
    return input == kInput ? Strides::kOuter : Strides::kDense;
  }
  bool may_overwrite(size_t input) const override { return input == kInput; }

  void plan(Planner& planner) const override {
    if (planner.output().count() == 0) return;
    const Tensor given = planner.fitted(planner.input(kInput), Strides::kOuter);
    const Tensor ids = planner.fitted(planner.input(kPositions), Strides::kDense);
    const Dims table = planner.input(kCosines).dims;
    require(table.size() == (ids ? 2 : 3) && table.from_end(1) > 0 &&
                planner.input(kSines).dims == table,
            "the tables of cosines and sines have the wrong shape");
    const int64_t columns = table.from_end(1);
    int64_t heads = operation.as.rotary.heads;
    if (heads == 0 && given.rank() == 3) heads = given.dims[2] / (2 * columns);
    const Tensor input = as_heads(given, heads);
    const int64_t pairs =
        operation.as.rotary.pairs != 0 ? operation.as.rotary.pairs : input.dims[3] / 2;
    require(pairs > 0 && pairs <= columns, "the tables do not fit the size of a head");
    const auto rows_of = [&](size_t index) {
      const Tensor dense = planner.fitted(planner.input(index), Strides::kDense);
      return sliced_along(*reshaped(dense, {dense.count() / columns, columns}), 1, 0, pairs);
    };
    plan_rotation(planner, op_,
                  {input, rows_of(kCosines), rows_of(kSines), positions(planner, input.dims, ids),
                   as_heads(planner.staged(planner.output(), writes), heads)});
  }

 private:
  enum { kCosines = 1, kSines, kPositions };

  static Tensor positions(Planner& planner, const Dims& dims, const Tensor& ids) {
    const int64_t tokens = dims[2];
    if (ids && ids.rank() <= 1 && ids.count() == 1) {
      return plan_positions(planner, dims[0], tokens, ids, true);
    }
    const Dims given = ids ? ids.dims : planner.input(kCosines).dims.slice(0, 2);
    require(given.size() == 2 && (given[0] == dims[0] || given[0] == 1) && given[1] == tokens,
            "there is not a position for each token");
    // Without ids, the tables themselves have a row for each token.
    return plan_positions(
        planner, dims[0], tokens,
        [=, entries = given[0]](const Frame& frame, int64_t entry, int64_t token) {
          const int64_t index = entry % entries * tokens + token;
          return ids ? integer_at(ids.type, frame.data(ids), index) : index;
        });
  }

  Operator op_;
};

}  // namespace

Operator create_rotary(quoin_rotary_pairing pairing, const Settings& settings) {
  quoin_rotary_desc desc = QUOIN_ROTARY_DESC_INIT;
  desc.pairing = pairing;
  return create_operator(quoin_rotary_create, settings, desc);
}

void plan_rotation(Planner& planner, const Operator& op, const Rotation& rotation) {
  require(rotation.cosines.rank() == 2 && rotation.cosines.dims == rotation.sines.dims,
          "the tables of cosines and sines have the wrong shape");
  quoin_rotary_sizes sizes = QUOIN_ROTARY_SIZES_INIT;
  describe(rotation.input, sizes.shape, sizes.input_strides);
  describe(rotation.cosines, sizes.table_shape, sizes.table_strides);
  describe_strides(rotation.output, sizes.output_strides);
  planner.launch(op, quoin_rotary_reshape, sizes, quoin_rotary_setup, Repeat::kEachRun,
                 [input = rotation.input.origin(), cosines = rotation.cosines.origin(),
                  sines = rotation.sines.origin(), positions = rotation.positions.origin(),
                  output = rotation.output.origin()](const Frame& frame, auto& buffers) {
                   buffers.input = frame.data(input);
                   buffers.cosines = frame.data(cosines);
                   buffers.sines = frame.data(sines);
                   buffers.positions = frame.data<int32_t>(positions);
                   buffers.output = frame.data(output);
                 });
}

Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, const Position& position) {
  const Tensor positions = planner.scratch(QUOIN_TYPE_S32, {batch, tokens});
  planner.add([=](const Frame& frame) {
    auto* to = frame.data<int32_t>(positions);
    for (int64_t i = 0; i < batch * tokens; ++i) {
      const int64_t wide = position(frame, i / tokens, i % tokens);
      require(wide >= 0 && wide <= INT32_MAX, "a position is outside the tables");
      to[i] = static_cast<int32_t>(wide);
    }
  });
  return positions;
}

Tensor plan_positions(Planner& planner, int64_t batch, int64_t tokens, const Tensor& given,
                      bool counts_up) {
  require(given.count() >= (counts_up ? 1 : batch * tokens),
          "there is not a position for each token");
  return plan_positions(
      planner, batch, tokens, [=](const Frame& frame, int64_t entry, int64_t token) {
        const int64_t id =
            integer_at(given.type, frame.data(given), counts_up ? 0 : entry * tokens + token);
        return counts_up ? std::min<int64_t>(id, INT32_MAX) + token : id;
      });
}

StepPointer make_rotary(const Operation& operation, const Settings& settings) {
  return std::make_unique<RotaryStep>(operation, settings);
}

}  // namespace quoin::graph
