#include "driver/spatial/resize.h"

#include <quoin/resize.h>

#include "operators/spatial/spatial.h"

namespace quoin {
namespace {

struct Resize : Spatial {
  static quoin_status check(const quoin_resize_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_conversion(desc, false, error));
    QUOIN_REQUIRE(desc.interpolation <= QUOIN_RESIZE_BILINEAR, error,
                  "interpolation is %u, which is not a quoin_interpolation", desc.interpolation);
    QUOIN_REQUIRE(desc.coordinates <= QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC, error,
                  "coordinates is %u, which is not a quoin_coordinates", desc.coordinates);
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    QUOIN_REQUIRE(desc.tie_tolerance >= 0 && desc.tie_tolerance <= 0.25F, error,
                  "tie_tolerance is %g; it must be 0 to 0.25", double{desc.tie_tolerance});
    QUOIN_REQUIRE(desc.multiplies_zero_weights <= 1, error,
                  "multiplies_zero_weights is %u; it must be 0 or 1", desc.multiplies_zero_weights);
    if (!is_8_bit(desc.input_type) || desc.interpolation != QUOIN_RESIZE_BILINEAR) return QUOIN_OK;
    QUOIN_SUPPORT(desc.input_quantization.scale / desc.output_quantization.scale <= 0x1p22F, error,
                  "input_quantization.scale over the output's scale is past the limit of 2^22");
    return QUOIN_OK;
  }

  quoin_status create(const quoin_resize_desc& desc, const Level& level, quoin_error* /*error*/) {
    start(desc, level);
    job.kernels = select_kernels<ResizeKernels>(level);
    job.sampling = {desc.interpolation, desc.coordinates, desc.tie_tolerance,
                    desc.multiplies_zero_weights != 0};
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_resize_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    for (const float scale : {sizes.scale_height, sizes.scale_width}) {
      QUOIN_REQUIRE(scale >= 0 && scale < INFINITY, error,
                    "scale_height or scale_width is %g; each must be 0, or finite and positive",
                    double{scale});
    }
    job.scale_height = sizes.scale_height;
    job.scale_width = sizes.scale_width;
    job.batch = sizes.batch;
    job.channels = sizes.channels;
    job.input = {sizes.height, sizes.width, sizes.input_pixel_stride, sizes.input_row_stride};
    job.output = {sizes.output_height, sizes.output_width, sizes.output_pixel_stride,
                  sizes.output_row_stride};
    QUOIN_TRY(read_images(job.batch, job.channels, elements.size, "input", job.input, error));
    QUOIN_TRY(read_images(job.batch, job.channels, elements.size, "output", job.output, error));
    const quoin_shape shape = {4, {job.batch, job.output.height, job.output.width, job.channels}};
    const size_t count = element_count(shape).value();
    input_is_empty = output_is_empty = count == 0;
    const size_t workers = useful_threads(sizes.max_threads, static_cast<double>(count) / 3);
    return finish_reshape(*this, shape, workers, count == 0 ? 0 : workers * kResizeScratchBytes,
                          plan, error);
  }

  void run(const Threads& team) const {
    if (!output_is_empty) run_resize(job, elements, input, output, workspace, team);
  }

  ResizePlan job;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::Resize, resize, RESIZE, output_type, output_width)
