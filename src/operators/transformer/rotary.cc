#include <quoin/rotary.h>

#include <cstring>

#include "operators/transformer/common.h"

namespace quoin {
namespace {

struct RotaryOperator : RowOperator {
  static quoin_status check(const quoin_rotary_desc& desc, quoin_error* error) {
    QUOIN_TRY(check_f32(desc.type, desc.flags, 0, error));
    QUOIN_REQUIRE(desc.pairing <= QUOIN_ROTARY_INTERLEAVED, error,
                  "pairing is %u, which is not a quoin_rotary_pairing", desc.pairing);
    QUOIN_REQUIRE(desc.reserved == 0, error, "reserved must be 0");
    return QUOIN_OK;
  }

  quoin_status create(const quoin_rotary_desc& desc, const Level& level, quoin_error* /*error*/) {
    const auto table = select_kernels<RotaryKernels>(level);
    const bool halves = desc.pairing == QUOIN_ROTARY_HALVES;
    kernel = halves ? table.halves : table.interleaved;
    name_kernels(*this, level, "rotary %s", halves ? "halves" : "interleaved");
    return QUOIN_OK;
  }

  quoin_status reshape(const quoin_rotary_sizes& sizes, quoin_plan* plan, quoin_error* error) {
    const quoin_shape& table = sizes.table_shape;
    QUOIN_REQUIRE(sizes.shape.rank == 4 && table.rank == 2, error,
                  "shape.rank is %zu and table_shape.rank is %zu; they must be 4 and 2",
                  sizes.shape.rank, table.rank);
    QUOIN_TRY(read_rows(sizes, error));
    QUOIN_TRY(read_row_strides(table, sizes.table_strides, false, "table_", table_strides, error));
    table_rows = table.dims[0];
    pairs = table.dims[1];
    QUOIN_REQUIRE(pairs <= rows.length() / 2, error,
                  "table_shape has %zu pairs, but a head has %zu channels", pairs, rows.length());
    QUOIN_REQUIRE(rows.count() == 0 || table_rows != 0, error, "table_shape has no positions");
    return finish_rows(sizes.max_threads, plan, error);
  }

  quoin_status setup(const quoin_rotary_buffers& buffers, quoin_error* error) {
    const bool empty = rows.count() == 0;
    const size_t tokens = empty ? 0 : rows.shape.dims[2];
    QUOIN_TRY(bind_rows(buffers.input, nullptr, buffers.output, nullptr, error));
    QUOIN_TRY(bind(buffers.cosines, empty || pairs == 0, "cosines", cosines, error));
    QUOIN_TRY(bind(buffers.sines, empty || pairs == 0, "sines", sines, error));
    QUOIN_TRY(bind(buffers.positions, true, "positions", positions, error));
    QUOIN_REQUIRE(positions != nullptr || tokens <= table_rows, error,
                  "positions is NULL, and the tables have %zu rows for %zu tokens", table_rows,
                  tokens);
    return check_indices(positions, rows.shape.dims[0] * tokens, table_rows - 1, "positions",
                         error);
  }

  void run(const Threads& team) const {
    const size_t turned = 2 * pairs;
    const size_t copied = input != output ? rows.length() - turned : 0;
    rows.for_each(team, [&](const size_t* offsets, const size_t* index, bool /*is_last*/) {
      const size_t token = index[0] * rows.shape.dims[2] + index[2];
      const size_t position = positions != nullptr ? positions[token] : index[2];
      // A position that has changed since setup checked it must not lead outside the tables.
      const size_t entry = std::min(position, table_rows - 1) * table_strides.bytes[0];
      const float* from = row_at(input, offsets[kInput]);
      float* to = row_at(output, offsets[kOutput]);
      kernel(from, row_at(cosines, entry), row_at(sines, entry), to, pairs);
      if (copied != 0) memcpy(to + turned, from + turned, copied * sizeof(float));
    });
  }

  RotaryKernel kernel;
  size_t table_rows, pairs;
  Strides table_strides;
  const float *cosines, *sines;
  const int32_t* positions;
};

}  // namespace
}  // namespace quoin

QUOIN_DEFINE_OPERATOR(quoin::RotaryOperator, rotary, ROTARY, struct_size, table_shape)
