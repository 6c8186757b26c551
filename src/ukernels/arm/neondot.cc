// sdot adds four products of bytes to each lane.
#include "ukernels/arm/int4.h"
// After the intrinsics.
#include "ukernels/families.h"
#include "ukernels/gemm/depthwise.h"

namespace quoin {
namespace {

using arm::I32;

struct ByteDot : arm::SignedDot<4> {
  static constexpr size_t kSteps = 4;
  static constexpr size_t kSumsPerLoad = 1;
  static constexpr size_t kRowsAtOnce = 1;
  static constexpr bool kTakesBytes = true;

  static QUOIN_INLINE int8x16_t load_steps(const uint8_t* a) { return load<int8x16_t>(a); }
  static QUOIN_INLINE int8x16_t load_step(const uint8_t* a) {
    return bits<int8x16_t>(vdupq_n_s32(load<int32_t>(a)));
  }
  static QUOIN_INLINE int8x16_t load_weights(const uint8_t* w) { return load<int8x16_t>(w); }
  template <int kLane>
  static QUOIN_INLINE void add(I32* sums, int8x16_t inputs, int8x16_t weights) {
    // With the intrinsic, GCC does not keep each of 24 sums in one register.
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(*sums) : "w"(weights), "w"(inputs), "i"(kLane));
  }

  template <size_t kRows>
  static QUOIN_INLINE int8x8_t load_eight(const uint8_t* const (&a)[kRows], size_t i, size_t k) {
    return load<int8x8_t>(a[i] + k);
  }
  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_eight(I32 (&sums)[kRows][kVectors], size_t i, size_t p,
                                     int8x8_t inputs, const int8x16_t (&w)[4]) {
    QUOIN_UNROLL for (size_t j = 0; j < 4; ++j) {
      I32& sum = sums[i][2 * p + j % 2];
      sum = j < 2 ? vdotq_lane_s32(sum, w[j], inputs, 0) : vdotq_lane_s32(sum, w[j], inputs, 1);
    }
  }
};

// Depthwise on bytes: four taps of a channel are zipped into its lane, for one sdot. The weights of
// taps past the last are zero, so their inputs may be anything.
struct ByteDepthwise : arm::SignedDot<4> {
  static constexpr bool kFloatOutputsMatter = false;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const GemmArgs& args, size_t /*prefetch*/) {
    TapCursor cursor(args.window);
    for (const uint8_t* w = args.w; !cursor.done(); w += kGroup * args.window.w.x) {
      int8x16_t weights[kVectors];
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) weights[v] = load<int8x16_t>(w + 16 * v);
      const auto taps = cursor.next<kGroup>();
      // Square windows of an odd size end in a single tap.
      if (taps.count == 1) return add_taps<true>(acc, a, taps.a, weights);
      add_taps<false>(acc, a, taps.a, weights);
    }
  }

 private:
  template <bool kSingle, size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_taps(I32 (&acc)[kRows][kVectors], const uint8_t* const (&a)[kRows],
                                    const size_t (&offsets)[kGroup],
                                    const int8x16_t (&weights)[kVectors]) {
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      int8x16_t taps[kGroup];
      QUOIN_UNROLL for (size_t t = 0; t < (kSingle ? 1 : kGroup); ++t) {
        const uint8_t* from = a[i] + offsets[t];
        taps[t] =
            kVectors == 4 ? load<int8x16_t>(from) : vcombine_s8(load<int8x8_t>(from), int8x8_t{});
      }
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        acc[i][v] = vdotq_s32(acc[i][v], by_channel<kSingle>(taps, v), weights[v]);
      }
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) arm::pin(acc[i][v]);
    }
  }

  // The taps of channels 4 * v to 4 * v + 3.
  template <bool kSingle>
  static QUOIN_INLINE int8x16_t by_channel(const int8x16_t (&taps)[kGroup], size_t v) {
    if constexpr (kSingle) {
      return vqtbl1q_s8(taps[0], bits<uint8x16_t>(I32{0, 1, 2, 3} + static_cast<int32_t>(4 * v)));
    } else {
      const int8x16_t even = v < 2 ? vzip1q_s8(taps[0], taps[2]) : vzip2q_s8(taps[0], taps[2]);
      const int8x16_t odd = v < 2 ? vzip1q_s8(taps[1], taps[3]) : vzip2q_s8(taps[1], taps[3]);
      return v % 2 == 0 ? vzip1q_s8(even, odd) : vzip2q_s8(even, odd);
    }
  }
};

void improve(GemmKernels& kernels) {
  kernels.int8 = arm::dense_tiles<arm::ByLane<ByteDot>>();
  kernels.row_sums = row_sums<ByteDot, arm::ByteSummer>;
}

void improve(Int4Kernels& kernels) { kernels.int4 = arm::int4_tiles<ByteDot>(); }

void improve(DepthwiseKernels& kernels) {
  kernels.symmetric_int8 =
      tile_set<ByteDepthwise, 4, Shape<4, 4>, Shape<1, 4>, Shape<4, 2>, Shape<1, 2>>();
}

template <class Family>
void improve(Family& /*kernels*/) {}

}  // namespace

QUOIN_DEFINE_LEVEL(neondot)

}  // namespace quoin
