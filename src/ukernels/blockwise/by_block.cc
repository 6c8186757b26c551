// Blockwise weights against input that has a scale for each step of 32 values, so that an outlier
// coarsens only its own step. A step's sum is an exact integer, which is scaled and added in f32.
#include <utility>

#include "ukernels/blockwise/dot.h"

namespace quoin {
namespace {
namespace blockwise {

#if defined(__AVX512VNNI__) && !defined(QUOIN_LEVEL_SCALAR)
constexpr size_t kTallest = 12;
#elif (defined(__AVX512F__) || defined(__ARM_FEATURE_DOTPROD)) && !defined(QUOIN_LEVEL_SCALAR)
constexpr size_t kTallest = 8;
#else
constexpr size_t kTallest = kLanes == 1 ? 1 : 4;
#endif

// An integer s below 2^22 in size, added to the bits of this float, gives those of kMagic + s. A
// fused (kMagic + s) * scale - kMagic * scale is then s * scale, which saves converting s. The
// second product must be exact, and kMagic is 3 * 2^22, so the scale loses its last two bits.
constexpr float kMagic = 0x1.8p23F;

template <size_t kBits>
struct ByBlock : Dot {
  static constexpr bool kHasRowQuantization = false;

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void multiply(F32 (&acc)[kRows][kVectors], const BlockwiseArgs& args,
                                    size_t first_row, Prefetcher& ahead) {
    const BlockPanels panels = args.panels;
    const size_t group = args.a_stride / sizeof(InputStep);
    const InputStep* input = reinterpret_cast<const InputStep*>(args.a) +
                             first_row / kTallest * group * panels.steps + first_row % kTallest;
    const uint8_t* w = args.w;
    BlockReader blocks(args);
    for (size_t step = 0; step != panels.steps; ++step, input += group) {
      ahead.step<kBits, kRows, kVectors>(w, blocks);
      const uint8_t* a[kRows];
      I32 sums[kRows][kVectors];
      QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
        a[i] = input[i].codes;
        QUOIN_UNROLL for (I32& sum : sums[i]) sum = kStartsFirst ? start(input[i]) : I32{};
      }
      add_block_step<kBits>(sums, a, w, panels.stride);
      if (panels.zero_points_offset != 0) remove_zero_points(sums, input, blocks);
      spill_if_large(acc);
      add_scaled(acc, sums, input, blocks);
      w += kStepWeights * kBits / 8 * kPanelWidth;
      blocks.count_step();
    }
    arrange(acc);
  }

 private:
  static QUOIN_INLINE I32 start(const InputStep& input) {
    return kMakesUnsigned ? Simd::splat(input.starts[kBits / 8]) : I32{};
  }

  // A field of row i's step, or of its neighbour's in the lanes that hold that row's sums.
  template <size_t kRows, class T>
  static QUOIN_INLINE auto by_row(const InputStep* input, size_t i, T InputStep::*field) {
    if constexpr (kRows == 1) return Simd::splat(input->*field);
    decltype(Simd::splat(T{})) pair[2][1] = {{Simd::splat(input[i].*field)},
                                             {Simd::splat(input[i].*field)}};
    if constexpr (kRowsAtOnce == 2) pair[1 - i % 2][0] = Simd::splat(input[i ^ 1].*field);
    arrange(pair);
    return pair[i % 2][0];
  }

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void remove_zero_points(I32 (&sums)[kRows][kVectors], const InputStep* input,
                                              const BlockReader& blocks) {
    I32 negated[kRows == 1 ? 1 : 2][kVectors];
    QUOIN_UNROLL for (auto& row : negated) {
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        row[v] = blocks.load_zero_points(v) * -kBlockExcess<kBits>;
      }
    }
    arrange(negated);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const I32 input_sum = by_row<kRows>(input, i, &InputStep::sum);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[i][v] = add_short_product(sums[i][v], negated[i % 2][v], input_sum);
      }
    }
  }

  template <size_t kRows, size_t kVectors>
  static QUOIN_INLINE void add_scaled(F32 (&acc)[kRows][kVectors],
                                      const I32 (&sums)[kRows][kVectors], const InputStep* input,
                                      const BlockReader& blocks) {
    F32 scales[kRows == 1 ? 1 : 2][kVectors];
    QUOIN_UNROLL for (auto& row : scales) {
      blocks.load_scales(row);
      QUOIN_UNROLL for (F32& scale : row) {
        scale = kUsesMagic ? bits<F32>(bits<I32>(scale) & ~3) : scale / kBlockExcess<kBits>;
      }
    }
    arrange(scales);
    QUOIN_UNROLL for (size_t i = 0; i < kRows; ++i) {
      const F32 input_scale = by_row<kRows>(input, i, &InputStep::scale);
      QUOIN_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        const I32 sum = kStartsFirst ? sums[i][v] : sums[i][v] + start(input[i]);
        const F32 scale = scales[i % 2][v];
        const F32 term = kUsesMagic ? Simd::multiply_add(scale * -kMagic, bits<F32>(sum), scale)
                                    : Simd::to_float(sum) * scale;
        acc[i][v] = Simd::multiply_add(acc[i][v], term, input_scale);
      }
    }
  }
};

template <size_t kOdd, size_t... kI>
QUOIN_INLINE I32 every_other(I32 a, [[maybe_unused]] I32 b, std::index_sequence<kI...> /*lanes*/) {
#if defined(QUOIN_LEVEL_SCALAR)
  return a;
#else
  return __builtin_shufflevector(a, b, 2 * kI + kOdd...);
#endif
}

