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

// Calls write(output, count, apart, inputs_at) on each row. inputs_at(index, lanes) loads the
// Inputs. Repeated inputs are loaded once, so that the compiler lifts all work on them out of the
// loop.
template <bool kRepeated, size_t... kSizes, class Write>
QUOIN_INLINE void for_each_row(const StepArgs& given, const Write& write) {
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
      repeated.values[k] = (kSize[k] == 1 ? *start(k) : load<uint32_t>(start(k))) - U32{};
    }
    write(args.output() + row * args.strides[0], args.columns, apart,
          [&](size_t i, size_t lanes) QUOIN_BODY {
            Inputs inputs = repeated;
            QUOIN_UNROLL
            for (size_t k = 0; k < (kRepeated ? 1 : sizeof...(kSizes)); ++k) {
              inputs.values[k] = kSize[k] == 1 ? Simd::load_codes(start(k) + i, lanes)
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
template <size_t... kSizes, class Compute, size_t kVectors = 1>
QUOIN_INLINE void map_to_words(const StepArgs& args, const Compute& compute,
                               Unroll<kVectors> /*unroll*/ = {}) {
  const auto write = [&](uint8_t* output, size_t count, bool apart,
                         const auto& inputs_at) QUOIN_BODY {
    write_words<Simd, kVectors>(
        output, count,
        [&](size_t i, size_t lanes) QUOIN_BODY { return compute(inputs_at(i, lanes)); }, apart);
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

// Rounds any value, and takes NaN for one that is lower than every code.
QUOIN_INLINE I32 round_or_lowest(F32 value) {
  return Simd::round(
      Simd::at_most(maximum(value, Simd::splat(-kSaturated)), Simd::splat(kSaturated)));
}

// Selects, since Arm's minimum and maximum would change the sign of a zero at a bound.
QUOIN_INLINE F32 clamp(F32 value, F32 min, F32 max) { return smaller(max, maximum(min, value)); }

}  // namespace
}  // namespace quoin
