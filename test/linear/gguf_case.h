// Matmuls whose weights are GGUF's blocks, with a reader that takes one weight at a time.
#ifndef QUOIN_TEST_LINEAR_GGUF_CASE_H_
#define QUOIN_TEST_LINEAR_GGUF_CASE_H_

#include "linear/blockwise_case.h"

namespace quoin_test {

// A weight is scale * value + minimum.
struct GgufWeight {
  double scale;
  int value;
  double minimum;
};

struct GgufFormat {
  const char* name;
  quoin_type type;
  size_t weights;
  size_t bytes;
  size_t first_half;  // Where the f16 scales are,
  size_t halves;      // and how many.
  int largest;        // Of the values, in size.
  GgufWeight (*read)(const uint8_t* block, size_t i);
};

// Those that format version 3 added.
const std::vector<GgufFormat>& gguf_formats();

struct GgufCase {
  GgufFormat format;
  MatmulCase matmul;  // All but the weights. Q4_0 stands in for their type.
  Blob blocks;

  size_t row_bytes() const { return matmul.k / format.weights * format.bytes; }
  GgufWeight weight(size_t index) const {
    return format.read(&blocks[index / format.weights * format.bytes], index % format.weights);
  }
  // Points at `blocks`, and has no bias.
  quoin_matmul_desc desc() const;
};

// Every bit is random, but for the scales' range. `k` is rounded up to whole blocks.
GgufCase random_gguf(const GgufFormat& format, size_t m, size_t k, size_t n);

// Heeds `matmul.weight_gap`, and frees the weights before it returns.
quoin_status create(const GgufCase& gguf, Operator& op);

// With the error bound of docs/matmul.md.
Expected gguf_reference(const GgufCase& gguf);

}  // namespace quoin_test

#endif  // QUOIN_TEST_LINEAR_GGUF_CASE_H_