// Gives in lane i the combination of all lanes of vector i. Folding the vectors together takes a
// few shuffles for each, where reducing each on its own takes a chain of them.
template <class Combine>
QUOIN_INLINE I32 reduce_each(I32 (&vectors)[kLanes], const Combine& combine) {
  constexpr std::make_index_sequence<kLanes> kEach;
  for (size_t count = kLanes / 2; count != 0; count /= 2) {
    for (size_t i = 0; i < count; ++i) {
      vectors[i] = combine(every_other<0>(vectors[2 * i], vectors[2 * i + 1], kEach),
                           every_other<1>(vectors[2 * i], vectors[2 * i + 1], kEach));
    }
  }
  return vectors[0];
}

// Up to kLanes steps of one row, which lie `stride` apart in `to`.
void quantize_steps(const float* x, size_t steps, InputStep* to, size_t stride) {
  constexpr size_t kVectors = kStepWeights / kLanes;
  constexpr size_t kAtOnce = kVectors < 4 ? kVectors : 4;
  // The bits of magnitudes order as the values do, and keep a NaN.
  const auto larger = [](I32 a, I32 b) QUOIN_LAMBDA { return a > b ? a : b; };
  I32 parts[kLanes];
  for (size_t step = 0; step < kLanes; ++step) {
    I32 largest{};
    QUOIN_UNROLL for (size_t v = 0; v < kVectors && step < steps; ++v) {
      largest = larger(largest, load<I32>(x + step * kStepWeights + v * kLanes) & INT32_MAX);
    }
    parts[step] = largest;
  }
  const I32 largest = reduce_each(parts, larger);
  // A tiny step is widened until its scale is a normal float.
  const F32 range = Simd::at_least(bits<F32>(largest), Simd::splat(127 * 0x1p-126F));
  float scales[kLanes];
  float multipliers[kLanes];
  store(scales, largest < 0x7F800000 ? range / 127.0F : Simd::splat(__builtin_nanf("")));
  store(multipliers, largest < 0x7F800000 ? 127.0F / range : F32{});

  const Simd::Codes codes({128, 0, 255, 0x80});
  constexpr float kZeros[kStepWeights] = {};
  for (size_t step = 0; step < steps; ++step) {
    const float* from = multipliers[step] != 0 ? x + step * kStepWeights : kZeros;
    I32 sum{};
    for (size_t first = 0; first < kStepWeights; first += kAtOnce * kLanes) {
      I32 rounded[kAtOnce];
      QUOIN_UNROLL for (size_t v = 0; v < kAtOnce; ++v) {
        rounded[v] = Simd::round(load<F32>(from + first + v * kLanes) * multipliers[step]);
        sum += rounded[v];
      }
      codes.store<kAtOnce>(to[step * stride].codes + first, rounded, kAtOnce * kLanes);
    }
    parts[step] = sum;
  }
  for (size_t step = steps; step < kLanes; ++step) parts[step] = I32{};
  int32_t sums[kLanes];
  store(sums, reduce_each(parts, [](I32 a, I32 b) QUOIN_LAMBDA { return a + b; }));
  constexpr int32_t kZero = Dot::kUsesMagic ? __builtin_bit_cast(int32_t, kMagic) : 0;
  for (size_t step = 0; step < steps; ++step, to += stride) {
    to->starts[0] = kZero - 8 * sums[step];
    to->starts[1] = kZero - 128 * sums[step];
    to->sum = sums[step];
    to->scale = scales[step];
  }
}

void quantize(const StageArgs& args) {
  constexpr size_t kStretch = kLanes * kStepWeights;
  const size_t group = args.to_stride / sizeof(InputStep);
  const size_t steps = (args.k + kStepWeights - 1) / kStepWeights;
  for (size_t row = 0; row < args.rows; ++row) {
    InputStep* to =
        reinterpret_cast<InputStep*>(args.to) + row / kTallest * group * steps + row % kTallest;
    for (size_t k = 0; k < args.k; k += kStretch) {
      const size_t count = smaller(kStretch, args.k - k);
      const uint8_t* from = args.from + row * args.from_stride + k * (args.f16 ? 2 : 4);
      alignas(sizeof(F32)) float copy[kStretch];
      const bool copies = args.f16 || count % kStepWeights != 0;
      if (copies) copy_as_steps(from, count, args.f16, copy);
      quantize_steps(copies ? copy : reinterpret_cast<const float*>(from),
                     (count + kStepWeights - 1) / kStepWeights, to + k / kStepWeights * group,
                     group);
    }
  }
}

template <size_t kBits>
BlockwiseTiles by_block_tiles() {
  using Product = ByBlock<kBits>;
#if defined(QUOIN_LEVEL_SCALAR)
  return tiles_of<Product, false, 1>();
#elif defined(__AVX512VNNI__)
  return tiles_of<Product, true, kTallest, 8, 4, 2, 1>();
#elif defined(__AVX512F__) || defined(__ARM_FEATURE_DOTPROD)
  return tiles_of<Product, kLanes == 4, kTallest, 4, 2, 1>();
#elif defined(__AVX2__) || defined(__aarch64__)
  return tiles_of<Product, true, kTallest, 2, 1>();
#else
  return tiles_of<Product, false, kTallest, 1>();
#endif
}

}  // namespace blockwise

void install(ByBlockKernels& kernels) {
  kernels = {
      {blockwise::quantize, {blockwise::by_block_tiles<4>(), blockwise::by_block_tiles<8>()}}};
}

}  // namespace

QUOIN_PROVIDE(ByBlockKernels)

}  // namespace quoin
