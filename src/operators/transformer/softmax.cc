#include <quoin/softmax.h>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

// Along an outer axis, a task is this many softmaxes side by side.
constexpr size_t kColumnBlock = 256;

struct SoftmaxOperator : RowOperator {
  static quoin_status check(const quoin_softmax_desc&, quoin_error*) { return QUOIN_OK; }

  void create(const quoin_softmax_desc& /*desc*/, const Level& level) {
    table = select_kernels<SoftmaxKernels>(level);
    name_kernels(*this, level, "softmax");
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

  static void run(const quoin_operator& op, const Threads& threads) {
    const auto& self = static_cast<const SoftmaxOperator&>(op);
    const size_t axis = self.axis;
    const bool along_rows = axis + 1 == self.rows.shape.rank;
    const auto step = [&](Tensor k) { return self.rows.strides[k].bytes[axis] / sizeof(float); };
    // The kernel walks along an outer axis itself, which leaves that place to blocks of columns.
    Rows tasks = self.rows;
    if (!along_rows && tasks.count() != 0) {
      tasks.shape.dims[axis] = divide_up(tasks.length(), kColumnBlock);
      for (Strides& strides : tasks.strides) strides.bytes[axis] = kColumnBlock * sizeof(float);
    }
    tasks.for_each(threads, [&](const size_t* offsets, const size_t* index) {
      (along_rows ? self.table.row : self.table.columns)(
          {row_at(self.input, offsets[kInput]), row_at(self.residual, offsets[kResidual]),
           row_at(self.output, offsets[kOutput]), self.rows.shape.dims[axis], step(kInput),
           step(kResidual), step(kOutput),
           std::min(kColumnBlock, tasks.length() - index[axis] * kColumnBlock)});
    });
  }

  SoftmaxKernels table;
  size_t axis;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_F32_OPERATOR(quoin::SoftmaxOperator, softmax, SOFTMAX, shape)
