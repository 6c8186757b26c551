// A tensor of the graph: what is known of it before any run.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/ir/context.h"
#include "graph/ir/dims.h"
#include "graph/ir/numbers.h"

namespace quoin::graph {

struct Operation;

// Scales and zero points that vary within a tensor. See quoin_value_desc.
struct Grid {
  int32_t axis = 0;
  uint32_t block_size = 0;
  size_t count = 0;
  quoin_type scale_type = QUOIN_TYPE_F32;
  const void* scales = nullptr;  // If either is null, the value's encoding has the one for all.
  const void* zero_points = nullptr;
  std::vector<float> own_scales;
  std::vector<uint8_t> own_zero_points;
};

struct Value {
  size_t index = 0;    // Among the values that are in use, since Graph::refresh.
  quoin_value id = 0;  // The caller's value that it is, or whose elements it has. Else 0.
  std::string name;

  Encoding encoding;
  std::shared_ptr<const Grid> grid;

  // Negative where only a run knows. A rewrite may rely on a constant's shape, and on no other.
  bool has_rank = false;
  Dims dims;
  bool is_guess = true;     // The shape may be wrong.
  bool is_promise = false;  // The caller gave it, and a plan that differs is an error.

  const void* data = nullptr;  // A constant's elements.
  Block own_data;              // Holds them, unless they are the caller's.
  size_t row_stride = 0;
  uint64_t identity = 0;
  bool was_half = false;  // A constant that was rounded to f16 before it was widened.

  Operation* producer = nullptr;
  Operation* reader = nullptr;  // One of those that read its elements.
  size_t uses = 0;              // A pass may raise it, and only Graph::refresh lowers it.
  size_t shape_uses = 0;        // Those of `uses` that read no element.
  bool has_shortcut = false;    // A second operation can make it; see Operation::is_shortcut.
  bool escapes = false;         // It is an output of the graph.
  size_t output_number = 0;     // If so, which.
  bool is_early = false;        // Planning has its elements; see early.h.
  bool channels_last = false;   // In memory, axis 1 is best put last. Steps cope with either.

  quoin_type type() const { return encoding.type; }
  bool is_constant() const { return data != nullptr; }
  // Its elements stand for real numbers, as opposed to integers and truths.
  bool is_real() const;
  bool is_f32() const { return type() == QUOIN_TYPE_F32; }
  // 8-bit codes with one scale and zero point.
  bool is_uniform_codes() const { return is_8bit(type()) && grid == nullptr; }
  bool is_blockwise() const { return grid != nullptr && grid->block_size != 0; }
  bool has_fixed_shape() const;

  // Of a constant.
  size_t count() const { return static_cast<size_t>(product(dims)); }
  size_t bytes() const;
  void read_reals(float* reals) const;
  std::vector<float> reals() const;

  // Entry `entry` of the grid, or the one set for all.
  quoin_quantization parameters(size_t entry) const;
  size_t parameter_count() const { return grid != nullptr ? grid->count : 1; }

  // Such as "value 3 'bias'".
  std::string describe() const;
};

// Whether both have the same type and one set of the same parameters.
inline bool same_encoding(const Value& a, const Value& b) {
  return a.encoding == b.encoding && a.grid == nullptr && b.grid == nullptr;
}

// Gives `value` these parameters along an axis, or for the whole tensor if there is one set.
void set_parameters(Value& value, int32_t axis, const std::vector<quoin_quantization>& parameters);

}  // namespace quoin::graph
