#include "driver/spatial/pool.h"

#include <quoin/pool.h>

#include "operators/spatial/spatial.h"

namespace quoin {
namespace {

quoin_status check_pair(uint32_t height, uint32_t width, const char* name, quoin_error* error) {
  QUOIN_REQUIRE(height != 0 && width != 0, error, "%s_height and %s_width must be at least 1", name,
                name);
  QUOIN_SUPPORT(height <= 65536 && width <= 65536, error,
                "%s_height or %s_width is past the limit of 65536", name, name);
  return QUOIN_OK;
}

quoin_status count_windows(const PoolAxis& axis, bool ceil_mode, size_t inputs, int64_t overhang,
                           const char* name, size_t& outputs, quoin_error* error) {
  QUOIN_SUPPORT(std::max({axis.pad_before, axis.pad_after, overhang}) <= INT32_MAX, error,
                "the pads and the overhang of the %s must be below 2^31", name);
  const int64_t image_end = axis.pad_before + static_cast<int64_t>(inputs);
  const int64_t room = image_end + axis.pad_after + overhang - axis.span();
  const int64_t rounded = ceil_mode ? room + axis.stride - 1 : room;
  QUOIN_REQUIRE(rounded >= 0, error,
                "the padded %s is less than the kernel's, so the output is empty", name);
  int64_t count = rounded / axis.stride + 1;
  if (ceil_mode && (count - 1) * axis.stride >= image_end) --count;
  outputs = static_cast<size_t>(std::min<int64_t>(count, UINT32_MAX));
  return QUOIN_OK;
}

struct Pool : Spatial {
  static quoin_status check(const quoin_pool_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_conversion(desc, false, error));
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

  quoin_status create(const quoin_pool_desc& desc, const Level& level, quoin_error* /*error*/) {
    start(desc, level);
    job.combiner = Combiner::choose(level, elements, desc.pooling != QUOIN_POOL_MAX);
    job.counts_padding = desc.pooling == QUOIN_POOL_AVERAGE_PADDED;
    job.vertical = {desc.kernel_height, desc.stride_height, desc.dilation_height, 0, 0};
    job.horizontal = {desc.kernel_width, desc.stride_width, desc.dilation_width, 0, 0};
    ceil_mode = desc.ceil_mode != 0;
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_pool_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    job.batch = sizes.batch;
    job.channels = sizes.channels;
    job.vertical.pad_before = sizes.pad_top;
    job.vertical.pad_after = sizes.pad_bottom;
    job.horizontal.pad_before = sizes.pad_left;
    job.horizontal.pad_after = sizes.pad_right;
    job.input = {sizes.height, sizes.width, sizes.input_pixel_stride, sizes.input_row_stride};
    job.output = {0, 0, sizes.output_pixel_stride, sizes.output_row_stride};
    QUOIN_TRY(read_images(job.batch, job.channels, elements.size, "input", job.input, error));
    QUOIN_TRY(count_windows(job.vertical, ceil_mode, sizes.height, sizes.overhang_bottom, "height",
                            job.output.height, error));
    QUOIN_TRY(count_windows(job.horizontal, ceil_mode, sizes.width, sizes.overhang_right, "width",
                            job.output.width, error));
    QUOIN_TRY(read_images(job.batch, job.channels, elements.size, "output", job.output, error));
    const quoin_shape shape = {4, {job.batch, job.output.height, job.output.width, job.channels}};
    const size_t bytes = element_count(shape).value() * elements.size;
    input_is_empty = output_is_empty = bytes == 0;
    const auto taps = static_cast<double>(job.vertical.kernel * job.horizontal.kernel);
    const double cycles = static_cast<double>(bytes) * (taps + 2) / 24;
    return finish_reshape(*this, shape, useful_threads(sizes.max_threads, cycles), 0, plan, error);
  }

  void run(const Threads& team) const {
    if (!output_is_empty) run_pool(job, elements, input, output, team);
  }

  PoolPlan job;
  bool ceil_mode;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Pool, pool, POOL, output_type, channels)
