// The busiest tiles of by_block.cc for the Arm levels that have dot products. Their sums are those
// of ByBlock, and so are the bits of the results.
#pragma once

#include "ukernels/arm/near_codes.h"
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
  // Each vector has 16 codes of one row, or for smmla 8 of each of two.
  int8_t codes[kTallest / kRowsAtOnce][2 * kRowsAtOnce][16];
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
      store(at + n * sizeof(I32),
            kRowsAtOnce == 1 ? codes[n / 2][n % 2] : codes[n / 4 * 2 + n % 2][n / 2 % 2]);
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
// its integer sums and its f32 ones stay in registers.
template <size_t kBits>
struct Unpacked {
  static constexpr size_t kRows = kTallest;
  struct Step {
    int8x16_t parts[kStepParts];  // 4-bit weights have their zero points taken off.
    F32 scales[kRowsAtOnce][kMainVectors];
    I32 zero_points[kBits == 8 ? kRowsAtOnce : 1][kMainVectors];
  };

  static QUOIN_INLINE void unpack(Step& step, const uint8_t* w, const BlockReader& blocks,
                                  const BlockPanels& panels) {
    const bool has_zero_points = panels.zero_points_offset != 0;
    F32 scales[kRowsAtOnce][kMainVectors];
    QUOIN_UNROLL for (auto& row : scales) blocks.load_scales(row);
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
    QUOIN_UNROLL for (size_t j = 0; j < kStepParts; ++j) step.parts[j] = parts[j];
    copy_sums(scales, step.scales);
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
    do {
      add_step(acc, *input++, *step, corrects);
    } while (++step != end);
    Dot::arrange(acc);
    copy_sums(acc, result);
  }

 private:
  // A step's sum is below kWholeReach in size.
  static QUOIN_INLINE void add_step(F32 (&acc)[kRows][kMainVectors], const GroupStep& input,
                                    const Step& step, bool corrects) {
    I32 sums[kRows][kMainVectors];
    QUOIN_UNROLL for (auto& row : sums) {
      QUOIN_UNROLL for (I32& sum : row) sum = arm::here(bits<I32>(Simd::splat(arm::kWholeOrigin)));
    }
    int8x16_t codes[kRows / kRowsAtOnce];
    int8x16_t parts[2] = {arm::load_alone<int8x16_t>(&step, 0),
                          arm::load_alone<int8x16_t>(&step, 1)};
    add_parts<0>(sums, input, step, codes, parts);
    if (corrects) correct(sums, input, step);
    F32 by_row[kRowsAtOnce];
    QUOIN_UNROLL for (size_t n = 0; n < kRowsAtOnce; ++n) by_row[n] =
        arm::load_alone<F32>(input.scales, n);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const F32 scales = by_row[kRowsAtOnce == 1 ? 0 : i / 2];
      QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
        const F32 scale =
            i % kRowsAtOnce == 0 ? bits<F32>(parts[v]) : step.scales[kRowsAtOnce - 1][v];
        const F32 term = (bits<F32>(sums[i][v]) - arm::kWholeOrigin) * scale;
        acc[i][v] = vfmaq_f32(acc[i][v], term, kRowsAtOnce == 1 ? Simd::splat(scales[i]) : scales);
      }
    }
  }

  // Adds the parts from number kPart on, of which `parts` has the first two. It is left with what
  // follows the last: the first two vectors of scales.
  template <size_t kPart>
  static QUOIN_INLINE void add_parts(I32 (&sums)[kRows][kMainVectors], const GroupStep& input,
                                     const Step& step, int8x16_t (&codes)[kRows / kRowsAtOnce],
                                     int8x16_t (&parts)[2]) {
    static_assert(offsetof(Step, scales) == sizeof step.parts);
    constexpr size_t kAlong = kPart / kPartsAcross;
    constexpr size_t kNext = kPart + 2;
    const int8x16_t weights[] = {parts[0], parts[1]};
#if defined(QUOIN_LEVEL_NEONI8MM)
    QUOIN_UNROLL for (size_t j = 0; j < 2; ++j) parts[j] =
        arm::load_alone<int8x16_t>(&step, kNext + j);
    QUOIN_UNROLL for (size_t n = 0; n < kRows; ++n) {
      if (kPart % kPartsAcross == 0 && n % 2 == 0) {
        codes[n / 2] = arm::load_alone<int8x16_t>(input.codes[n / 2], kAlong);
      }
      I32& sum = sums[n][kPart / 2 % 2];
      sum = vmmlaq_s32(sum, codes[n / 2], weights[n % 2]);
    }
#else
    QUOIN_UNROLL for (size_t i = 0; kAlong % 4 == 0 && i < kRows; ++i) {
      codes[i] = arm::load_alone<int8x16_t>(input.codes[i], kAlong / 4);
    }
    // Pairs cost Cortex-A55 nothing if they are this far from their use and from each other. Given
    // the intrinsics, Clang moves them.
    asm volatile("ldp %q0, %q1, [%2, %3]"
                 : "=w"(parts[0]), "=w"(parts[1])
                 : "r"(&step), "i"(kNext * sizeof(int8x16_t))
                 : "memory");
    QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
      asm volatile(
          "sdot %0.4s, %4.16b, %5.4b[%9]\n\tsdot %1.4s, %4.16b, %6.4b[%9]\n\t"
          "sdot %2.4s, %4.16b, %7.4b[%9]\n\tsdot %3.4s, %4.16b, %8.4b[%9]"
          : "+&w"(sums[0][v]), "+&w"(sums[1][v]), "+&w"(sums[2][v]), "+&w"(sums[3][v])
          : "w"(weights[v]), "w"(codes[0]), "w"(codes[1]), "w"(codes[2]), "w"(codes[3]),
            "i"(kAlong % 4));
    }
#endif
    if constexpr (kNext != kStepParts) add_parts<kNext>(sums, input, step, codes, parts);
  }

  // An 8-bit weight less its zero point would not fit in a byte.
  static QUOIN_INLINE void correct(I32 (&sums)[kRows][kMainVectors], const GroupStep& input,
                                   const Step& step) {
    I32 by_row[kRows][1];
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) by_row[i][0] =
        Simd::splat(input.corrections[i]);
    Dot::arrange(by_row);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      QUOIN_UNROLL for (size_t v = 0; v < kMainVectors; ++v) {
        sums[i][v] = vmlaq_s32(sums[i][v], step.zero_points[kBits == 8 ? i % kRowsAtOnce : 0][v],
                               by_row[i][0]);
      }
    }
  }
};

// For one row, which would leave half of smmla idle. So it takes sdot on either layout. On smmla's,
// a column has two lanes, which are added up after each step.
template <size_t kBits>
struct LoneRow {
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
        acc[0][v] = vfmaq_n_f32(acc[0][v], exact * scales[v], input->scale);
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
