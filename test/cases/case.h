// One table of cases for each operator feeds the contract tests, the fuzzer and quoin_bench.
// test/cases/OPERATOR.cc holds it, and prelu.cc is a short example. A case is a plain struct:
//
//   struct Prelu {
//     QUOIN_CASE_API(prelu, PRELU);                // desc, sizes, buffers and the API's functions
//     void constants(Memory&);                     // fills the pointers that create reads
//     void tensors(Memory&, const quoin_plan&);    // fills the pointers that setup takes
//   };
//
// The fuzzer changes any number in the struct, so those two functions set every pointer, and work
// out each length from the fields as the public header defines it. `constants` runs before check
// and must expect any value. `tensors` runs after a good reshape. A case may have more members,
// such as an array for the descriptor to point to, if they are plain numbers and pointers.
#pragma once

#include <quoin/base.h>

#include <cstddef>
#include <cstdint>

#include "cases/framework/layout.h"

namespace quoin_cases {

constexpr quoin_type kNone = QUOIN_TYPE_NONE;
constexpr quoin_type kF32 = QUOIN_TYPE_F32;
constexpr quoin_type kF16 = QUOIN_TYPE_F16;
constexpr quoin_type kS32 = QUOIN_TYPE_S32;
constexpr quoin_type kS8 = QUOIN_TYPE_S8;
constexpr quoin_type kU8 = QUOIN_TYPE_U8;

// Parameters that suit both s8 and u8.
constexpr quoin_quantization kInputQuantization = {3, 0.05F};
constexpr quoin_quantization kOutputQuantization = {7, 0.08F};

// Lengths are doubles, which cannot overflow and are exact for anything small enough to allocate.
inline double count(size_t value) { return static_cast<double>(value); }
double count(const quoin_shape& shape);
// The elements of the first `axes` axes.
double count(const quoin_shape& shape, size_t axes);
// A stride of 0 means dense.
inline double stride_or(size_t stride, double dense) { return stride == 0 ? dense : count(stride); }
// From the first element of strided rows to the last.
double span(double rows, double length, size_t stride);
// The same for NHWC images.
double image_span(double rows, double width, double channels, size_t pixel_stride,
                  size_t row_stride);
double qp8_bytes(uint32_t mr, double rows, double channels);

// Lends arrays of exactly the given number of elements, and points `field` at them. Each function
// returns the array, or NULL if it is empty or too large; a case that is too large is not run.
class Memory {
 public:
  // Seeded values: floats from -1 to 1, codes of the whole range, and s32 values below 2^23.
  // The first input that `tensors` asks for must be one that setup refuses as NULL.
  template <typename T>
  void* input(T*& field, quoin_type type, double elements) {
    return lend(&field, Role::kInput, type, elements);
  }
  // The same, but 8-bit codes lie in a bell, as trained weights do.
  template <typename T>
  void* weights(T*& field, quoin_type type, double elements) {
    return lend(&field, Role::kWeights, type, elements);
  }
  // Small positive floats.
  template <typename T>
  void* scales(T*& field, quoin_type type, double elements) {
    return lend(&field, Role::kScales, type, elements);
  }
  // Copies of `value`.
  template <typename T>
  T* repeat(const T*& field, const T& value, double copies) {
    T* array = static_cast<T*>(lend(&field, Role::kInput, kU8, copies * sizeof(T)));
    for (size_t i = 0; array != nullptr && count(i) < copies; ++i) array[i] = value;
    return array;
  }
  // Zeros. The first output must be `buffers.output`.
  template <typename T>
  void* output(T*& field, quoin_type type, double elements) {
    return lend(&field, Role::kOutput, type, elements);
  }

  // The multiply-adds or the like of one run. The default is the number of output elements.
  virtual void work(double operations) = 0;
  // Levels may differ here, although the outputs are integers.
  virtual void inexact() = 0;
  // These fields would break a rule that Quoin cannot check, so the case must not be run.
  virtual void discard() = 0;

