// The f32 kernels of the function operator. Its 8-bit tables are made by these too.
#include "ukernels/elementwise/math.h"
#include "ukernels/elementwise/sine.h"
#include "ukernels/elementwise/steps.h"

namespace quoin {
namespace {

QUOIN_INLINE F32 identity(F32 x, F32 /*alpha*/, F32 /*beta*/) { return x; }
QUOIN_INLINE F32 absolute(F32 x, F32 /*alpha*/, F32 /*beta*/) { return magnitude_of<Simd>(x); }
QUOIN_INLINE F32 negate(F32 x, F32 /*alpha*/, F32 /*beta*/) { return -x; }
QUOIN_INLINE F32 leaky_relu(F32 x, F32 alpha, F32 /*beta*/) { return prelu_of(x, alpha); }
QUOIN_INLINE F32 square_root(F32 x, F32 /*alpha*/, F32 /*beta*/) { return Simd::sqrt(x); }
QUOIN_INLINE F32 exponential(F32 x, F32 /*alpha*/, F32 /*beta*/) { return exp_of<Simd>(x); }

QUOIN_INLINE F32 hard_sigmoid(F32 x, F32 alpha, F32 beta) {
  return Simd::at_most(Simd::at_least(x * alpha + beta, F32{}), Simd::splat(1.0F));
}

QUOIN_INLINE F32 hard_swish(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  return x * hard_sigmoid(x, Simd::splat(1.0F / 6), Simd::splat(0.5F));
}

QUOIN_INLINE F32 sigmoid(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  return 1.0F / one_plus_exp_of<Simd>(-x);
}

QUOIN_INLINE F32 silu(F32 x, F32 alpha, F32 /*beta*/) {
  return x / one_plus_exp_of<Simd>(x * -alpha);
}

QUOIN_INLINE F32 hyperbolic_tangent(F32 x, F32 /*alpha*/, F32 /*beta*/) { return tanh_of<Simd>(x); }

// ln(1 - erf(x)) for x of 0 or more. A minimax fit up to 4.3, weighted so that erf's relative error
// is 3.5e-8. Further out it keeps falling, which is all that matters there.
QUOIN_INLINE F32 log_of_erfc(F32 x) {
  return x * polynomial<Simd>(x, -1.12837923F, -0.636616409F, -0.10281489F, 0.0193230305F,
                              -0.000207496239F, -0.0012505044F, 0.000380574609F, -4.06513864e-05F);
}

QUOIN_INLINE F32 error_function(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  return with_sign<Simd>(expm1_of_nonpositive<Simd>(log_of_erfc(magnitude_of<Simd>(x))), x);
}

// GELU is x times the normal distribution's share below x. This is log2 of its share beyond -|x|
// and |x|: log_of_erfc for |x| / sqrt(2), with both changes of scale folded into the coefficients.
template <class Wrapper>
QUOIN_INLINE typename Wrapper::F32 log2_of_tails(typename Wrapper::F32 x) {
  x = magnitude_of<Wrapper>(x);
  return x * polynomial<Wrapper>(x, -1.15110416F, -0.459221668F, -0.0524427625F, 0.00696931007F,
                                 -5.29187746e-05F, -0.000225512062F, 4.85298964e-05F,
                                 -3.6654721e-06F);
}

QUOIN_INLINE F32 gelu(F32 x, F32 tail) { return x * (x < 0.0F ? tail : 1.0F - tail); }

// (1 + tanh(u)) / 2 is sigmoid(2 * u), where u is sqrt(2 / pi) * (x + 0.044715 * x^3).
QUOIN_INLINE F32 gelu_tanh(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  return x / one_plus_exp_of<Simd>(x * polynomial<Simd>(x * x, -1.59576912F, -0.0713548163F));
}

QUOIN_INLINE F32 sine(F32 x, F32 /*alpha*/, F32 /*beta*/) { return sine_of<false>(x); }
QUOIN_INLINE F32 cosine(F32 x, F32 /*alpha*/, F32 /*beta*/) { return sine_of<true>(x); }

// ln(1 + f) for f from -0.3 to 1, by the series of 2 * atanh(f / (2 + f)).
QUOIN_INLINE F32 log_of_one_plus(F32 f) {
  const F32 s = f / Simd::multiply_add(Simd::splat(1.0F), f, Simd::splat(0.5F));
  const F32 square = s * s;
  return Simd::multiply_add(s, s * square,
                            polynomial<Simd>(square, 1.0F / 12, 1.0F / 80, 1.0F / 448, 1.0F / 2304,
                                             1.0F / 11264, 1.0F / 53248));
}

QUOIN_INLINE F32 logarithm(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  constexpr float kInf = __builtin_inff();
  constexpr uint32_t kRootOfHalf = 0x3F3504F3;
  // A subnormal's bits, read as a whole number, are 2^149 times as large as it is.
  const auto is_subnormal = bits<U32>(x) < 0x800000U;
  const U32 word = bits<U32>(is_subnormal ? Simd::to_float(bits<I32>(x)) : x);
  // x is 2^n * m, where m lies between the square roots of 1/2 and 2.
  const I32 n = bits<I32>(word - kRootOfHalf) >> 23;
  const F32 m = bits<F32>(word - (bits<U32>(n) << 23));
  const F32 y =
      Simd::multiply_add(log_of_one_plus(m - 1.0F), Simd::to_float(is_subnormal ? n - 149 : n),
                         Simd::splat(0.693147181F));
  const F32 at_edge = x < 0.0F ? Simd::splat(__builtin_nanf("")) : x;
  const F32 unless_zero = bits<U32>(x) < bits<uint32_t>(kInf) ? y : at_edge;
  return x == 0.0F ? Simd::splat(-kInf) : unless_zero;
}

QUOIN_INLINE F32 softplus(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  return Simd::at_least(x, F32{}) +
         log_of_one_plus(exp_of_nonpositive<Simd>(-magnitude_of<Simd>(x)));
}

QUOIN_INLINE F32 elu(F32 x, F32 alpha, F32 /*beta*/) {
  return x < 0.0F ? alpha * expm1_of_nonpositive<Simd>(-magnitude_of<Simd>(x)) : x;
}

// Floats from 2^23 up have no fraction, so adding that rounds.
QUOIN_INLINE F32 nearest(F32 x, F32 /*alpha*/, F32 /*beta*/) {
  const F32 size = magnitude_of<Simd>(x);
  return size < 0x1p23F ? with_sign<Simd>((size + 0x1p23F) - 0x1p23F, x) : x;
}

QUOIN_INLINE F32 round_down(F32 x, F32 alpha, F32 beta) {
  const F32 whole = nearest(x, alpha, beta);
  return whole > x ? whole - 1.0F : whole;
}

QUOIN_INLINE F32 round_up(F32 x, F32 alpha, F32 beta) { return -round_down(-x, alpha, beta); }

QUOIN_INLINE F32 inverse_root(F32 x, F32 /*alpha*/, F32 /*beta*/) { return 1.0F / Simd::sqrt(x); }

QUOIN_INLINE bool has_clamp(const Step& step) {
  return step.min != -__builtin_inff() || step.max != __builtin_inff();
}

template <F32 (*kFunction)(F32, F32, F32), bool kCostly>
void apply(const StepArgs& args, const Step& step) {
  const F32 alpha = Simd::splat(step.factors[0]);
  const F32 beta = Simd::splat(step.factors[1]);
  map_to_floats<sizeof(float)>(args, Clamp(step, kCostly), [&](const Inputs& in) QUOIN_BODY {
    return kFunction(in.as<F32>(0), alpha, beta);
  });
}

// The rarer functions have one copy of their code each, for whole vectors, and share the rest.
using VectorsKernel = void (*)(const float* from, float* to, size_t count, float alpha);

[[gnu::noinline]] void apply_by_vectors(const StepArgs& args, const Step& step,
                                        VectorsKernel kernel) {
  const size_t whole = args.columns / Simd::kLanes * Simd::kLanes;
  for (size_t row = 0; row < args.rows; ++row) {
    const auto* from = reinterpret_cast<const float*>(args.operands[1] + row * args.strides[1]);
    auto* to = reinterpret_cast<float*>(args.output() + row * args.strides[0]);
    kernel(from, to, whole, step.factors[0]);
    if (const size_t rest = args.columns - whole; rest != 0) {
      float last[Simd::kLanes];
      store(last, load_lanes<Simd, F32>(from, whole, rest));
      kernel(last, last, Simd::kLanes, step.factors[0]);
      Simd::store_first(to + whole, load<F32>(last), rest);
    }
    if (has_clamp(step)) {
      const auto* results = reinterpret_cast<const uint8_t*>(to);
      apply<identity, false>({{results, results}, {}, 1, args.columns, false}, step);
    }
  }
  clear_upper_halves();
}

template <F32 (*kFunction)(F32, F32, F32)>
void map_vectors(const float* from, float* to, size_t count, float alpha) {
  for (size_t i = 0; i < count; i += Simd::kLanes) {
    store(to + i, kFunction(load<F32>(from + i), Simd::splat(alpha), F32{}));
  }
}

template <F32 (*kFunction)(F32, F32, F32)>
void apply_compactly(const StepArgs& args, const Step& step) {
  apply_by_vectors(args, step, map_vectors<kFunction>);
}

// As apply<silu>, with several vectors at a time. On AMD Zen 5 that takes a quarter less time.
[[maybe_unused]] void apply_silu(const StepArgs& args, const Step& step) {
  using Group = Several<Simd>;
  const size_t whole = has_clamp(step) ? 0 : args.columns - args.columns % Group::kLanes;
  const float factor = -step.factors[0];
  for (size_t row = 0; row < args.rows; ++row) {
    const auto* from = reinterpret_cast<const float*>(args.operands[1] + row * args.strides[1]);
    auto* to = reinterpret_cast<float*>(args.output() + row * args.strides[0]);
    for (size_t i = 0; i < whole; i += Group::kLanes) {
      const auto x = Group::read(from + i);
      Group::write(to + i, x / one_plus_exp_of<Group>(x * factor));
    }
  }
  StepArgs rest = args;
  rest.operands[0] += whole * sizeof(float);
  rest.operands[1] += whole * sizeof(float);
  rest.columns -= whole;
  rest.columns != 0 ? apply<silu, true>(rest, step) : clear_upper_halves();
}

// GELU's steps each wait for the last, and are too many for a CPU to overlap one vector's with the
// next one's by itself. So it takes two passes over a stretch of the row, with several vectors at a
// time.
void apply_gelu(const StepArgs& args, const Step& step) {
  constexpr size_t kLanes = Simd::kLanes;
  constexpr size_t kStretch = 256;
  using Group = Several<Simd>;
  const bool clamps = has_clamp(step);
  const auto clamped = [&](F32 y) QUOIN_BODY {
    return clamp(y, Simd::splat(step.min), Simd::splat(step.max));
  };
  for (size_t row = 0; row < args.rows; ++row) {
    const auto* from = reinterpret_cast<const float*>(args.operands[1] + row * args.strides[1]);
    auto* to = reinterpret_cast<float*>(args.output() + row * args.strides[0]);
    const size_t count = args.columns;
    size_t i = 0;
    while (kLanes > 1 && i + Group::kLanes <= count) {
      const size_t stretch = smaller(kStretch, (count - i) / Group::kLanes * Group::kLanes);
      alignas(F32) float logs[kStretch];
      for (size_t j = 0; j < stretch; j += Group::kLanes) {
        Group::write(logs + j, log2_of_tails<Group>(Group::read(from + i + j)));
      }
      for (size_t j = 0; j < stretch; j += Group::kLanes, i += Group::kLanes) {
        const auto x = Group::read(from + i);
        const auto tails = half_of_exp2<Group>(Group::read(logs + j));
        auto y =
            Group::F32::of([&](size_t k) QUOIN_BODY { return gelu(x.parts[k], tails.parts[k]); });
        if (__builtin_expect(clamps, 0)) {
          QUOIN_UNROLL for (F32& part : y.parts) part = clamped(part);
        }
        Group::write(to + i, y);
      }
    }
    for (; i < count; i += kLanes) {
      const size_t lanes = smaller(kLanes, count - i);
      const F32 x = load_lanes<Simd, F32>(from, i, lanes);
      Simd::store_first(to + i, clamped(gelu(x, half_of_exp2<Simd>(log2_of_tails<Simd>(x)))),
                        lanes);
    }
  }
  clear_upper_halves();
}

void install(FunctionKernels& kernels) {
  StepKernel* f32 = kernels.f32;
  f32[QUOIN_FUNCTION_IDENTITY] = apply<identity, false>;
  f32[QUOIN_FUNCTION_ABS] = apply<absolute, false>;
  f32[QUOIN_FUNCTION_NEGATE] = apply<negate, false>;
  f32[QUOIN_FUNCTION_LEAKY_RELU] = apply<leaky_relu, false>;
  f32[QUOIN_FUNCTION_HARD_SIGMOID] = apply<hard_sigmoid, false>;
  f32[QUOIN_FUNCTION_HARD_SWISH] = apply<hard_swish, false>;
  f32[QUOIN_FUNCTION_SQRT] = apply<square_root, false>;
  for (size_t i = 0; i <= QUOIN_FUNCTION_SQRT; ++i) kernels.portable[i] = f32[i];
  f32[QUOIN_FUNCTION_EXP] = apply<exponential, true>;
  f32[QUOIN_FUNCTION_SIGMOID] = apply<sigmoid, true>;
  f32[QUOIN_FUNCTION_SILU] = Simd::kLanes >= 8 ? apply_silu : apply<silu, true>;
  f32[QUOIN_FUNCTION_TANH] = apply<hyperbolic_tangent, true>;
  f32[QUOIN_FUNCTION_ERF] = apply<error_function, true>;
  f32[QUOIN_FUNCTION_GELU] = apply_gelu;
  f32[QUOIN_FUNCTION_GELU_TANH] = apply<gelu_tanh, true>;
  f32[QUOIN_FUNCTION_SIN] = apply_compactly<sine>;
  f32[QUOIN_FUNCTION_COS] = apply_compactly<cosine>;
  f32[QUOIN_FUNCTION_LOG] = apply_compactly<logarithm>;
  f32[QUOIN_FUNCTION_ELU] = apply_compactly<elu>;
  f32[QUOIN_FUNCTION_SOFTPLUS] = apply_compactly<softplus>;
  f32[QUOIN_FUNCTION_FLOOR] = apply_compactly<round_down>;
  f32[QUOIN_FUNCTION_CEIL] = apply_compactly<round_up>;
  f32[QUOIN_FUNCTION_ROUND] = apply_compactly<nearest>;
  f32[QUOIN_FUNCTION_RSQRT] = apply_compactly<inverse_root>;
#if defined(QUOIN_LEVEL_SCALAR) || defined(QUOIN_LEVEL_SSE2)
  // These levels fuse no multiplication with an addition.
  for (size_t i = 0; i < FunctionKernels::kCount; ++i) kernels.portable[i] = f32[i];
#endif
}

}  // namespace

QUOIN_PROVIDE(FunctionKernels)

}  // namespace quoin
