#include "weights.h"

#include <cstring>

namespace quoin_ggml {
namespace {

constexpr std::pair<ggml_type, quoin_type> kTypes[] = {
    {GGML_TYPE_Q4_0, QUOIN_TYPE_Q4_0},     {GGML_TYPE_Q4_1, QUOIN_TYPE_Q4_1},
    {GGML_TYPE_Q5_0, QUOIN_TYPE_Q5_0},     {GGML_TYPE_Q5_1, QUOIN_TYPE_Q5_1},
    {GGML_TYPE_Q8_0, QUOIN_TYPE_Q8_0},     {GGML_TYPE_Q2_K, QUOIN_TYPE_Q2_K},
    {GGML_TYPE_Q3_K, QUOIN_TYPE_Q3_K},     {GGML_TYPE_Q4_K, QUOIN_TYPE_Q4_K},
    {GGML_TYPE_Q5_K, QUOIN_TYPE_Q5_K},     {GGML_TYPE_Q6_K, QUOIN_TYPE_Q6_K},
    {GGML_TYPE_IQ4_NL, QUOIN_TYPE_IQ4_NL}, {GGML_TYPE_IQ4_XS, QUOIN_TYPE_IQ4_XS},
    {GGML_TYPE_MXFP4, QUOIN_TYPE_MXFP4}};

quoin_matmul_desc describe(const ggml_tensor* tensor) {
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  desc.input_type = desc.output_type = QUOIN_TYPE_F32;
  for (const auto& [theirs, ours] : kTypes) {
    if (tensor->type == theirs) desc.weight_type = ours;
  }
  desc.k = length(tensor, 0);
  desc.n = length(tensor, 1);
  desc.flags = QUOIN_FLAG_SKIP_CHECKSUM;  // The blobs never leave memory.
  return desc;
}

size_t count_matrices(const ggml_tensor* tensor) { return length(tensor, 2) * length(tensor, 3); }

}  // namespace

size_t Weights::size_for(const ggml_tensor* tensor) {
  const quoin_matmul_desc desc = describe(tensor);
  size_t size = 0;
  if (desc.weight_type == QUOIN_TYPE_NONE || tensor->view_src != nullptr ||
      !ggml_is_contiguous(tensor) || ggml_is_empty(tensor) ||
      quoin_matmul_packed_size(options(), &desc, &size, nullptr) != QUOIN_OK) {
    return 0;
  }
  return size * count_matrices(tensor);
}

Weights::Weights(const ggml_tensor* tensor, void* memory)
    : desc_(describe(tensor)),
      matrices_(count_matrices(tensor)),
      matrix_bytes_(ggml_nbytes(tensor) / matrices_),
      blob_bytes_(size_for(tensor) / matrices_),
      memory_(static_cast<uint8_t*>(memory)) {}

void Weights::pack(const uint8_t* rows) {
  matmuls_.clear();
  try {
    for (size_t i = 0; i < matrices_; ++i) {
      quoin_matmul_desc desc = desc_;
      desc.weights = rows + i * matrix_bytes_;
      call(quoin_matmul_pack, options(), &desc, memory_ + i * blob_bytes_, blob_bytes_);
      desc.packed = memory_ + i * blob_bytes_;
      desc.packed_size = blob_bytes_;
      matmuls_.push_back(create(quoin_matmul_create, desc));
    }
    state_ = State::kPacked;
  } catch (const std::exception&) {
    std::memcpy(memory_, rows, matrices_ * matrix_bytes_);
    state_ = State::kRefused;
  }
}

std::vector<uint8_t> Weights::unpack(size_t first_matrix, size_t end_matrix) const {
  std::vector<uint8_t> rows((end_matrix - first_matrix) * matrix_bytes_);
  for (size_t i = first_matrix; i < end_matrix; ++i) {
    call(quoin_matmul_unpack, memory_ + i * blob_bytes_, blob_bytes_,
         &rows[(i - first_matrix) * matrix_bytes_], matrix_bytes_);
  }
  return rows;
}

// Puts ggml's bytes back, unless all `size` of them are about to be replaced.
bool Weights::open_for_writing(size_t size) noexcept {
  if (size != matrices_ * matrix_bytes_) {
    try {
      if (state_ == State::kPacked) {
        std::memcpy(memory_, unpack(0, matrices_).data(), matrices_ * matrix_bytes_);
      }
    } catch (const std::exception&) {
      state_ = State::kLost;
    }
    if (state_ == State::kLost) return false;
  }
  state_ = State::kPending;
  return true;
}

void Weights::write(const void* data, size_t offset, size_t size) noexcept {
  const std::lock_guard lock(mutex_);
  if (size == matrices_ * matrix_bytes_) return pack(static_cast<const uint8_t*>(data));
  if (open_for_writing(size)) std::memcpy(memory_ + offset, data, size);
}

void Weights::fill(uint8_t value, size_t offset, size_t size) noexcept {
  const std::lock_guard lock(mutex_);
  if (open_for_writing(size)) std::memset(memory_ + offset, value, size);
}

void Weights::read(void* data, size_t offset, size_t size) {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kLost) throw std::bad_alloc();
  if (state_ != State::kPacked) {
    std::memcpy(data, memory_ + offset, size);
    return;
  }
  const auto rows = unpack(offset / matrix_bytes_, (offset + size - 1) / matrix_bytes_ + 1);
  std::memcpy(data, &rows[offset % matrix_bytes_], size);
}

bool Weights::prepare() {
  if (state_ == State::kPacked) return true;
  const std::lock_guard lock(mutex_);
  if (state_ == State::kLost) throw std::bad_alloc();
  if (state_ == State::kPending) {
    pack(std::vector<uint8_t>(memory_, memory_ + matrices_ * matrix_bytes_).data());
  }
  return state_ == State::kPacked;
}

Operator Weights::matmul(size_t matrix) const {
  quoin_operator* op = nullptr;
  call(quoin_clone, matmuls_[matrix].get(), &op);
  return Operator(op);
}

}  // namespace quoin_ggml