 protected:
  enum class Role { kInput, kWeights, kScales, kOutput };
  ~Memory() = default;
  virtual void* lend(void* field, Role role, quoin_type type, double elements) = 0;
};

// Where one of a case's three public structs lies in it.
struct Part {
  size_t offset;
  size_t size;
  quoin_status (*init)(void* given, size_t size, quoin_error* error);
};

// A case's type, erased.
struct Api {
  size_t size;
  const void* defaults;
  const void* layout;  // See layout.h.
  Part desc;
  Part sizes;
  Part buffers;
  size_t max_threads_offset;  // In `sizes`.
  size_t output_offset;       // In `buffers`, as is the next.
  size_t workspace_offset;    // Its size is the next field.
  quoin_status (*check)(const quoin_context*, const void* desc, quoin_error*);
  quoin_status (*create)(const quoin_context*, const void* desc, quoin_operator**, quoin_error*);
  quoin_status (*reshape)(quoin_operator*, const void* sizes, quoin_plan*, quoin_error*);
  quoin_status (*setup)(quoin_operator*, const void* buffers, quoin_error*);
  void (*constants)(void* fields, Memory&);
  void (*tensors)(void* fields, Memory&, const quoin_plan&);
};

template <auto kInit, typename Struct>
Part part_of(const void* fields, const Struct& part) {
  const auto offset = reinterpret_cast<const char*>(&part) - static_cast<const char*>(fields);
  return {static_cast<size_t>(offset), sizeof(Struct), [](void* given, size_t size, auto* error) {
            return kInit(static_cast<Struct*>(given), size, error);
          }};
}

template <typename Fields>
const Api& api_of() {
  using Desc = decltype(Fields::desc);
  using Sizes = decltype(Fields::sizes);
  using Buffers = decltype(Fields::buffers);
  static const Fields defaults{};
  static const Api api = {
      sizeof(Fields),
      &defaults,
      &layout_of<Fields>(),
      part_of<Fields::desc_init>(&defaults, defaults.desc),
      part_of<Fields::sizes_init>(&defaults, defaults.sizes),
      part_of<Fields::buffers_init>(&defaults, defaults.buffers),
      offsetof(Sizes, max_threads),
      offsetof(Buffers, output),
      offsetof(Buffers, workspace),
      [](const quoin_context* context, const void* desc, quoin_error* error) {
        return Fields::check(context, static_cast<const Desc*>(desc), error);
      },
      [](const quoin_context* context, const void* desc, quoin_operator** op, quoin_error* error) {
        return Fields::create(context, static_cast<const Desc*>(desc), op, error);
      },
      [](quoin_operator* op, const void* sizes, quoin_plan* plan, quoin_error* error) {
        return Fields::reshape(op, static_cast<const Sizes*>(sizes), plan, error);
      },
      [](quoin_operator* op, const void* buffers, quoin_error* error) {
        return Fields::setup(op, static_cast<const Buffers*>(buffers), error);
      },
      [](void* fields, Memory& memory) { static_cast<Fields*>(fields)->constants(memory); },
      [](void* fields, Memory& memory, const quoin_plan& plan) {
        static_cast<Fields*>(fields)->tensors(memory, plan);
      }};
  return api;
}

// Any case, for the length of a call.
struct AnyCase {
  template <typename Fields>
  AnyCase(const Fields& given)  // NOLINT(google-explicit-constructor)
      : api(&api_of<Fields>()), fields(&given) {}

  const Api* api;
  const void* fields;
};

class Table {
 public:
  // Gets the contract tests, and is a starting point for the fuzzer. Keep its tensors below 128
  // KiB and its work below two million, and give it odd sizes, so that its rows have tails.
  void test(const char* name, AnyCase tested);
  // Is timed beside a memcpy of as many bytes.
  void bench(const char* name, AnyCase timed);
  // Is timed beside a neighbour, for each unit of work.
  void cliff(const char* name, AnyCase timed, AnyCase neighbour);
  // The same for the time of create.
  void create_cliff(const char* name, AnyCase timed, AnyCase neighbour);

  const char* operator_name;
  const char* bench_group = "operator";  // What the names of its benchmarks begin with.
};

// Tables are filled on first use, not while the program starts.
bool add_table(const char* operator_name, void (*fill)(Table&));

}  // namespace quoin_cases

#define QUOIN_CASE_API(name, NAME)                                  \
  quoin_##name##_desc desc = QUOIN_##NAME##_DESC_INIT;              \
  quoin_##name##_sizes sizes = QUOIN_##NAME##_SIZES_INIT;           \
  quoin_##name##_buffers buffers = QUOIN_##NAME##_BUFFERS_INIT;     \
  static constexpr auto desc_init = quoin_##name##_desc_init;       \
  static constexpr auto sizes_init = quoin_##name##_sizes_init;     \
  static constexpr auto buffers_init = quoin_##name##_buffers_init; \
  static constexpr auto check = quoin_##name##_check;               \
  static constexpr auto create = quoin_##name##_create;             \
  static constexpr auto reshape = quoin_##name##_reshape;           \
  static constexpr auto setup = quoin_##name##_setup

// Begins the function that fills an operator's `table`.
#define QUOIN_CASES(name)                                                   \
  void fill_##name(Table& table);                                           \
  [[maybe_unused]] const bool name##_added = add_table(#name, fill_##name); \
  void fill_##name(Table& table)
