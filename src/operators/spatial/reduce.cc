#include "driver/spatial/reduce.h"

#include <quoin/reduce.h>

#include "operators/spatial/spatial.h"
#include "operators/strides.h"

namespace quoin {
namespace {

struct Reduce : Spatial {
  ReducePlan plan;
  quoin_reduction reduction;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Reduce&>(base);
  if (op.output_is_empty) return;
  run_reduce(op.plan, op.elements, op.input, op.output, op.workspace, threads);
}

constexpr OperatorType kReduce = {"reduce", run};

quoin_status read_desc(const quoin_context* given_context, const quoin_reduce_desc* given,
                       Context& context, quoin_reduce_desc& desc, quoin_error* error) {
  desc = QUOIN_REDUCE_DESC_INIT;
  QUOIN_TRY(read_spatial_desc(given_context, given, false, context, desc, error));
  QUOIN_REQUIRE(desc.reduction <= QUOIN_REDUCE_MAX, error,
                "reduction is %u, which is not a quoin_reduction", desc.reduction);
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_reduce_desc, desc, QUOIN_REDUCE_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_reduce_sizes, sizes, QUOIN_REDUCE_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_reduce_buffers, buffers, QUOIN_REDUCE_BUFFERS_INIT)

quoin_status quoin_reduce_check(const quoin_context* context, const quoin_reduce_desc* desc,
                                quoin_error* error) {
  Context chosen;
  quoin_reduce_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_reduce_create(const quoin_context* context, const quoin_reduce_desc* desc,
                                 quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_reduce_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Reduce> made;
  QUOIN_TRY(made.allocate(kReduce, chosen, error));
  start_spatial(*made, conversion_of(checked), chosen.level);
  made->reduction = checked.reduction;
  made->plan.combiner =
      Combiner::choose(chosen.level, made->elements, checked.reduction != QUOIN_REDUCE_MAX);
  return made.release(op);
}

quoin_status quoin_reduce_reshape(quoin_operator* op, const quoin_reduce_sizes* sizes,
                                  quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kReduce, error));
  auto& reduce = static_cast<Reduce&>(*op);
  quoin_reduce_sizes own = QUOIN_REDUCE_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_reduce_sizes, axes), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  const Elements& elements = reduce.elements;
  Strides from;
  Strides to;
  QUOIN_TRY(read_strides(own.input_shape, own.input_strides, elements.size, false, "input_", from,
                         error));
  quoin_shape shape = {own.input_shape.rank, {}};
  QUOIN_REQUIRE(own.axes >> shape.rank == 0, error, "axes has a bit past the rank of %zu",
                shape.rank);
  Loop taps[QUOIN_MAX_RANK];
  Size count = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    const bool reduced = (own.axes >> axis & 1) != 0;
    shape.dims[axis] = reduced ? 1 : own.input_shape.dims[axis];
    taps[axis] = {reduced ? own.input_shape.dims[axis] : 1, from.bytes[axis], 0};
    count = count * taps[axis].size;
  }
  QUOIN_TRY(read_strides(shape, own.output_strides, elements.size, true, "output_", to, error));
  QUOIN_SUPPORT(
      count.value() <= kMostSummedCodes || elements.size != 1 || !reduce.plan.combiner.sums, error,
      "axes hold %zu codes, past the limit of 2^23 for a sum or mean", count.value());
  const size_t inputs = element_count(own.input_shape).value();
  reduce.input_is_empty = inputs == 0;
  reduce.output_is_empty = element_count(shape).value() == 0;
  if (reduce.output_is_empty) return finish_reshape(reduce, shape, 1, 0, plan, error);

  Loop kept[QUOIN_MAX_RANK];
  for (size_t axis = 0; axis < shape.rank; ++axis)
    kept[axis] = {shape.dims[axis], from.bytes[axis], to.bytes[axis]};
  reduce.plan.finish = finish_for(elements, count.value(),
                                  reduce.reduction == QUOIN_REDUCE_MEAN ? count.value() : 1);
  plan_reduce(reduce.plan, elements, Box::of(taps, shape.rank), Box::of(kept, shape.rank));
  const size_t threads = useful_threads(own.max_threads, static_cast<double>(inputs) / 8);
  return finish_reshape(reduce, shape, threads, Size(reduce.plan.scratch_bytes) * (threads + 1),
                        plan, error);
}

quoin_status quoin_reduce_setup(quoin_operator* op, const quoin_reduce_buffers* buffers,
                                quoin_error* error) {
  quoin_reduce_buffers own = QUOIN_REDUCE_BUFFERS_INIT;
  return setup_spatial(op, kReduce, buffers, own, error);
}
