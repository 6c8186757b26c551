#include "driver/spatial/copy.h"

#include <quoin/copy.h>

#include <cstring>

#include "operators/spatial/spatial.h"
#include "operators/strides.h"

namespace quoin {
namespace {

struct Copy : Spatial {
  CopyPlan plan;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Copy&>(base);
  if (op.output_is_empty) return;
  run_copy(op.plan, op.elements, op.input, op.output, threads);
}

constexpr OperatorType kCopy = {"copy", run};

quoin_status read_desc(const quoin_context* given_context, const quoin_copy_desc* given,
                       Context& context, quoin_copy_desc& desc, quoin_error* error) {
  desc = QUOIN_COPY_DESC_INIT;
  QUOIN_TRY(read_spatial_desc(given_context, given, true, context, desc, error));
  QUOIN_REQUIRE(desc.padding <= QUOIN_PAD_WRAP, error,
                "padding is %u, which is not a quoin_padding", desc.padding);
  return QUOIN_OK;
}

// For an input whose rank is checked.
quoin_status find_output_shape(const quoin_copy_sizes& sizes, quoin_padding padding,
                               quoin_shape& shape, quoin_error* error) {
  shape = {sizes.input_shape.rank, {}};
  QUOIN_REQUIRE(sizes.reversed_axes >> shape.rank == 0, error,
                "reversed_axes has a bit past the rank of %zu", shape.rank);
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

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_copy_desc, desc, QUOIN_COPY_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_copy_sizes, sizes, QUOIN_COPY_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_copy_buffers, buffers, QUOIN_COPY_BUFFERS_INIT)

quoin_status quoin_copy_check(const quoin_context* context, const quoin_copy_desc* desc,
                              quoin_error* error) {
  Context chosen;
  quoin_copy_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_copy_create(const quoin_context* context, const quoin_copy_desc* desc,
                               quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_copy_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Copy> made;
  QUOIN_TRY(made.allocate(kCopy, chosen, error));
  start_spatial(*made, conversion_of(checked), chosen.level);
  made->plan.padding = checked.padding;
  return made.release(op);
}

quoin_status quoin_copy_reshape(quoin_operator* op, const quoin_copy_sizes* sizes, quoin_plan* plan,
                                quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kCopy, error));
  auto& copy = static_cast<Copy&>(*op);
  quoin_copy_sizes own = QUOIN_COPY_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_copy_sizes, input_shape), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  const size_t size = copy.elements.size;
  Strides from;
  Strides to;
  quoin_shape shape;
  QUOIN_TRY(read_strides(own.input_shape, own.input_strides, size, false, "input_", from, error));
  QUOIN_TRY(find_output_shape(own, copy.plan.padding, shape, error));
  QUOIN_TRY(read_strides(shape, own.output_strides, size, true, "output_", to, error));
  copy.plan.rank = shape.rank;
  copy.plan.first_offset = 0;
  for (size_t axis = 0; axis < shape.rank; ++axis) {
    const size_t source = own.permutation[axis];
    Loop& loop = copy.plan.loops[axis];
    loop = {own.input_shape.dims[source], from.bytes[source], to.bytes[axis]};
    copy.plan.before[axis] = own.pads_before[axis];
    copy.plan.after[axis] = own.pads_after[axis];
    if ((own.reversed_axes >> source & 1) == 0) continue;
    copy.plan.first_offset += (loop.size - 1) * loop.from_stride;
    loop.from_stride = 0 - loop.from_stride;
  }
  const size_t bytes = element_count(shape).value() * size;
  copy.input_is_empty = element_count(own.input_shape).value() == 0;
  copy.output_is_empty = bytes == 0;
  const size_t threads = useful_threads(own.max_threads, static_cast<double>(bytes) / 8);
  return finish_reshape(copy, shape, threads, 0, plan, error);
}

quoin_status quoin_copy_setup(quoin_operator* op, const quoin_copy_buffers* buffers,
                              quoin_error* error) {
  quoin_copy_buffers own = QUOIN_COPY_BUFFERS_INIT;
  QUOIN_TRY(setup_spatial(op, kCopy, buffers, own, error));
  auto& copy = static_cast<Copy&>(*op);
  const Elements& elements = copy.elements;
  memset(copy.plan.pad_value, elements.range.zero_point ^ elements.range.flip, 4);
  for (size_t i = 0; own.pad_value != nullptr && i < 4; ++i) {
    copy.plan.pad_value[i] = *at<uint8_t>(own.pad_value, i % elements.size);
  }
  return QUOIN_OK;
}
