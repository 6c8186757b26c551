// The tiles of by_block.cc for many rows, from AVX2 on. Their sums are those of ByBlock, and so are
// the bits of the results.
//
// The multipliers bound their speed. So each side is brought, once, into the *form* that takes the
// fewest multiplies for a step. A form has:
//
// - Input: a step of one row, which convert(step, input) makes if kConverts. The two may overlap.
// - Columns: a step of one vector of weights, in `parts` of four bytes a lane. unpack(columns,
// quad,
//   zero_points) fills it. quad(j) gives the unsigned quad j, and the zero points are signed bytes.
// - start(columns, input), add(sums, part, codes), and end(sums, columns, input, has_zero_points),
//   which gives the step's sum plus the bits of kMagic.
#pragma once

#include <type_traits>

#include "ukernels/blockwise/quantize.h"

namespace quoin {
namespace {
namespace blockwise {

inline constexpr int32_t kMagicBits = __builtin_bit_cast(int32_t, kMagic);

// With VNNI: 8 multiplies. Weights are 128 too large, which the input's `start` takes off. A byte
// has room for a nibble less its zero point, but 8-bit weights pay a multiply for theirs.
template <size_t kBits>
struct AsBytes {
  static constexpr bool kConverts = false;
  using Input = InputStep;
  struct Columns {
    U8 parts[8];
    U32 zero_points[kBits / 8];
  };

  template <class Quad>
  static QUOIN_INLINE void unpack(Columns& columns, const Quad& quad, U8 zero_points) {
    const U8 shift = kBits == 4 ? 120 - zero_points : U8{};
    QUOIN_UNROLL for (size_t j = 0; j < 8; ++j) columns.parts[j] = quad(j) + shift;
    if constexpr (kBits == 8) columns.zero_points[0] = bits<U32>(bits<I16>(zero_points) >> 8) >> 16;
  }
  static QUOIN_INLINE I32 start(const Columns& /*columns*/, const Input& input) {
    return Simd::splat(input.start);
  }
  static QUOIN_INLINE I32 add(I32 sums, U8 part, U8 codes) {
    return bits<I32>(add_products<true>(bits<Partial>(sums), part, codes));
  }
  static QUOIN_INLINE I32 end(I32 sums, const Columns& columns, const Input& input,
                              bool has_zero_points) {
    if constexpr (kBits == 8) {
      if (has_zero_points) {
        return x86::dot_words(sums, bits<I32>(columns.zero_points[0]),
                              Simd::splat(input.correction));
      }
    }
    return sums;
  }
};

// 4-bit weights without VNNI: 9 multiplies. Here the codes are the side that is 128 too large, so
// the weights can lose their zero points. A lane has two sums of 16 products, which may wrap on the
// way but end within 16 * 127 * 15.
struct AsNibbles {
  static constexpr bool kConverts = true;
  using Input = InputStep;
  struct Columns {
    U8 parts[8];
    U16 start;
  };

  static QUOIN_INLINE void convert(const InputStep& step, Input& input) {
    store(input.codes, load<Vector<uint8_t, kStepWeights>>(step.codes) ^ 0x80);
  }
  template <class Quad>
  static QUOIN_INLINE void unpack(Columns& columns, const Quad& quad, U8 zero_points) {
    U8 negated{};
    QUOIN_UNROLL for (size_t j = 0; j < 8; ++j) {
      columns.parts[j] = quad(j) - (zero_points + 8);
      negated -= columns.parts[j];
    }
    columns.start = bits<U16>(add_products<false>(Partial{}, U8{} + 128, negated));
  }
  static QUOIN_INLINE I32 start(const Columns& columns, const Input& /*input*/) {
    return bits<I32>(columns.start);
  }
  static QUOIN_INLINE I32 add(I32 sums, U8 part, U8 codes) {
    return bits<I32>(add_products<false>(bits<Partial>(sums), codes, part));
  }
  static QUOIN_INLINE I32 end(I32 sums, const Columns& /*columns*/, const Input& /*input*/,
                              bool /*has_zero_points*/) {
    return bits<I32>(QUOIN_X86(madd_epi16)(raw(sums), raw(I16{} + 1))) + kMagicBits;
  }
};

// 8-bit weights without VNNI, whose products of bytes could saturate: 16 multiplies. Both sides
// hold their even values as words, and then their odd ones.
struct AsWords {
  static constexpr bool kConverts = true;
  struct Input {
    uint8_t codes[2 * kStepWeights];
    float scale;
  };
  struct Columns {
    U8 parts[16];
  };

