#include <quoin/norm.h>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

struct NormOperator : RowOperator {
  static quoin_status check(const quoin_norm_desc& desc, quoin_error* error) {
    QUOIN_REQUIRE(desc.function <= QUOIN_NORM_RMS, error,
                  "function is %u, which is not a quoin_norm_function", desc.function);
    QUOIN_REQUIRE(desc.epsilon >= 0 && desc.epsilon < INFINITY, error,
                  "epsilon is %g; it must be finite and not negative", double{desc.epsilon});
    return QUOIN_OK;
  }

  void create(const quoin_norm_desc& desc, const Level& level) {
    table = select_kernels<NormKernels>(level);
    norm.epsilon = desc.epsilon;
    norm.centres = desc.function == QUOIN_NORM_LAYER;
    name_kernels(*this, level, "%s norm", norm.centres ? "layer" : "rms");
  }

  quoin_status reshape(const quoin_norm_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    QUOIN_TRY(read_rows(sizes, error));
    QUOIN_TRY(read_row(kSum, sizes.sum_strides, "sum_", error));
    QUOIN_TRY(read_residual(sizes.residual_shape, sizes.residual_strides, error));
    norm.count = rows.length();
    return finish_rows(sizes.max_threads, plan, error);
  }

  quoin_status setup(const quoin_norm_buffers& buffers, quoin_error* error) {
    QUOIN_TRY(bind(buffers.input_bias, true, "input_bias", norm.input_bias, error));
    QUOIN_TRY(bind(buffers.scale, true, "scale", norm.scale, error));
    QUOIN_TRY(bind(buffers.bias, true, "bias", norm.bias, error));
    return bind_rows(buffers.input, buffers.residual, buffers.output, buffers.sum, error);
  }

  static void run(const quoin_operator& op, const Threads& threads) {
    const auto& self = static_cast<const NormOperator&>(op);
    self.rows.for_each(threads, [&](const size_t* offsets, const size_t* /*index*/) {
      self.table.row(self.norm, row_at(self.input, offsets[kInput]),
                     row_at(self.residual, offsets[kResidual]),
                     row_at(self.output, offsets[kOutput]), row_at(self.sum, offsets[kSum]));
    });
  }

  NormKernels table;
  Norm norm;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_F32_OPERATOR(quoin::NormOperator, norm, NORM, shape)
