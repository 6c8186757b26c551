// Checks of the arguments that several operators share.
#pragma once

#include <quoin/base.h>

#include <initializer_list>

#include "config/levels.h"
#include "core/allocator.h"
#include "core/size.h"
#include "core/status.h"
#include "ukernels/code_range.h"

// The end of a struct's field, for read_struct's `required`.
#define QUOIN_THROUGH(type, field) (offsetof(type, field) + sizeof(decltype(type::field)))

namespace quoin {

quoin_status read_struct_bytes(const void* given, void* into, size_t size, size_t required,
                               const char* name, quoin_error* error);

// Overlays the caller's struct, which may be from an older and shorter header, on the defaults
// that `into` holds. It must cover the first `required` bytes.
template <class T>
quoin_status read_struct(const T* given, T& into, size_t required, const char* name,
                         quoin_error* error) {
  return read_struct_bytes(given, &into, sizeof(T), required, name, error);
}

struct Context {
  Allocator allocator;
  Level level;
};

quoin_status read_context(const quoin_context* given, Context& context, quoin_error* error);

const char* type_name(quoin_type type);

// Bytes of an element; 1 for the packed types.
constexpr size_t type_size(quoin_type type) {
  if (type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_S32) return 4;
  return type == QUOIN_TYPE_F16 ? 2 : 1;
}

constexpr bool is_8_bit(quoin_type type) { return type == QUOIN_TYPE_S8 || type == QUOIN_TYPE_U8; }

// A value that is no type at all is invalid; a type that is not in `offered` is unsupported.
quoin_status check_type(quoin_type type, std::initializer_list<quoin_type> offered,
                        const char* name, quoin_error* error);

quoin_status check_flags(uint32_t flags, uint32_t offered, quoin_error* error);

// `type` is S8 or U8.
quoin_status check_quantization(quoin_quantization quantization, quoin_type type, const char* name,
                                quoin_error* error);

// Names the first channel that is NaN or Inf. NULL passes, for checks without weights.
quoin_status check_finite(const float* values, size_t count, const char* name, quoin_error* error);

// The bounds are ordered and leave a value of `type`. S32 takes no clamp.
quoin_status check_clamp(float output_min, float output_max, quoin_type type, quoin_error* error);

// For a checked zero point and clamp of an S8 or U8 output.
CodeRange code_range(quoin_type type, int32_t zero_point, float output_min, float output_max);

// Replaces a stride of 0 with `dense`, and refuses a smaller one.
quoin_status resolve_stride(size_t& stride, Size dense, const char* name, quoin_error* error);

quoin_status check_rank(const quoin_shape& shape, const char* name, quoin_error* error);
Size element_count(const quoin_shape& shape);

// The pointer is aligned for its elements, and is NULL only if the tensor is empty.
quoin_status check_pointer(const void* pointer, bool empty, size_t alignment, const char* name,
                           quoin_error* error);

}  // namespace quoin
