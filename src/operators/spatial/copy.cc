#include "driver/spatial/copy.h"

#include <quoin/copy.h>

#include <cstring>

#include "operators/spatial/spatial.h"
#include "operators/strides.h"

namespace quoin {
namespace {

// For an input whose rank is checked.
quoin_status find_output_shape(const quoin_copy_sizes& sizes, quoin_padding padding,
                               quoin_shape& shape, quoin_error* error) {
  shape = {sizes.input_shape.rank, {}};
  QUOIN_REQUIRE(sizes.reversed_axes >> shape.rank == 0, error,
                "reversed_axes has a bit past the rank of %zu", shape.rank);
  QUOIN_REQUIRE(sizes.broadcast_axes >> shape.rank == 0, error,
                "broadcast_axes has a bit past the rank of %zu", shape.rank);
  size_t taken = 0;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    const size_t source = sizes.permutation[axis];
    QUOIN_REQUIRE(source < shape.rank && (taken >> source & 1) == 0, error,
                  "permutation[%zu] is %zu; it must name each of the %zu axes once", axis, source,
                  shape.rank);
    taken |= size_t{1} << source;
    const size_t size = sizes.input_shape.dims[source];
    const Size padded = Size(sizes.pads_before[axis]) + size + sizes.pads_after[axis];
    QUOIN_SUPPORT(padded.fits(), error, "output axis %zu and its pads overflow the address space",
                  axis);
    QUOIN_REQUIRE(size != 0 || padded.value() == 0 || padding == QUOIN_PAD_CONSTANT, error,
                  "output axis %zu has no elements to fill its pads from", axis);
    shape.dims[axis] = padded.value();
  }
  return QUOIN_OK;
}

// The shape of what lies in memory.
quoin_shape stored_shape(const quoin_copy_sizes& sizes) {
  quoin_shape shape = sizes.input_shape;
  for (size_t axis = 0; axis < QUOIN_MAX_RANK; ++axis) {
    if ((sizes.broadcast_axes >> axis & 1) != 0 && shape.dims[axis] != 0) shape.dims[axis] = 1;
  }
  return shape;
}

struct Copy : Spatial {
  static quoin_status check(const quoin_copy_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_conversion(desc, true, error));
    QUOIN_REQUIRE(desc.padding <= QUOIN_PAD_WRAP, error,
                  "padding is %u, which is not a quoin_padding", desc.padding);
    return QUOIN_OK;
  }

  quoin_status create(const quoin_copy_desc& desc, const Level& level, quoin_error* /*error*/) {
    start(desc, level);
    job.padding = desc.padding;
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_copy_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    Strides from;
    Strides to;
    quoin_shape shape;
    QUOIN_TRY(read_strides(stored_shape(sizes), sizes.input_strides, elements.size, false, "input_",
                           from, error));
    QUOIN_TRY(find_output_shape(sizes, job.padding, shape, error));
    QUOIN_TRY(read_strides(shape, sizes.output_strides, elements.size, true, "output_", to, error));
    job.rank = shape.rank;
    job.first_offset = 0;
    for (size_t axis = 0; axis < shape.rank; ++axis) {
      const size_t source = sizes.permutation[axis];
      Loop& loop = job.loops[axis];
      loop = {sizes.input_shape.dims[source], from.bytes[source], to.bytes[axis]};
      job.before[axis] = sizes.pads_before[axis];
      job.after[axis] = sizes.pads_after[axis];
      if ((sizes.reversed_axes >> source & 1) == 0) continue;
      job.first_offset += (loop.size - 1) * loop.from_stride;
      loop.from_stride = 0 - loop.from_stride;
    }
    const size_t bytes = element_count(shape).value() * elements.size;
    input_is_empty = element_count(sizes.input_shape).value() == 0;
    output_is_empty = bytes == 0;
    return finish_reshape(*this, shape,
                          useful_threads(sizes.max_threads, static_cast<double>(bytes) / 8), 0,
                          plan, error);
  }

  quoin_status setup(const quoin_copy_buffers& buffers, quoin_error* error) {
    memset(job.pad_value, elements.range.zero_point ^ elements.range.flip, sizeof job.pad_value);
    for (size_t i = 0; buffers.pad_value != nullptr && i < sizeof job.pad_value; ++i) {
      job.pad_value[i] = *at<uint8_t>(buffers.pad_value, i % elements.size);
    }
    return Spatial::setup(buffers, error);
  }

  void run(const Threads& team) const {
    if (!output_is_empty) run_copy(job, elements, input, output, team);
  }

  CopyPlan job;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Copy, copy, COPY, output_type, input_shape)
