// Provides the kernels of resizing.
#include "ukernels/elementwise/loops.h"
#include "ukernels/spatial/lanes.h"
#include "ukernels/spatial/types.h"

namespace quoin {
namespace {

using F32 = Simd::F32;

// Calls body(sample, target pixel, column) on runs of kWidth columns that cover each pixel.
template <size_t kWidth, class Body>
QUOIN_INLINE void for_each_run(const SampleArgs& args, const Body& body) {
  const MoveArgs block = args.block;
  const Sample* samples = args.samples;
  const size_t last = block.columns - kWidth;
  for (size_t row = 0; row < block.rows; ++row) {
    const Sample sample = samples[row];
    uint8_t* to = block.to + row * block.to_stride;
    if (__builtin_expect(last != 0, 0)) {
      for (size_t column = 0; column < last; column += kWidth) body(sample, to, column);
    }
    body(sample, to, last);
  }
}

template <size_t kBytes>
void pick(const SampleArgs& args) {
  const uint8_t* from = args.block.from;
  for_each_run<kBytes>(args, [&](const Sample& sample, uint8_t* to, size_t column) QUOIN_BODY {
    store(to + column, load<Vector<uint8_t, kBytes>>(from + sample.offsets[0] + column));
  });
}

template <bool kCodes>
void stretch(const SampleArgs& args) {
  constexpr size_t kLanes = Simd::kLanes;
  const uint8_t* from = args.block.from;
  const Differences<Simd> differences(args.origin);
  for_each_run<kLanes>(args, [&](const Sample& sample, uint8_t* to, size_t column) QUOIN_BODY {
    const auto term = [&](size_t side) QUOIN_BODY {
      const uint8_t* pixel = from + sample.offsets[side];
      return (kCodes ? differences(pixel + column, kLanes)
                     : load<F32>(pixel + column * sizeof(float))) *
             sample.weights[side];
    };
    store(to + column * sizeof(float), term(0) + term(1));
  });
}

#if defined(QUOIN_PERMUTES_LANES)
// Stores compute(window, index of its first element, column) along each row. A Window is loaded
// from the source, whose elements have kFromSize bytes. Each store's spare lanes are overwritten.
template <class Window, size_t kFromSize, size_t kToSize, class Compute>
QUOIN_INLINE void shuffle_rows(const ShuffleArgs& given, const Compute& compute) {
  constexpr size_t kHeld = sizeof(Window) / kFromSize;
  constexpr size_t kMade = sizeof(F32) / kToSize;
  const ShuffleArgs args = given;
  const MoveArgs& block = args.block;
  const bool is_narrow = args.inputs < kHeld;
  const auto last = static_cast<int32_t>(is_narrow ? 0 : args.inputs - kHeld);
  for (size_t row = 0; row < block.rows; ++row) {
    const uint8_t* from = block.from + args.rows[row].offsets[0];
    uint8_t* to = block.to + row * block.to_stride;
    // Two rows from one source are made at once.
    const bool is_twin =
        row + 1 < block.rows && args.rows[row + 1].offsets[0] == args.rows[row].offsets[0];
    Window window{};
    if (is_narrow) window = Simd::load_part<Window>(from, args.inputs * kFromSize);
    const auto make = [&](size_t i, size_t count) QUOIN_BODY {
      const int32_t first = smaller(args.samples->indices[0][i], last);
      if (!is_narrow) window = load<Window>(from + static_cast<size_t>(first) * kFromSize);
      const auto result = compute(window, first, i);
      store_start(to + i * kToSize, result, count * kToSize);
      if (is_twin) store_start(to + block.to_stride + i * kToSize, result, count * kToSize);
    };
    size_t i = 0;
    for (; i + kMade <= block.columns; i += args.step) make(i, kMade);
    for (; i < block.columns; i += args.step) make(i, block.columns - i);
    if (is_twin) ++row;
  }
  clear_upper_halves();
}

template <bool kBlends, bool kCodes>
void shuffle_floats(const ShuffleArgs& args) {
  constexpr size_t kSize = kCodes ? 1 : sizeof(float);
  using Window = Vector<uint8_t, Simd::kLanes * kSize>;
  const LaneSamples& samples = *args.samples;
  const Differences<Simd> differences(args.origin);
  shuffle_rows<Window, kSize, sizeof(float)>(
      args, [&](Window window, int32_t first, size_t i) QUOIN_BODY {
        F32 inputs;
        if constexpr (kCodes) {
          inputs = differences(reinterpret_cast<const uint8_t*>(&window), Simd::kLanes);
        } else {
          inputs = bits<F32>(window);
        }
        const auto term = [&](size_t side) QUOIN_BODY {
          const F32 picked = permute(inputs, load<Simd::I32>(samples.indices[side] + i) - first);
          return kBlends ? picked * load<F32>(samples.weights[side] + i) : picked;
        };
        return kBlends ? term(0) + term(1) : term(0);
      });
}

// Sixteen codes give too few results to fill a wider vector, so AVX-512 keeps AVX2's kernel.
#if !defined(__AVX512F__)
void shuffle_codes(const ShuffleArgs& args) {
  using Window = Vector<uint8_t, 16>;
  using Bytes = Vector<uint8_t, sizeof(F32)>;
  const uint8_t* indices = args.samples->low_bytes;
  shuffle_rows<Window, 1, 1>(args, [&](Window window, int32_t first, size_t i) QUOIN_BODY {
    return Simd::pick_bytes(reinterpret_cast<const uint8_t*>(&window),
                            load<Bytes>(indices + i) - static_cast<uint8_t>(first));
  });
}
#endif
#endif

// The lines are our own, and may be read a vector past their ends.
template <bool kCodes>
void blend(const BlendArgs& given) {
  const BlendArgs args = given;
  const Simd::Codes codes(args.range);
  for (size_t row = 0; row < args.block.rows; ++row) {
    const uint8_t* from = args.block.from + row * args.block.from_stride;
    uint8_t* to = args.block.to + row * args.block.to_stride;
    const auto value = [&](size_t i, size_t /*lanes*/) QUOIN_BODY {
      const F32 sum =
          load<F32>(from + args.sample.offsets[0] + i * sizeof(float)) * args.sample.weights[0] +
          load<F32>(from + args.sample.offsets[1] + i * sizeof(float)) * args.sample.weights[1];
      if constexpr (kCodes) {
        return Simd::round(sum);
      } else {
        return sum;
      }
    };
    if constexpr (kCodes) {
      write_codes<Simd>(to, args.block.columns, codes, value);
    } else {
      write_words<Simd>(to, args.block.columns, value);
    }
  }
  clear_upper_halves();
}

void install(ResizeKernels& kernels) {
  if constexpr (Simd::kLanes == 1) {
    kernels.pick = {{pick<1>, pick<2>, pick<4>, pick<8>}};
  } else {
    kernels.pick.entries[__builtin_ctz(sizeof(F32))] = pick<sizeof(F32)>;
  }
  constexpr size_t kEntry = __builtin_ctz(Simd::kLanes);
  kernels.stretch_f32.entries[kEntry] = stretch<false>;
  kernels.stretch_codes.entries[kEntry] = stretch<true>;
#if defined(QUOIN_PERMUTES_LANES)
  kernels.shufflers[0][0] = {shuffle_floats<false, false>, Simd::kLanes, Simd::kLanes};
  kernels.shufflers[1][0] = {shuffle_floats<true, false>, Simd::kLanes, Simd::kLanes};
  kernels.shufflers[1][1] = {shuffle_floats<true, true>, Simd::kLanes, Simd::kLanes};
#if !defined(__AVX512F__)
  kernels.shufflers[0][1] = {shuffle_codes, 16, sizeof(F32)};
#endif
#endif
  kernels.blend_f32 = blend<false>;
  kernels.blend_codes = blend<true>;
}

}  // namespace

QUOIN_PROVIDE(ResizeKernels)

}  // namespace quoin
