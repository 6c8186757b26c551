// The busiest tiles of by_block.cc for the Arm levels that have dot products. Their sums are those
// of ByBlock, and so are the bits of the results.
#pragma once

#include "ukernels/arm/order.h"
#include "ukernels/blockwise/quantize.h"

namespace quoin {
namespace {
namespace blockwise {

// A step of one panel is 16 vectors of bytes. Each has kGroup weights of some neighbouring columns.
inline constexpr size_t kStepParts = kStepWeights * kPanelWidth / sizeof(int8x16_t);
inline constexpr size_t kPartsAcross = kPanelWidth * Dot::kGroup / sizeof(int8x16_t);

// Takes the place of kTallest InputSteps, in the order that Unpacked loads them.
struct GroupStep {
  // By half of the step. Each vector has 16 codes of one row, or for smmla 8 of each of two.
  int8_t codes[2][kTallest][16];
  int32_t corrections[kTallest];
  float scales[2][kTallest];  // For smmla, each twice. Otherwise only the first four count.
};
static_assert(kTallest == kLanes && sizeof(GroupStep) == kTallest * sizeof(InputStep));

// Rows after the last whole group stay as they are.
inline void quantize_in_groups(const StageArgs& args) {
  quantize(args);
  const size_t steps = args.rows / kTallest * ((args.k + kStepWeights - 1) / kStepWeights);
  for (uint8_t* at = args.to; at != args.to + steps * sizeof(GroupStep); at += sizeof(GroupStep)) {
    I32 codes[kTallest][2];
    I32 corrections{};
    F32 scales{};
    QUOIN_UNROLL for (size_t i = 0; i < kTallest; ++i) {
      const InputStep& row = reinterpret_cast<const InputStep*>(at)[i];
      QUOIN_UNROLL for (size_t v = 0; v < 2; ++v) codes[i][v] =
          load<I32>(row.codes + v * sizeof(I32));
      corrections[i] = row.correction;
      scales[i] = row.scale;
    }
    Dot::arrange(codes);
    QUOIN_UNROLL for (size_t n = 0; n < 2 * kTallest; ++n) {
      store(at + n * sizeof(I32), codes[n % kTallest][n / kTallest]);
    }
    store(at + offsetof(GroupStep, corrections), corrections);
    F32 copies[] = {scales, scales};
    if constexpr (kRowsAtOnce == 2) {
      copies[0] = vzip1q_f32(scales, scales);
      copies[1] = vzip2q_f32(scales, scales);
    }
    QUOIN_UNROLL for (size_t n = 0; n < kRowsAtOnce; ++n) {
      store(at + offsetof(GroupStep, scales) + n * sizeof(F32), copies[n]);
    }
  }
}

// For many rows, which share weights that are unpacked to bytes. A tile is small enough that both
// its integer sums and its f32 ones stay in registers. The vector units bound its speed, so it
// converts no sum (see kMagic), and loads most of the values that sums start from.
template <size_t kBits>
struct Unpacked {
  static constexpr size_t kRows = kTallest;
  static constexpr size_t kShortest = kRows;
  static constexpr size_t kParts = kStepParts / kMainVectors;
  // The columns of one vector of sums. For smmla, the factors are for each pair of them.
  struct Columns {
    F32 offsets[kRowsAtOnce];
    int8x16_t parts[kParts];  // 4-bit weights have their zero points taken off.
    F32 scales[kRowsAtOnce];
  };
  struct Step {
    Columns vectors[kMainVectors];
    I32 zero_points[kBits == 8 ? kRowsAtOnce : 1][kBits == 8 ? kMainVectors : 1];
  };

