#include <quoin/softmax.h>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

// Along an outer axis, a task is this many softmaxes side by side.
constexpr size_t kColumnBlock = 256;

struct SoftmaxOperator : RowOperator {
  static quoin_status check(const quoin_softmax_desc& desc, quoin_error* error) {
    return check_f32(desc.type, desc.flags, QUOIN_FLAG_HIDDEN_ROWS_NAN, error);
  }

  quoin_status create(const quoin_softmax_desc& desc, const Level& level, quoin_error* /*error*/) {
    hidden_rows_nan = (desc.flags & QUOIN_FLAG_HIDDEN_ROWS_NAN) != 0;
    table = select_kernels<SoftmaxKernels>(level);
    name_kernels(*this, level, "softmax");
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_softmax_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    QUOIN_TRY(read_rows(sizes, error));
    QUOIN_TRY(read_residual(sizes.residual_shape, sizes.residual_strides, error));
    axis = static_cast<size_t>(sizes.axis) + (sizes.axis < 0 ? sizes.shape.rank : 0);
    QUOIN_REQUIRE(axis < sizes.shape.rank, error, "axis is %td, but shape.rank is %zu", sizes.axis,
                  sizes.shape.rank);
    return finish_rows(sizes.max_threads, plan, error);
  }

  quoin_status setup(const quoin_softmax_buffers& buffers, quoin_error* error) {
    return bind_rows(buffers.input, buffers.residual, buffers.output, nullptr, error);
  }

  void run(const Threads& team) const {
    const bool along_rows = axis + 1 == rows.shape.rank;
    const auto step = [&](Tensor k) { return rows.strides[k].bytes[axis] / sizeof(float); };
    // The kernel walks along an outer axis itself, which leaves that place to blocks of columns.
    Rows tasks = rows;
    if (!along_rows && tasks.count() != 0) {
      tasks.shape.dims[axis] = divide_up(tasks.length(), kColumnBlock);
      for (Strides& strides : tasks.strides) strides.bytes[axis] = kColumnBlock * sizeof(float);
    }
    tasks.for_each(team, [&](const size_t* offsets, const size_t* index, bool /*is_last*/) {
      (along_rows ? table.row : table.columns)(
          {row_at(input, offsets[kInput]), row_at(residual, offsets[kResidual]),
           row_at(output, offsets[kOutput]), rows.shape.dims[axis], step(kInput), step(kResidual),
           step(kOutput), std::min(kColumnBlock, tasks.length() - index[axis] * kColumnBlock),
           hidden_rows_nan});
    });
  }

  SoftmaxKernels table;
  size_t axis;
  bool hidden_rows_nan;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::SoftmaxOperator, softmax, SOFTMAX, struct_size, shape)
