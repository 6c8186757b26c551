// A tensor of quantized matrices, packed into memory of about its own size.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "calls.h"

namespace quoin_ggml {

// The memory holds either a blob for each matrix, or ggml's own bytes. It holds those while pieces
// arrive, and for good if Quoin refuses them, as it does a scale of NaN. ggml can then multiply
// them.
class Weights {
 public:
  // The bytes of memory that `tensor` needs, or 0 if it is not of a kind that Quoin packs.
  static size_t size_for(const ggml_tensor* tensor);

  // `memory` is aligned for blobs, and outlives this.
  Weights(const ggml_tensor* tensor, void* memory);

  // Offsets are those of ggml's layout. A write that cannot get memory makes later calls throw.
  void write(const void* data, size_t offset, size_t size) noexcept;
  void fill(uint8_t value, size_t offset, size_t size) noexcept;
  void read(void* data, size_t offset, size_t size);

  // Packs what came in pieces. False if the memory keeps ggml's bytes. Several threads may call it.
  bool prepare();
  // After that: an operator of the caller's own.
  Operator matmul(size_t matrix) const;

 private:
  enum class State { kPending, kPacked, kRefused, kLost };

  void pack(const uint8_t* rows);
  std::vector<uint8_t> unpack(size_t first_matrix, size_t end_matrix) const;
  bool open_for_writing(size_t size) noexcept;

  quoin_matmul_desc desc_;
  size_t matrices_;
  size_t matrix_bytes_;
  size_t blob_bytes_;
  uint8_t* memory_;
  std::vector<Operator> matmuls_;
  std::mutex mutex_;
  std::atomic<State> state_ = State::kPending;
};

}  // namespace quoin_ggml
