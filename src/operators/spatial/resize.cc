#include "driver/spatial/resize.h"

#include <quoin/resize.h>

#include "operators/spatial/spatial.h"

namespace quoin {
namespace {

struct Resize : Spatial {
  ResizePlan plan;
};

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Resize&>(base);
  if (op.output_is_empty) return;
  run_resize(op.plan, op.elements, op.input, op.output, op.workspace, threads);
}

constexpr OperatorType kResize = {"resize", run};

quoin_status read_desc(const quoin_context* given_context, const quoin_resize_desc* given,
                       Context& context, quoin_resize_desc& desc, quoin_error* error) {
  desc = QUOIN_RESIZE_DESC_INIT;
  QUOIN_TRY(read_spatial_desc(given_context, given, false, context, desc, error));
  QUOIN_REQUIRE(desc.interpolation <= QUOIN_RESIZE_BILINEAR, error,
                "interpolation is %u, which is not a quoin_interpolation", desc.interpolation);
  QUOIN_REQUIRE(desc.coordinates <= QUOIN_COORDINATES_HALF_PIXEL_SYMMETRIC, error,
                "coordinates is %u, which is not a quoin_coordinates", desc.coordinates);
  QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
  if (!is_8_bit(desc.input_type) || desc.interpolation != QUOIN_RESIZE_BILINEAR) return QUOIN_OK;
  QUOIN_SUPPORT(desc.input_quantization.scale / desc.output_quantization.scale <= 0x1p22F, error,
                "input_quantization.scale over the output's scale is past the limit of 2^22");
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

QUOIN_DEFINE_INIT(quoin_resize_desc, desc, QUOIN_RESIZE_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_resize_sizes, sizes, QUOIN_RESIZE_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_resize_buffers, buffers, QUOIN_RESIZE_BUFFERS_INIT)

quoin_status quoin_resize_check(const quoin_context* context, const quoin_resize_desc* desc,
                                quoin_error* error) {
  Context chosen;
  quoin_resize_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_resize_create(const quoin_context* context, const quoin_resize_desc* desc,
                                 quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_resize_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Resize> made;
  QUOIN_TRY(made.allocate(kResize, chosen, error));
  start_spatial(*made, conversion_of(checked), chosen.level);
  made->plan.kernels = select_kernels<ResizeKernels>(chosen.level);
  made->plan.interpolation = checked.interpolation;
  made->plan.coordinates = checked.coordinates;
  return made.release(op);
}

quoin_status quoin_resize_reshape(quoin_operator* op, const quoin_resize_sizes* sizes,
                                  quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kResize, error));
  auto& resize = static_cast<Resize&>(*op);
  quoin_resize_sizes own = QUOIN_RESIZE_SIZES_INIT;
  QUOIN_TRY(
      read_struct(sizes, own, QUOIN_THROUGH(quoin_resize_sizes, output_width), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  for (const float scale : {own.scale_height, own.scale_width}) {
    QUOIN_REQUIRE(scale >= 0 && scale < INFINITY, error,
                  "scale_height or scale_width is %g; each must be 0, or finite and positive",
                  static_cast<double>(scale));
  }
  ResizePlan& made = resize.plan;
  made.scale_height = own.scale_height;
  made.scale_width = own.scale_width;
  made.batch = own.batch;
  made.channels = own.channels;
  made.input = {own.height, own.width, own.input_pixel_stride, own.input_row_stride};
  made.output = {own.output_height, own.output_width, own.output_pixel_stride,
                 own.output_row_stride};
  QUOIN_TRY(read_images(own.batch, own.channels, resize.elements.size, "input", made.input, error));
  QUOIN_TRY(
      read_images(own.batch, own.channels, resize.elements.size, "output", made.output, error));
  const quoin_shape shape = {4, {own.batch, own.output_height, own.output_width, own.channels}};
  const size_t count = element_count(shape).value();
  resize.input_is_empty = resize.output_is_empty = count == 0;
  const size_t threads = useful_threads(own.max_threads, static_cast<double>(count) / 3);
  return finish_reshape(resize, shape, threads, count == 0 ? 0 : threads * kResizeScratchBytes,
                        plan, error);
}

quoin_status quoin_resize_setup(quoin_operator* op, const quoin_resize_buffers* buffers,
                                quoin_error* error) {
  quoin_resize_buffers own = QUOIN_RESIZE_BUFFERS_INIT;
  return setup_spatial(op, kResize, buffers, own, error);
}