  static QUOIN_INLINE void unpack(Step& step, const uint8_t* w, const BlockReader& blocks,
                                  const BlockPanels& panels) {
    const bool has_zero_points = panels.zero_points_offset != 0;
    F32 scales[kRowsAtOnce][kMainVectors];
    QUOIN_UNROLL for (auto& row : scales) {
      blocks.load_scales(row);
      QUOIN_UNROLL for (F32& scale : row) scale = shortened(scale) * kMagicUnits;
    }
    Dot::arrange(scales);
    int8x16_t parts[kStepParts];
    QUOIN_UNROLL for (size_t j = 0; j < kStepParts * kBits / 8; ++j) {
      parts[j] = arm::load_alone<int8x16_t>(w, j);
    }
    if constexpr (kBits == 4) {
      const Dot::ZeroPoints<kMainVectors> origin(has_zero_points ? blocks.zero_points() : nullptr,
                                                 0);
      QUOIN_UNROLL for (size_t j = 0; j < kStepParts / 2; ++j) {
        const int8x16_t zero_points = origin.panels[0].parts[j % kPartsAcross];
        parts[j + kStepParts / 2] = vsubq_s8(vshrq_n_s8(parts[j], 4), zero_points);
        parts[j] = vsubq_s8(vshrq_n_s8(vshlq_n_s8(parts[j], 4), 4), zero_points);
      }
    } else if (has_zero_points) {
      QUOIN_UNROLL for (auto& row : step.zero_points) {
        QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) row[v] =
            blocks.load_zero_points(v, 0);
      }
      Dot::arrange(step.zero_points);
    }
    QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
      Columns& columns = step.vectors[v];
      QUOIN_UNROLL for (size_t j = 0; j < kParts; ++j) {
        columns.parts[j] =
            parts[j / kRowsAtOnce * kPartsAcross + v * kRowsAtOnce + j % kRowsAtOnce];
      }
      QUOIN_UNROLL for (size_t i = 0; i < kRowsAtOnce; ++i) {
        columns.scales[i] = scales[i][v];
        columns.offsets[i] = scales[i][v] * -kMagic;
      }
    }
  }

  [[gnu::noinline]] static void multiply(F32 (&result)[kRows][kMainVectors],
                                         const BlockwiseArgs& args, size_t first_row,
                                         size_t first_step, const Step* step, size_t count,
                                         Prefetcher& ahead) {
    const GroupStep* input = reinterpret_cast<const GroupStep*>(args.a) +
                             first_row / kRows * args.panels.steps + first_step;
    ahead.take_turns(count);
    F32 acc[kRows][kMainVectors];
    copy_sums(result, acc);
    Dot::arrange(acc);
    const bool corrects = kBits == 8 && args.panels.zero_points_offset != 0;
    const Step* end = step + count;
    arm::complete_stores();
    do {
      add_step(acc, *input++, *step, corrects);
    } while (++step != end);
    Dot::arrange(acc);
    copy_sums(acc, result);
  }

 private:
  static constexpr F32 kStart = {kMagic, kMagic, kMagic, kMagic};

  // What is in registers during a step. The sums of the two vectors take their turns.
  struct Held {
    int8x16_t codes[2][kRows];
    int8x16_t next_part;
    I32 sums[kMainVectors][kRows];
    F32 terms[kMainVectors][kRows];  // The offsets, and then the sums times the columns' scales.
    F32 scales[kMainVectors][kRowsAtOnce];
    F32 row_scales[kRowsAtOnce];
  };

