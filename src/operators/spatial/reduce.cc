#include "driver/spatial/reduce.h"

#include <quoin/reduce.h>

#include "operators/spatial/spatial.h"
#include "operators/strides.h"

namespace quoin {
namespace {

struct Reduce : Spatial {
  static quoin_status check(const quoin_reduce_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_conversion(desc, false, error));
    QUOIN_REQUIRE(desc.reduction <= QUOIN_REDUCE_MAX, error,
                  "reduction is %u, which is not a quoin_reduction", desc.reduction);
    return QUOIN_OK;
  }

  quoin_status create(const quoin_reduce_desc& desc, const Level& level, quoin_error* /*error*/) {
    start(desc, level);
    is_mean = desc.reduction == QUOIN_REDUCE_MEAN;
    job.combiner = Combiner::choose(level, elements, desc.reduction != QUOIN_REDUCE_MAX);
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_reduce_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    Strides from;
    Strides to;
    QUOIN_TRY(read_strides(sizes.input_shape, sizes.input_strides, elements.size, false, "input_",
                           from, error));
    quoin_shape shape = {sizes.input_shape.rank, {}};
    QUOIN_REQUIRE(sizes.axes >> shape.rank == 0, error, "axes has a bit past the rank of %zu",
                  shape.rank);
    Loop taps[QUOIN_MAX_RANK];
    Size count = 1;
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      const bool reduced = (sizes.axes >> axis & 1) != 0;
      shape.dims[axis] = reduced ? 1 : sizes.input_shape.dims[axis];
      taps[axis] = {reduced ? sizes.input_shape.dims[axis] : 1, from.bytes[axis], 0};
      count = count * taps[axis].size;
    }
    QUOIN_TRY(read_strides(shape, sizes.output_strides, elements.size, true, "output_", to, error));
    QUOIN_SUPPORT(count.value() <= kMostSummedCodes || elements.size != 1 || !job.combiner.sums,
                  error, "axes hold %zu codes, past the limit of 2^23 for a sum or mean",
                  count.value());
    const size_t inputs = element_count(sizes.input_shape).value();
    input_is_empty = inputs == 0;
    output_is_empty = element_count(shape).value() == 0;
    if (output_is_empty) return finish_reshape(*this, shape, 1, 0, plan, error);

    Loop kept[QUOIN_MAX_RANK];
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      kept[axis] = {shape.dims[axis], from.bytes[axis], to.bytes[axis]};
    }
    job.finish = finish_for(elements, count.value(), is_mean ? count.value() : 1);
    plan_reduce(job, elements, Box::of(taps, shape.rank), Box::of(kept, shape.rank));
    const size_t workers = useful_threads(sizes.max_threads, static_cast<double>(inputs) / 8);
    return finish_reshape(*this, shape, workers, Size(job.scratch_bytes) * (workers + 1), plan,
                          error);
  }

  void run(const Threads& team) const {
    if (!output_is_empty) run_reduce(job, elements, input, output, workspace, team);
  }

  ReducePlan job;
  bool is_mean;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Reduce, reduce, REDUCE, output_type, axes)
