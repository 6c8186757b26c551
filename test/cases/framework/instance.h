// A case with its arrays.
#pragma once

#include <memory>
#include <vector>

#include "cases/framework/table.h"

namespace quoin_cases {

// Aligned to a cache line and of exactly its size, so that ASan sees any access past it.
class Block {
 public:
  explicit Block(size_t size = 0);

  uint8_t* data() const { return bytes_.get(); }
  size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(uint8_t* bytes) const;
  };
  std::unique_ptr<uint8_t, Free> bytes_;
  size_t size_;
};

struct Array {
  Block block;
  quoin_type type;
  bool is_output;
  const void* field;  // The pointer to it, in the case.
};

struct Limits {
  double array_bytes = 0x1p31;
  double work = 0x1p62;
};

class Instance final : private Memory {
 public:
  explicit Instance(Case given, Limits limits = {});
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  virtual ~Instance() = default;

  const Api& api() const { return *case_.api; }
  uint8_t* fields() { return case_.fields.data(); }
  uint8_t* desc() { return fields() + api().desc.offset; }
  uint8_t* sizes() { return fields() + api().sizes.offset; }
  uint8_t* buffers() { return fields() + api().buffers.offset; }

  // Each returns whether the case is within the limits, and may be run.
  bool make_constants();
  bool make_tensors(const quoin_plan& plan);
  // A dirty workspace, `offset` bytes past a cache line.
  void make_workspace(size_t size, size_t offset = 0);
  void set_max_threads(size_t max_threads);

  const std::vector<Array>& constants() const { return constants_; }
  const std::vector<Array>& tensors() const { return tensors_; }
  double work() const { return work_; }
  bool discarded() const { return discarded_; }
  // Whether every level must give the same outputs.
  bool exact() const { return exact_; }

  uint64_t seed = 1;
  bool any_bits = false;  // Arrays hold any bits at all, such as NaN and the largest integers.

 private:
  void work(double operations) override { work_ = operations; }
  void inexact() override { exact_ = false; }
  void discard() override { discarded_ = true; }
  void* lend(void* field, Role role, quoin_type type, double elements) override;
  void fill(const Block& block, Role role, quoin_type type, uint64_t state) const;

  Case case_;
  Limits limits_;
  std::vector<Array> constants_;
  std::vector<Array> tensors_;
  std::vector<Array>* lent_ = nullptr;
  Block workspace_;
  double work_ = 0;
  bool exact_ = true;
  bool too_large_ = false;
  bool discarded_ = false;
};

size_t element_size(quoin_type type);

}  // namespace quoin_cases