  static QUOIN_INLINE void convert(const InputStep& step, Input& input) {
    const auto pairs = load<Vector<uint16_t, kStepWeights>>(step.codes);
    using Words = Vector<int16_t, kStepWeights>;
    const auto scale = load<float>(&step.scale);
    store(input.codes, bits<Words>(pairs << 8) >> 8);
    store(input.codes + kStepWeights, bits<Words>(pairs) >> 8);
    store(&input.scale, scale);
  }
  template <class Quad>
  static QUOIN_INLINE void unpack(Columns& columns, const Quad& quad, U8 zero_points) {
    const U16 origin = bits<U16>(zero_points ^ 0x80) >> 8;
    QUOIN_UNROLL for (size_t j = 0; j < 8; ++j) {
      const auto pairs = bits<U16>(quad(j));
      columns.parts[j] = bits<U8>((pairs & 255) - origin);
      columns.parts[8 + j] = bits<U8>((pairs >> 8) - origin);
    }
  }
  static QUOIN_INLINE I32 start(const Columns& /*columns*/, const Input& /*input*/) {
    return Simd::splat(kMagicBits);
  }
  static QUOIN_INLINE I32 add(I32 sums, U8 part, U8 codes) {
    return x86::dot_words(sums, bits<I32>(part), bits<I32>(codes));
  }
  static QUOIN_INLINE I32 end(I32 sums, const Columns& /*columns*/, const Input& /*input*/,
                              bool /*has_zero_points*/) {
    return sums;
  }
};

// It takes all the rows of a job that has at least kRows.
template <size_t kBits>
struct Unpacked {
  using Form = std::conditional_t<kHasVnni, AsBytes<kBits>,
                                  std::conditional_t<kBits == 4, AsNibbles, AsWords>>;
  using Input = typename Form::Input;
  static constexpr size_t kRows = kTallest;
  static constexpr size_t kShortest = 2;
  struct Step {
    typename Form::Columns vectors[kMainVectors];
    F32 scales[kMainVectors];
    F32 offsets[kMainVectors];
  };

  static void stage(const StageArgs& args) {
    quantize(args);
    if (args.rows < kRows) return;
    const size_t steps = (args.k + kStepWeights - 1) / kStepWeights;
    auto* quantized = reinterpret_cast<InputStep*>(args.to);
    // A last row without a partner is repeated, since stale memory could hold slow subnormals.
    InputStep* last = quantized + first_step_of(args.rows - 1, kRows, steps);
    for (size_t i = 0; args.rows % 2 != 0 && i < steps; ++i, last += kRows) last[1] = last[0];
    if constexpr (Form::kConverts) {
      // From the end, as the steps may grow.
      for (size_t i = (args.rows + kRows - 1) / kRows * kRows * steps; i-- > 0;) {
        Form::convert(quantized[i], reinterpret_cast<Input*>(args.to)[i]);
      }
    }
  }

  static QUOIN_INLINE void unpack(Step& step, const uint8_t* w, const BlockReader& blocks,
                                  const BlockPanels& panels) {
    F32 scales[kMainVectors];
    blocks.load_scales(scales);
    QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
      step.scales[v] = shortened(scales[v]) * kMagicUnits;
      step.offsets[v] = step.scales[v] * -kMagic;
      const auto quad = [&](size_t j) QUOIN_BODY {
        return Dot::unsigned_quads<kBits>(w, panels.stride, v, j % 4, j >= 4);
      };
      Form::unpack(step.vectors[v], quad,
                   panels.zero_points_offset != 0 ? x86::load_repeated_bytes(vector_at<1>(
                                                        blocks.zero_points(), panels.stride, v))
                                                  : U8{});
    }
  }

  template <size_t kHeight>
  [[gnu::noinline]] static void multiply(F32 (&result)[kHeight][kMainVectors],
                                         const BlockwiseArgs& args, size_t first_row,
                                         size_t first_step, const Step* step, size_t count,
                                         Prefetcher& ahead) {
    const Input* input = reinterpret_cast<const Input*>(args.a) +
                         first_step_of(first_row, kRows, args.panels.steps) + first_step * kRows;
    const bool has_zero_points = args.panels.zero_points_offset != 0;
    F32 in_registers[kHeight][kMainVectors];
    auto& acc = kIsLarge<kHeight, kMainVectors> ? result : in_registers;
    copy_sums(result, acc);
    for (const Step* end = step + count; step != end; ++step, input += kRows) {
      if (kHeight == kRows) ahead.take_turns(1);
      I32 sums[kHeight][kMainVectors];
      add_products_of_step(sums, *step, input);
      // Each pass frees the registers of its factors for the next.
      F32 terms[kHeight][kMainVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
        const F32 scale = in_register(step->scales[v]);
        const F32 offset = in_register(step->offsets[v]);
        QUOIN_UNROLL for (size_t i = 0; i < kHeight; ++i) {
          const I32 sum = Form::end(sums[i][v], step->vectors[v], input[i], has_zero_points);
          terms[i][v] = in_register(Simd::multiply_add(offset, bits<F32>(sum), scale));
        }
      }
      spill_if_large(acc);
      QUOIN_UNROLL for (size_t i = 0; i < kHeight; ++i) {
        const F32 input_scale = Simd::splat(input[i].scale);
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
          acc[i][v] = Simd::multiply_add(acc[i][v], terms[i][v], input_scale);
        }
      }
    }
    copy_sums(acc, result);
  }

 private:
  template <size_t kHeight>
  static QUOIN_INLINE void add_products_of_step(I32 (&sums)[kHeight][kMainVectors],
                                                const Step& step, const Input* input) {
    QUOIN_UNROLL for (size_t i = 0; i < kHeight; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
        sums[i][v] = Form::start(step.vectors[v], input[i]);
      }
    }
    _Pragma("GCC unroll 8") for (size_t j = 0; j < sizeof input->codes / 4; ++j) {
      const U8 parts[] = {in_register(step.vectors[0].parts[j]),
                          in_register(step.vectors[1].parts[j])};
      QUOIN_UNROLL for (size_t i = 0; i < kHeight; ++i) {
        const auto codes = bits<U8>(Simd::splat(load<int32_t>(input[i].codes + 4 * j)));
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
          sums[i][v] = Form::add(sums[i][v], parts[v], codes);
        }
      }
    }
  }
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
