#include "core/arguments.h"

#include <algorithm>
#include <cstring>

namespace quoin {
namespace {

constexpr quoin_type kLastType = QUOIN_TYPE_IQ4_XS;

int32_t lowest_code(quoin_type type) { return type == QUOIN_TYPE_S8 ? -128 : 0; }

struct CodeBounds {
  int32_t low;
  int32_t high;
};

// The codes within the clamp, counted from the type's lowest. Empty if low > high.
CodeBounds code_bounds(quoin_type type, float output_min, float output_max) {
  const float min = std::clamp(output_min, -512.0F, 512.0F);
  const float max = std::clamp(output_max, -512.0F, 512.0F);
  auto low = static_cast<int32_t>(min);
  auto high = static_cast<int32_t>(max);
  if (static_cast<float>(low) < min) ++low;
  if (static_cast<float>(high) > max) --high;
  return {std::max(low - lowest_code(type), 0), std::min(high - lowest_code(type), 255)};
}

}  // namespace

quoin_status read_struct_bytes(const void* given, void* into, size_t size, size_t required,
                               const char* name, quoin_error* error) {
  QUOIN_REQUIRE(given != nullptr, error, "%s is NULL", name);
  size_t given_size = 0;
  memcpy(&given_size, given, sizeof given_size);
  QUOIN_REQUIRE(given_size >= required && given_size % sizeof(size_t) == 0, error,
                "%s.struct_size is %zu, which no release had; start from the _INIT macro", name,
                given_size);
  QUOIN_SUPPORT(given_size <= size, error,
                "%s.struct_size is %zu, from a release newer than this library (%zu)", name,
                given_size, size);
  memcpy(into, given, given_size);
  return QUOIN_OK;
}

quoin_status read_context(const quoin_context* given, Context& context, quoin_error* error) {
  quoin_context options = QUOIN_CONTEXT_INIT;
  if (given != nullptr) QUOIN_TRY(read_struct(given, options, sizeof(size_t), "context", error));
  QUOIN_REQUIRE((options.allocate == nullptr) == (options.deallocate == nullptr), error,
                "context.allocate and context.deallocate must be set together");
  context.allocator = Allocator(options);
  QUOIN_REQUIRE(choose_level(options.max_level, context.level), error,
                "context.max_level \"%.32s\" is not a level of this architecture",
                options.max_level);
  return QUOIN_OK;
}

const char* type_name(quoin_type type) {
  static constexpr char kNames[][7] = {"NONE", "F32",  "F16",  "S32",  "S8",     "U8",
                                       "QD8",  "QDU8", "QP8",  "U4",   "S4",     "Q4_0",
                                       "Q8_0", "Q4_1", "Q5_0", "Q5_1", "IQ4_NL", "MXFP4",
                                       "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K",   "IQ4_XS"};
  return type <= kLastType ? kNames[type] : "unknown";
}

quoin_status check_type(quoin_type type, std::initializer_list<quoin_type> offered,
                        const char* name, quoin_error* error) {
  if (std::find(offered.begin(), offered.end(), type) != offered.end()) return QUOIN_OK;
  QUOIN_REQUIRE(type != QUOIN_TYPE_NONE, error, "%s is not set", name);
  QUOIN_REQUIRE(type <= kLastType, error, "%s is %u, which is not a quoin_type", name, type);
  return QUOIN_FAIL(QUOIN_UNSUPPORTED, error, "%s %s is not offered with these types", name,
                    type_name(type));
}

quoin_status check_flags(uint32_t flags, uint32_t offered, quoin_error* error) {
  QUOIN_SUPPORT((flags & ~offered) == 0, error, "flags 0x%x are not offered with these types",
                flags & ~offered);
  return QUOIN_OK;
}

quoin_status check_quantization(quoin_quantization quantization, quoin_type type, const char* name,
                                quoin_error* error) {
  const int32_t lowest = lowest_code(type);
  QUOIN_REQUIRE(quantization.zero_point >= lowest && quantization.zero_point <= lowest + 255, error,
                "%s.zero_point is %d, outside the range of %s", name, quantization.zero_point,
                type_name(type));
  QUOIN_REQUIRE(quantization.scale > 0 && quantization.scale < INFINITY, error,
                "%s.scale is %g; it must be finite and positive", name,
                static_cast<double>(quantization.scale));
  return QUOIN_OK;
}

quoin_status check_finite(const float* values, size_t count, const char* name, quoin_error* error) {
  if (values == nullptr) return QUOIN_OK;
  QUOIN_TRY(check_pointer(values, false, sizeof(float), name, error));
  for (size_t channel = 0; channel < count; ++channel) {
    QUOIN_REQUIRE(__builtin_isfinite(values[channel]), error, "%s: channel %zu is NaN or Inf", name,
                  channel);
  }
  return QUOIN_OK;
}

quoin_status check_clamp(float output_min, float output_max, quoin_type type, quoin_error* error) {
  QUOIN_REQUIRE(output_min <= output_max, error, "output_min %g must be at most output_max %g",
                static_cast<double>(output_min), static_cast<double>(output_max));
  if (type == QUOIN_TYPE_S32) {
    QUOIN_SUPPORT(output_min == -INFINITY && output_max == INFINITY, error,
                  "output_min and output_max are not offered for S32 output");
  } else if (is_8_bit(type)) {
    const CodeBounds bounds = code_bounds(type, output_min, output_max);
    QUOIN_REQUIRE(bounds.low <= bounds.high, error, "output_min and output_max leave no code of %s",
                  type_name(type));
  }
  return QUOIN_OK;
}

CodeRange code_range(quoin_type type, int32_t zero_point, float output_min, float output_max) {
  const CodeBounds bounds = code_bounds(type, output_min, output_max);
  return {static_cast<uint8_t>(zero_point - lowest_code(type)), static_cast<uint8_t>(bounds.low),
          static_cast<uint8_t>(bounds.high), static_cast<uint8_t>(lowest_code(type))};
}

quoin_status resolve_stride(size_t& stride, Size dense, const char* name, quoin_error* error) {
  if (stride == 0) stride = dense.value();
  QUOIN_SUPPORT(dense.fits() && Size(stride).fits(), error, "%s overflows the address space", name);
  QUOIN_REQUIRE(stride >= dense.value(), error, "%s is %zu, less than the %zu elements it spans",
                name, stride, dense.value());
  return QUOIN_OK;
}

quoin_status check_rank(const quoin_shape& shape, const char* name, quoin_error* error) {
  QUOIN_SUPPORT(shape.rank <= QUOIN_MAX_RANK, error, "%s.rank is %zu; the limit is %d", name,
                shape.rank, QUOIN_MAX_RANK);
  return QUOIN_OK;
}

Size element_count(const quoin_shape& shape) {
  Size count = 1;
  for (size_t axis = 0; axis < shape.rank; ++axis) count = count * shape.dims[axis];
  return count;
}

quoin_status check_pointer(const void* pointer, bool empty, size_t alignment, const char* name,
                           quoin_error* error) {
  QUOIN_REQUIRE(pointer != nullptr || empty, error, "%s is NULL", name);
  QUOIN_REQUIRE((reinterpret_cast<uintptr_t>(pointer) & (alignment - 1)) == 0, error,
                "%s is not aligned to its %zu-byte elements", name, alignment);
  return QUOIN_OK;
}

}  // namespace quoin

const char* quoin_best_level(const quoin_context* context) {
  quoin::Context chosen;
  return read_context(context, chosen, nullptr) == QUOIN_OK ? chosen.level.name : nullptr;
}

int quoin_bf16_supported(const quoin_context* context) {
  quoin::Context chosen;
  return read_context(context, chosen, nullptr) == QUOIN_OK && has_bf16(chosen.level) ? 1 : 0;
}
