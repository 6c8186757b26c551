// The loops of a StepKernel. A kernel only says what to compute from one vector of each input.
#pragma once

#include "ukernels/elementwise/loops.h"

namespace quoin {
namespace {

using F32 = Simd::F32;
using I32 = Simd::I32;
using U32 = Simd::U32;

// A vector of each input: 32-bit elements as they are, and codes zero-extended.
struct Inputs {
  U32 values[kMostOperands - 1];

  template <class V>
  QUOIN_INLINE V as(size_t input) const {
    return bits<V>(values[input]);
  }
};

// The two forms in which a kernel can have inputs that are codes: zero-extended, or as the floats
// that are their differences from the step's zero points.
struct PlainCodes {
  static QUOIN_INLINE U32 of(size_t /*input*/, U32 codes) { return codes; }
  static QUOIN_INLINE U32 at(size_t /*input*/, const uint8_t* row, size_t i, size_t lanes) {
    return Simd::load_codes(row + i, lanes);
  }
};

class CodeDifferences {
 public:
  QUOIN_INLINE explicit CodeDifferences(const Step& step)
      : of_{Differences<Simd>(step.origins[0]), Differences<Simd>(step.origins[1])} {}

  QUOIN_INLINE U32 of(size_t input, U32 codes) const { return bits<U32>(of_[input](codes)); }
  QUOIN_INLINE U32 at(size_t input, const uint8_t* row, size_t i, size_t lanes) const {
    return bits<U32>(of_[input](row + i, lanes));
  }
  QUOIN_INLINE U32 at(size_t input, const uint8_t* row, InBlock i, size_t /*lanes*/) const {
    return bits<U32>(of_[input](row, i));
  }

