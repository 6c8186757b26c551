// A wrapper whose vectors are a few of another's, for the functions of math.h.
//
// Each step of such a function waits for the one before. Done for all the parts in turn, a step
// fills that wait, which an in-order core cannot do by itself and any other only for a short way.
#pragma once

#include "ukernels/simd.h"

namespace quoin {
namespace {

template <class V, size_t kCount>
struct Parts {
  V parts[kCount];

  // The vector whose part i is part(i).
  template <class Part>
  static QUOIN_INLINE Parts of(const Part& part) {
    Parts made;
    QUOIN_UNROLL for (size_t i = 0; i < kCount; ++i) made.parts[i] = part(i);
    return made;
  }
};

// The second operand is of the same type, or a number.
#define QUOIN_PARTWISE(op)                                                                      \
  template <class V, size_t kCount>                                                             \
  QUOIN_INLINE Parts<V, kCount> operator op(Parts<V, kCount> a, Parts<V, kCount> b) {           \
    return Parts<V, kCount>::of([&](size_t i) QUOIN_BODY { return a.parts[i] op b.parts[i]; }); \
  }                                                                                             \
  template <class V, size_t kCount, class Number>                                               \
  QUOIN_INLINE Parts<V, kCount> operator op(Parts<V, kCount> a, Number b) {                     \
    return Parts<V, kCount>::of([&](size_t i) QUOIN_BODY { return a.parts[i] op b; });          \
  }
QUOIN_PARTWISE(+)
QUOIN_PARTWISE(-)
QUOIN_PARTWISE(*)
QUOIN_PARTWISE(/)
QUOIN_PARTWISE(&)
QUOIN_PARTWISE(<<)
#undef QUOIN_PARTWISE

template <class To, class V, size_t kCount>
QUOIN_INLINE To bits(Parts<V, kCount> v) {
  return To::of([&](size_t i) QUOIN_BODY { return bits<decltype(+To{}.parts[0])>(v.parts[i]); });
}

#if defined(QUOIN_LEVEL_AVX512) || defined(__aarch64__)
inline constexpr bool kHas32Registers = true;
#else
inline constexpr bool kHas32Registers = false;  // It has 16.
#endif

template <class One, size_t kCount = kHas32Registers ? 4 : 2>
struct Several {
  static constexpr size_t kLanes = kCount * One::kLanes;
  using F32 = Parts<typename One::F32, kCount>;
  using U32 = Parts<typename One::U32, kCount>;

  static QUOIN_INLINE F32 read(const float* from) {
    return F32::of([&](size_t i)
                       QUOIN_BODY { return load<typename One::F32>(from + i * One::kLanes); });
  }
  static QUOIN_INLINE void write(float* to, F32 v) {
    QUOIN_UNROLL for (size_t i = 0; i < kCount; ++i) store(to + i * One::kLanes, v.parts[i]);
  }
  static QUOIN_INLINE F32 splat(float value) {
    return F32::of([&](size_t /*i*/) QUOIN_BODY { return One::splat(value); });
  }
  static QUOIN_INLINE F32 at_least(F32 v, F32 bound) {
    return F32::of([&](size_t i) QUOIN_BODY { return One::at_least(v.parts[i], bound.parts[i]); });
  }
  static QUOIN_INLINE F32 at_most(F32 v, F32 bound) {
    return F32::of([&](size_t i) QUOIN_BODY { return One::at_most(v.parts[i], bound.parts[i]); });
  }
  static QUOIN_INLINE F32 multiply_add(F32 sum, F32 a, F32 b) {
    return F32::of([&](size_t i) QUOIN_BODY {
      return One::multiply_add(sum.parts[i], a.parts[i], b.parts[i]);
    });
  }
};

}  // namespace
}  // namespace quoin
