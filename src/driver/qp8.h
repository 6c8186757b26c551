// The layout of qp8 buffers: blocks of `mr` interleaved rows, then their offsets and scales.
#pragma once

#include <quoin/convert.h>

#include "core/size.h"
#include "ukernels/elementwise/types.h"

namespace quoin {

quoin_status check_qp8_geometry(const quoin_qp8_geometry& geometry, quoin_error* error);

// The functions below take a checked geometry, and buffers at any alignment.
Size qp8_size(const quoin_qp8_geometry& geometry, size_t rows, size_t channels);

// Floats to quantize. `stride` and `element_size` are in bytes.
struct Qp8Source {
  const void* input;
  size_t stride;
  size_t element_size;
  size_t rows;
  size_t channels;
};

// Writes rows `begin` to `end` of the buffer. With the last row go zeros for the rest of its block.
void pack_qp8_rows(const quoin_qp8_geometry& geometry, const Qp8Steps& steps,
                   const Qp8Source& source, size_t begin, size_t end, void* buffer);

// Gives plain s8 rows of `channels` codes, and their parameters as qd8 has them.
void unpack_qp8_rows(const quoin_qp8_geometry& geometry, const void* buffer, size_t channels,
                     size_t first_row, size_t rows, uint8_t* codes, size_t codes_stride,
                     quoin_quantization* parameters);

}  // namespace quoin
