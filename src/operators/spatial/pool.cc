#include "driver/spatial/pool.h"

#include <quoin/pool.h>

#include "operators/spatial/spatial.h"

namespace quoin {
namespace {

struct Pool : Spatial {
  PoolPlan plan;
  bool ceil_mode;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Pool&>(base);
  if (op.output_is_empty) return;
  run_pool(op.plan, op.elements, op.input, op.output, threads);
}

constexpr OperatorType kPool = {"pool", run};

quoin_status check_pair(uint32_t height, uint32_t width, const char* name, quoin_error* error) {
  QUOIN_REQUIRE(height != 0 && width != 0, error, "%s_height and %s_width must be at least 1", name,
                name);
  QUOIN_SUPPORT(height <= 65536 && width <= 65536, error,
                "%s_height or %s_width is past the limit of 65536", name, name);
  return QUOIN_OK;
}

quoin_status read_desc(const quoin_context* given_context, const quoin_pool_desc* given,
                       Context& context, quoin_pool_desc& desc, quoin_error* error) {
  desc = QUOIN_POOL_DESC_INIT;
  QUOIN_TRY(read_spatial_desc(given_context, given, false, context, desc, error));
  QUOIN_REQUIRE(desc.pooling <= QUOIN_POOL_AVERAGE_PADDED, error,
                "pooling is %u, which is not a quoin_pooling", desc.pooling);
  QUOIN_REQUIRE(desc.ceil_mode <= 1, error, "ceil_mode is %u; it must be 0 or 1", desc.ceil_mode);
  QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
  QUOIN_TRY(check_pair(desc.kernel_height, desc.kernel_width, "kernel", error));
  QUOIN_TRY(check_pair(desc.stride_height, desc.stride_width, "stride", error));
  QUOIN_TRY(check_pair(desc.dilation_height, desc.dilation_width, "dilation", error));
  QUOIN_SUPPORT(uint64_t{desc.kernel_height} * desc.kernel_width <= kMostSummedCodes, error,
                "kernel_height times kernel_width is past the limit of 2^23");
  return QUOIN_OK;
}

quoin_status count_windows(const PoolAxis& axis, bool ceil_mode, size_t inputs, const char* name,
                           size_t& outputs, quoin_error* error) {
  QUOIN_SUPPORT(axis.pad_before <= INT32_MAX && axis.pad_after <= INT32_MAX, error,
                "the pads of the %s must be below 2^31", name);
  const int64_t image_end = axis.pad_before + static_cast<int64_t>(inputs);
  const int64_t room = image_end + axis.pad_after - ((axis.kernel - 1) * axis.dilation + 1);
  const int64_t rounded = ceil_mode ? room + axis.stride - 1 : room;
  QUOIN_REQUIRE(rounded >= 0, error,
                "the padded %s is less than the kernel's, so the output is empty", name);
  int64_t count = rounded / axis.stride + 1;
  if (ceil_mode && (count - 1) * axis.stride >= image_end) --count;
  outputs = static_cast<size_t>(std::min<int64_t>(count, UINT32_MAX));
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_pool_desc, desc, QUOIN_POOL_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_pool_sizes, sizes, QUOIN_POOL_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_pool_buffers, buffers, QUOIN_POOL_BUFFERS_INIT)

quoin_status quoin_pool_check(const quoin_context* context, const quoin_pool_desc* desc,
                              quoin_error* error) {
  Context chosen;
  quoin_pool_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_pool_create(const quoin_context* context, const quoin_pool_desc* desc,
                               quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_pool_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Pool> made;
  QUOIN_TRY(made.allocate(kPool, chosen, error));
  start_spatial(*made, conversion_of(checked), chosen.level);
  made->plan.combiner =
      Combiner::choose(chosen.level, made->elements, checked.pooling != QUOIN_POOL_MAX);
  made->plan.counts_padding = checked.pooling == QUOIN_POOL_AVERAGE_PADDED;
  made->plan.vertical = {checked.kernel_height, checked.stride_height, checked.dilation_height, 0,
                         0};
  made->plan.horizontal = {checked.kernel_width, checked.stride_width, checked.dilation_width, 0,
                           0};
  made->ceil_mode = checked.ceil_mode != 0;
  return made.release(op);
}

quoin_status quoin_pool_reshape(quoin_operator* op, const quoin_pool_sizes* sizes, quoin_plan* plan,
                                quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kPool, error));
  auto& pool = static_cast<Pool&>(*op);
  quoin_pool_sizes own = QUOIN_POOL_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_pool_sizes, channels), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  PoolPlan& made = pool.plan;
  made.batch = own.batch;
  made.channels = own.channels;
  made.vertical.pad_before = own.pad_top;
  made.vertical.pad_after = own.pad_bottom;
  made.horizontal.pad_before = own.pad_left;
  made.horizontal.pad_after = own.pad_right;
  made.input = {own.height, own.width, own.input_pixel_stride, own.input_row_stride};
  made.output = {0, 0, own.output_pixel_stride, own.output_row_stride};
  const size_t size = pool.elements.size;
  QUOIN_TRY(read_images(own.batch, own.channels, size, "input", made.input, error));
  QUOIN_TRY(count_windows(made.vertical, pool.ceil_mode, own.height, "height", made.output.height,
                          error));
  QUOIN_TRY(
      count_windows(made.horizontal, pool.ceil_mode, own.width, "width", made.output.width, error));
  QUOIN_TRY(read_images(own.batch, own.channels, size, "output", made.output, error));
  const quoin_shape shape = {4, {own.batch, made.output.height, made.output.width, own.channels}};
  const size_t bytes = element_count(shape).value() * size;
  pool.input_is_empty = pool.output_is_empty = bytes == 0;
  const auto taps = static_cast<double>(made.vertical.kernel * made.horizontal.kernel);
  const size_t threads =
      useful_threads(own.max_threads, static_cast<double>(bytes) * (taps + 2) / 24);
  return finish_reshape(pool, shape, threads, 0, plan, error);
}

quoin_status quoin_pool_setup(quoin_operator* op, const quoin_pool_buffers* buffers,
                              quoin_error* error) {
  quoin_pool_buffers own = QUOIN_POOL_BUFFERS_INIT;
  return setup_spatial(op, kPool, buffers, own, error);
}