  static QUOIN_INLINE void add_step(F32 (&acc)[kRows][kMainVectors], const GroupStep& input,
                                    const Step& step, bool corrects) {
    Held held;
    held.next_part = load_part(step, 0);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      held.codes[0][i] = load_field<int8x16_t>(&input, i);
      static_assert(kMagic == 0.75F);
      asm volatile("fmov %0.4s, #0.75" : "=w"(held.sums[0][i]));
    }
    add_parts<0>(acc, held, input, step, corrects);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) scale_by_column(held, 1, i);
    add_term<0>(acc, held, 1);
    add_term<1>(acc, held, 1);
    add_term<2>(acc, held, 1);
    add_term<3>(acc, held, 1);
  }

  // Multiplies by the parts from number kPart on. The step's other work is spread between the
  // products, where an in-order core can run it beside them.
  template <size_t kPart>
  static QUOIN_INLINE void add_parts(F32 (&acc)[kRows][kMainVectors], Held& held,
                                     const GroupStep& input, const Step& step, bool corrects) {
    constexpr size_t kRow = kPart % kRows;
    // Each row of the first vector is finished in three turns, while the second is multiplied.
    constexpr size_t kToScale = kPart > kParts ? kPart - kParts - 1 : kRows;
    constexpr size_t kToAdd = kPart > kParts + 1 ? kPart - kParts - 2 : kRows;
    const int8x16_t part = held.next_part;
    if constexpr (kPart + 1 < kStepParts) held.next_part = load_part(step, kPart + 1);
    add_product<kPart>(held, 0, part);
    if constexpr (kPart < kRows) held.sums[1][kRow] = arm::load_at<I32>(&kStart);
    if constexpr (kPart >= kParts) {
      constexpr size_t kVector = (kPart - kParts) / kRows;
      held.terms[kVector][kRow] = load_offsets(step.vectors[kVector], kRow);
    }
    add_product<kPart>(held, 1, part);
    if constexpr (kToScale < kRows) scale_by_column(held, 0, kToScale);
    add_product<kPart>(held, 2, part);
    if constexpr (kPart < kRows) held.codes[1][kRow] = load_field<int8x16_t>(&input, kRows + kRow);
    if constexpr (kToAdd < kRows) add_term<kToAdd>(acc, held, 0);
    QUOIN_UNROLL for (size_t i = 0; kPart % kParts == kParts - 2 && i < kRowsAtOnce; ++i) {
      held.scales[kPart / kParts][i] =
          load_field<F32>(&step.vectors[kPart / kParts], kRowsAtOnce + kParts + i);
    }
    QUOIN_UNROLL for (size_t i = 0; kPart == kParts + 1 && i < kRowsAtOnce; ++i) {
      held.row_scales[i] = load_field<F32>(&input, offsetof(GroupStep, scales) / sizeof(F32) + i);
    }
    add_product<kPart>(held, 3, part);
    if (kPart % kParts == kParts - 1 && corrects) correct(held, kPart / kParts, input, step);
    if constexpr (kPart + 1 < kStepParts) add_parts<kPart + 1>(acc, held, input, step, corrects);
  }

  // llvm-mca's Cortex-A55 runs an indexed load beside a multiply, but none at a constant offset.
  template <class V>
  static QUOIN_INLINE V load_field(const void* fields, size_t index) {
    if constexpr (kRowsAtOnce == 2) return arm::load_alone<V>(fields, index);
    return arm::load_indexed<V>(fields, index * sizeof(V));
  }
  static QUOIN_INLINE int8x16_t load_part(const Step& step, size_t part) {
    return load_field<int8x16_t>(&step.vectors[part / kParts], kRowsAtOnce + part % kParts);
  }
  static QUOIN_INLINE F32 load_offsets(const Columns& columns, size_t i) {
    return kRowsAtOnce == 2 ? load_field<F32>(&columns, i % 2) : arm::load_at<F32>(&columns);
  }

  template <size_t kPart>
  static QUOIN_INLINE void add_product(Held& held, size_t i, int8x16_t part) {
    add_part<kPart % 4>(held.sums[kPart / kParts][i], i, held.codes[kPart / 4 % 2], part);
  }

  static QUOIN_INLINE void scale_by_column(Held& held, size_t v, size_t i) {
    F32& term = held.terms[v][i];
    term = vfmaq_f32(term, bits<F32>(arm::here(held.sums[v][i])), held.scales[v][i % kRowsAtOnce]);
    arm::pin(term);
  }
  template <size_t kI>
  static QUOIN_INLINE void add_term(F32 (&acc)[kRows][kMainVectors], const Held& held, size_t v) {
#if defined(QUOIN_LEVEL_NEONI8MM)
    acc[kI][v] = vfmaq_f32(acc[kI][v], held.terms[v][kI], held.row_scales[kI / 2]);
#else
    // Given the intrinsic, GCC first copies the lane to a whole vector.
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(acc[kI][v])
                 : "w"(held.terms[v][kI]), "w"(held.row_scales[0]), "i"(kI));
#endif
  }

  // An 8-bit weight less its zero point would not fit in a byte.
  static QUOIN_INLINE void correct(Held& held, size_t v, const GroupStep& input, const Step& step) {
    I32 by_row[kRows][1];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) by_row[i][0] =
        Simd::splat(input.corrections[i]);
    Dot::arrange(by_row);
    QUOIN_UNROLL for (size_t i = 0; kBits == 8 && i < kRows; ++i) {
      I32& sum = held.sums[v][i];
      sum = vmlaq_s32(sum, step.zero_points[i % kRowsAtOnce][v], by_row[i][0]);
    }
  }
};

// For one row, which would leave half of smmla idle. So it takes sdot on either layout. On smmla's,
// a column has two lanes, which are added up after each step.
template <size_t kBits>
struct LoneRow {
  static constexpr bool kHasRowQuantization = false;

