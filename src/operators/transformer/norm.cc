#include <quoin/norm.h>

#include <array>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

struct NormOperator : RowOperator {
  static quoin_status check(const quoin_norm_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_f32(desc.type, desc.flags, 0, error));
    QUOIN_REQUIRE(desc.function <= QUOIN_NORM_RMS, error,
                  "function is %u, which is not a quoin_norm_function", desc.function);
    QUOIN_REQUIRE(desc.plain_edges <= 1, error, "plain_edges is %u; it must be 0 or 1",
                  desc.plain_edges);
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    return check_epsilon(desc.epsilon, error);
  }

  quoin_status create(const quoin_norm_desc& desc, const Level& level, quoin_error* /*error*/) {
    table = select_kernels<NormKernels>(level);
    norm.epsilon = desc.epsilon;
    norm.plain_edges = desc.plain_edges != 0;
    norm.centres = desc.function == QUOIN_NORM_LAYER;
    name_kernels(*this, level, "%s norm", norm.centres ? "layer" : "rms");
    return QUOIN_OK;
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

  void run(const Threads& team) const {
    constexpr size_t kFloatsInL1 = 4096;
    rows.for_each(
        team, [this, held = std::array<NormRow, NormKernels::kMostRows>{}, count = size_t{0}](
                  const size_t* offsets, const size_t* /*index*/, bool is_last) mutable {
          held[count++] = {row_at(input, offsets[kInput]), row_at(residual, offsets[kResidual]),
                           row_at(output, offsets[kOutput]), row_at(sum, offsets[kSum])};
          if (!is_last && count < held.size() && (count + 1) * norm.count <= kFloatsInL1) return;
          table.rows(norm, held.data(), count);
          count = 0;
        });
  }

  NormKernels table;
  Norm norm;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::NormOperator, norm, NORM, struct_size, shape)
