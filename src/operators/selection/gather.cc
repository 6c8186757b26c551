#include "driver/gather.h"

#include <quoin/gather.h>

#include "core/define_operator.h"
#include "operators/strides.h"

namespace quoin {
namespace {

quoin_status read_table_strides(const quoin_shape& shape, const size_t* given, bool written,
                                const char* name, size_t& table_stride, size_t& row_stride,
                                quoin_error* error) {
  Strides strides;
  QUOIN_TRY(read_strides(shape, given, 1, written, name, strides, error));
  QUOIN_SUPPORT(strides.bytes[2] <= 1, error, "%sstrides[2] is %zu; it must be 1", name, given[2]);
  table_stride = strides.bytes[0];
  row_stride = strides.bytes[1];
  return QUOIN_OK;
}

struct GatherOperator : quoin_operator {
  static quoin_status check(const quoin_gather_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_flags(desc.flags, 0, error));
    QUOIN_SUPPORT(desc.index_size == sizeof(int32_t) || desc.index_size == sizeof(int64_t), error,
                  "index_size is %u; it must be 4 or 8", desc.index_size);
    return QUOIN_OK;
  }

  quoin_status create(const quoin_gather_desc& desc, const Level& level, quoin_error* /*error*/) {
    g.wide_indices = desc.index_size == sizeof(int64_t);
    name_kernels(*this, level, "gather");
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_gather_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    const quoin_shape& input = sizes.input_shape;
    QUOIN_REQUIRE(input.rank == 3, error, "input_shape.rank is %zu; it must be 3", input.rank);
    g.tables = input.dims[0];
    g.rows = input.dims[1];
    g.row_bytes = input.dims[2];
    g.count = sizes.index_count;
    QUOIN_SUPPORT((Size(g.count) * sizeof(int64_t)).fits() && Size(g.rows).fits(), error,
                  "index_count or input_shape overflows the address space");
    const quoin_shape output = {3, {g.tables, g.count, g.row_bytes}};
    QUOIN_TRY(read_table_strides(input, sizes.input_strides, false, "input_", g.input_table_stride,
                                 g.input_row_stride, error));
    QUOIN_TRY(read_table_strides(output, sizes.output_strides, true, "output_",
                                 g.output_table_stride, g.output_row_stride, error));
    const size_t bytes = element_count(output).value();
    empty = bytes == 0;
    const size_t rows = empty ? 0 : g.tables * g.count;
    const double cycles = static_cast<double>(bytes) / 16 + static_cast<double>(rows) * 2;
    return finish_reshape(*this, output, useful_threads(sizes.max_threads, cycles), 0, plan, error);
  }

  quoin_status setup(const quoin_gather_buffers& buffers, quoin_error* error) {
    g.input = static_cast<const uint8_t*>(buffers.input);
    g.indices = buffers.indices;
    g.output = static_cast<uint8_t*>(buffers.output);
    const size_t alignment = g.wide_indices ? alignof(int64_t) : alignof(int32_t);
    QUOIN_TRY(check_pointer(g.input, empty || g.rows == 0, 1, "input", error));
    QUOIN_TRY(check_pointer(g.indices, g.count == 0, alignment, "indices", error));
    QUOIN_TRY(check_pointer(g.output, empty, 1, "output", error));
    for (size_t i = 0; i < g.count; ++i) {
      QUOIN_REQUIRE(g.row(i) < g.rows, error, "indices[%zu] is %lld, but there are %zu rows", i,
                    static_cast<long long>(g.index(i)), g.rows);
    }
    return QUOIN_OK;
  }

  void run(const Threads& team) const {
    if (!empty) run_gather(g, team);
  }

  Gather g;
  bool empty;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::GatherOperator, gather, GATHER, struct_size, index_count)