  template <size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[1][kVectors], const BlockwiseArgs& args, size_t row,
                                    Prefetcher& ahead) {
    constexpr size_t kPanels = kVectors / kPanelVectors;
    static constexpr uint8_t kZeros[kPanelWidth] = {};
    const BlockPanels panels = args.panels;
    const size_t group = args.a_stride / sizeof(InputStep);
    const InputStep* input =
        reinterpret_cast<const InputStep*>(args.a) + first_step_of(row, group, panels.steps);
    const uint8_t* w = args.w;
    BlockReader blocks(args);
    for (size_t left = panels.steps; left != 0; --left, input += group) {
      ahead.step<kBits, 1, kVectors>(w, blocks);
      F32 scales[kVectors];
      blocks.load_scales(scales);
      I32 sums[kPanels][kPartsAcross] = {};
      Codes codes;
      QUOIN_UNROLL for (size_t n = 0; n < 2 * kRowsAtOnce; ++n) {
        codes[n] = kRowsAtOnce == 1
                       ? arm::load_alone<int8x16_t>(input->codes, n)
                       : bits<int8x16_t>(vdupq_n_u64(load<uint64_t>(input->codes + 8 * n)));
      }
      add_parts<0>(sums, codes, w, panels.stride);
      const int16x8_t correction = arm::here(vdupq_n_s16(load<int16_t>(&input->correction)));
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const I32* lanes = &sums[v / 2][v % 2 * kRowsAtOnce];
        I32 sum = lanes[0];
        if constexpr (kRowsAtOnce == 2) sum = vpaddq_s32(sum, lanes[1]);
        const uint8_t* from =
            panels.zero_points_offset != 0 ? blocks.zero_points() + v / 2 * panels.stride : kZeros;
        const int16x8_t zero_points = vshll_n_s8(load<int8x8_t>(from), kShift);
        sum = v % 2 == 0 ? vmlal_s16(sum, vget_low_s16(zero_points), vget_low_s16(correction))
                         : vmlal_high_s16(sum, zero_points, correction);
        const F32 exact = kBits == 4 ? bits<F32>(vcvtq_n_f32_s32(sum, 4)) : Simd::to_float(sum);
        acc[0][v] = vfmaq_n_f32(acc[0][v], exact * shortened(scales[v]), input->scale);
      }
      w += kStepWeights * kBits / 8 * kPanelWidth;
      blocks.count_step();
    }
  }

 private:
  using Codes = int8x16_t[2 * kRowsAtOnce];  // For smmla's layout, each eight of them twice.
  static constexpr int kShift = 8 - kBits;   // A nibble unpacks faster to the top of its byte.

  // Adds the groups of weights from number kAlong on.
  template <size_t kAlong, size_t kPanels>
  static QUOIN_INLINE void add_parts(I32 (&sums)[kPanels][kPartsAcross], const Codes& codes,
                                     const uint8_t* w, size_t stride) {
    constexpr size_t kGroups = kStepWeights * kBits / 8 / Dot::kGroup;
    constexpr size_t kParts = kPanels * kPartsAcross;
    int8x16_t bytes[kParts];
    int8x16_t later[kParts];
    QUOIN_UNROLL for (size_t n = 0; n < kParts; ++n) {
      bytes[n] = arm::load_alone<int8x16_t>(w + n / kPartsAcross * stride,
                                            kAlong * kPartsAcross + n % kPartsAcross);
    }
    if constexpr (kBits == 4) {
      arm::together(bytes);
      QUOIN_UNROLL for (size_t n = 0; n < kParts; ++n) later[n] = arm::here(bytes[n] & -16);
      arm::together(bytes);
      QUOIN_UNROLL for (int8x16_t& part : bytes) part = vshlq_n_s8(part, kShift);
      arm::together(bytes);
    }
    QUOIN_UNROLL for (size_t n = 0; n < kParts * 8 / kBits; ++n) {
      I32& sum = sums[n % kParts / kPartsAcross][n % kPartsAcross];
      sum = arm::here(n < kParts ? dot<kAlong>(sum, bytes[n], codes)
                                 : dot<kAlong + kGroups>(sum, later[n - kParts], codes));
    }
    if constexpr (kAlong + 1 < kGroups) add_parts<kAlong + 1>(sums, codes, w, stride);
  }

  template <size_t kAlong>
  static QUOIN_INLINE I32 dot(I32 sum, int8x16_t weights, const Codes& codes) {
    if constexpr (kRowsAtOnce == 1) {
      return vdotq_laneq_s32(sum, weights, codes[kAlong / 4 % 2], kAlong % 4);
    } else {
      return vdotq_s32(sum, weights, codes[kAlong % 4]);
    }
  }
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