 private:
  Differences<Simd> of_[2];
};

// Calls write(output, count, apart, inputs_at) on each row. inputs_at(index, lanes) loads the
// Inputs. Repeated inputs are loaded once, so that the compiler lifts all work on them out of the
// loop.
template <bool kRepeated, size_t... kSizes, class Write, class Form = PlainCodes>
QUOIN_INLINE void for_each_row(const StepArgs& given, const Write& write, const Form& form = {}) {
  constexpr size_t kSize[] = {kSizes...};
  const StepArgs args = given;
  const bool apart = args.operands[0] != args.operands[1] &&
                     (sizeof...(kSizes) == 1 || args.operands[0] != args.operands[2]);
  for (size_t row = 0; row < args.rows; ++row) {
    const auto start = [&](size_t k)
                           QUOIN_BODY { return args.operands[k + 1] + row * args.strides[k + 1]; };
    Inputs repeated{};
    QUOIN_UNROLL
    for (size_t k = 1; k < (kRepeated ? sizeof...(kSizes) : 1); ++k) {
      repeated.values[k] = kSize[k] == 1 ? form.of(k, uint32_t{*start(k)} - U32{})
                                         : load<uint32_t>(start(k)) - U32{};
    }
    write(args.output() + row * args.strides[0], args.columns, apart,
          [&](auto i, size_t lanes) QUOIN_BODY {
            Inputs inputs = repeated;
            QUOIN_UNROLL
            for (size_t k = 0; k < (kRepeated ? 1 : sizeof...(kSizes)); ++k) {
              inputs.values[k] = kSize[k] == 1 ? form.at(k, start(k), i, lanes)
                                               : load_lanes<Simd, U32>(start(k), i, lanes);
            }
            return inputs;
          });
  }
  clear_upper_halves();
}

template <size_t kVectors>
struct Unroll {};

// Stores compute(inputs), a vector of 32-bit elements. kSizes are the inputs' bytes an element.
template <size_t... kSizes, class Compute, size_t kVectors = 1, class Finish = Unchanged>
QUOIN_INLINE void map_to_words(const StepArgs& args, const Compute& compute,
                               Unroll<kVectors> /*unroll*/ = {}, const Finish& finish = {}) {
  const auto write = [&](uint8_t* output, size_t count, bool apart,
                         const auto& inputs_at) QUOIN_BODY {
    write_words<Simd, kVectors>(
        output, count,
        [&](size_t i, size_t lanes) QUOIN_BODY { return compute(inputs_at(i, lanes)); }, apart,
        finish);
  };
  if (sizeof...(kSizes) > 1 && args.repeated) return for_each_row<true, kSizes...>(args, write);
  for_each_row<false, kSizes...>(args, write);
}

// The same for rounded values, which become codes.
template <size_t... kSizes, class Compute, size_t kVectors = 4>
QUOIN_INLINE void map_to_codes(const StepArgs& args, CodeRange range, const Compute& compute,
                               Unroll<kVectors> /*unroll*/ = {}) {
  const Simd::Codes codes(range);
  const auto write = [&](uint8_t* output, size_t count, [[maybe_unused]] bool apart,
                         const auto& inputs_at) QUOIN_BODY {
    const auto at = [&](size_t i, size_t lanes) QUOIN_BODY { return compute(inputs_at(i, lanes)); };
    if constexpr (kVectors == 1) {
      write_codes_compactly<Simd>(output, count, codes, at);
    } else {
      write_codes<Simd>(output, count, codes, at, apart);
    }
  };
  if (sizeof...(kSizes) > 1 && args.repeated) return for_each_row<true, kSizes...>(args, write);
  for_each_row<false, kSizes...>(args, write);
}

// The same for floats of at most `largest` in magnitude; see RoundedCodes. Inputs that are codes
// come as their differences.
template <size_t... kSizes, class Compute>
QUOIN_INLINE void map_differences(const StepArgs& args, const Step& step, float largest,
                                  const Compute& compute) {
  const RoundedCodes codes(step.range, largest);
  const CodeDifferences form(step);
  const auto write = [&](uint8_t* output, size_t count, bool apart,
                         const auto& inputs_at) QUOIN_BODY {
    write_codes<Simd>(
        output, count, codes,
        [&](auto i, size_t lanes) QUOIN_BODY { return compute(inputs_at(i, lanes)); }, apart);
  };
  if (args.repeated) return for_each_row<true, kSizes...>(args, write, form);
  for_each_row<false, kSizes...>(args, write, form);
}

inline constexpr float kLargestDifference = 255;

// Rounds any value, and takes NaN for one that is lower than every code.
QUOIN_INLINE I32 round_or_lowest(F32 value) { return Simd::round(saturate(value)); }

QUOIN_INLINE F32 prelu_of(F32 x, F32 slope) { return x < 0.0F ? x * slope : x; }

// Selects, since Arm's minimum and maximum would change the sign of a zero at a bound.
QUOIN_INLINE F32 clamp(F32 value, F32 min, F32 max) { return smaller(max, maximum(min, value)); }

// A step's clamp, for an array of vectors. It lies behind a branch if the vector units are busy:
// after a costly function, or where selects take twice the instructions.
class Clamp {
 public:
  QUOIN_INLINE explicit Clamp(const Step& step, bool is_costly = false)
      : min_(Simd::splat(step.min)),
        max_(Simd::splat(step.max)),
        applies_(!(is_costly || kSelects) || step.min != -__builtin_inff() ||
                 step.max != __builtin_inff()) {}

  template <size_t N>
  QUOIN_INLINE void operator()(F32 (&values)[N]) const {
    if (__builtin_expect(!applies_, 1)) return;
    QUOIN_UNROLL for (F32& value : values) value = clamp(value, min_, max_);
  }

 private:
#if defined(QUOIN_NEON64)
  static constexpr bool kSelects = true;
#else
  static constexpr bool kSelects = false;
#endif
  F32 min_;
  F32 max_;
  bool applies_;
};

// Stores compute(inputs), a vector of floats, clamped.
template <size_t... kSizes, class Compute, size_t kVectors = 1>
QUOIN_INLINE void map_to_floats(const StepArgs& args, const Clamp& limits, const Compute& compute,
                                Unroll<kVectors> unroll = {}) {
  map_to_words<kSizes...>(args, compute, unroll, limits);
}

}  // namespace
}  // namespace quoin
