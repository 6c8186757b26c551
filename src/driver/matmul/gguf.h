// Moves GGUF's blocks between a file's rows and panels. No weight changes on the way.
#pragma once

#include "driver/matmul/source.h"

namespace quoin {

// For Family::kGguf. Writes every byte of a blob but its header.
void pack_gguf(const MoveKernels& move, const WeightSource& source, const PackedFormat& format,
               uint8_t* blob);

// For a blob of any format with its own blocks. Writes dense rows.
void unpack_gguf(const MoveKernels& move, const WeightSource& blob, uint8_t* rows);

}  // namespace quoin
