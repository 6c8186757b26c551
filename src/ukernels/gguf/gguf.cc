// The tiles for GGUF's blocks. A lone row multiplies the weights as it unpacks them. More rows
// share the unpacking, a stretch at a time, and after that their kernels know nothing of the
// format.
#if defined(QUOIN_LEVEL_NEONI8MM)
#include "ukernels/gguf/step_i8mm.h"
#else
#include "ukernels/gguf/step.h"
#endif

// With a block's steps unrolled, its shifts are constants. That costs more code than it is worth
// where a panel has several vectors, which share the work of finding their shifts.
#if defined(__AVX512F__) && !defined(QUOIN_LEVEL_SCALAR)
#define QUOIN_UNROLL_STEPS QUOIN_UNROLL
#else
#define QUOIN_UNROLL_STEPS _Pragma("GCC unroll 1")
#endif

namespace quoin {
namespace {
namespace gguf {

// Into L2. The address is an integer, because it may lie past the weights.
QUOIN_INLINE void prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// The block that holds `step`, for the vector that starts at a tile's `column`.
template <class Format>
QUOIN_INLINE Block find_block(const BlockwiseArgs& args, size_t step, size_t column) {
  const uint8_t* panel = args.w + column / kGgufPanelWidth * args.panels.stride;
  const size_t words = gguf_words_offset(args.panels.steps / Format::kSteps, Format::kHeadBytes);
  const size_t before = step / Format::kSteps * kGgufPanelWidth;
  return {panel + before * Format::kHeadBytes, panel + words + before * 4 * Format::kWords,
          column % kGgufPanelWidth};
}

template <class Format>
QUOIN_INLINE void advance(Block& block) {
  block.head += kGgufPanelWidth * Format::kHeadBytes;
  block.words += kGgufPanelWidth * 4 * Format::kWords;
}

QUOIN_INLINE const GgufStep* find_input(const BlockwiseArgs& args, size_t row, size_t step) {
  return reinterpret_cast<const GgufStep*>(args.a + step / kStretchSteps * args.a_stride) +
         row * kStretchSteps + step % kStretchSteps;
}

// The vectors that a lone row takes at once.
constexpr size_t kRowVectors = kLanes == 4 || kLanes == 8 ? 2 : 1;

// A step of those vectors, as add_step takes it.
template <class Format>
struct InRegisters {
  Codec<Format> codecs[2];
  size_t s;

  QUOIN_INLINE U32 quad(size_t j, size_t v) const { return codecs[v].quad(s, j); }
  QUOIN_INLINE F32 scale(size_t span, size_t v) const { return codecs[v].scale(s, span); }
  QUOIN_INLINE F32 minimum(size_t span, size_t v) const { return codecs[v].minimum(s, span); }
};

// It waits for memory, so it reads one panel at a time, and prefetches in the order of addresses.
template <class Format>
size_t multiply_row(const BlockwiseArgs& given, size_t row, size_t /*left*/, uintptr_t /*next*/) {
  const BlockwiseArgs args = given;
  constexpr size_t kAtOnce = kRowVectors * kLanes;
  constexpr size_t kPace = (Format::kHeadBytes + 4 * Format::kWords) * kAtOnce / Format::kSteps;
  for (size_t first = 0; first < args.columns; first += kGgufPanelWidth) {
    F32 sums[kGgufPanelWidth / kAtOnce][1][kRowVectors] = {};
    Block block = find_block<Format>(args, 0, first);
    uintptr_t ahead = reinterpret_cast<uintptr_t>(block.words) + tuning::kStreamLeadBytes;
    for (size_t step = 0; step < args.panels.steps; step += Format::kSteps) {
      const GgufStep* input = find_input(args, row, step);
      _Pragma("GCC unroll 1") for (size_t n = 0; n < kGgufPanelWidth; n += kAtOnce) {
        InRegisters<Format> weights = {
            {Codec<Format>({block.head, block.words, n}),
             Codec<Format>({block.head, block.words, n + kAtOnce - kLanes})},
            0};
        F32 acc[1][kRowVectors];
        blockwise::copy_sums(sums[n / kAtOnce], acc);
        QUOIN_UNROLL_STEPS for (size_t s = 0; s < Format::kSteps; ++s, ahead += kPace) {
          QUOIN_UNROLL for (size_t byte = 0; byte < kPace; byte += 64) prefetch(ahead + byte);
          weights.s = s;
          // Left alone, the compiler loads the inputs of all steps at the start, and spills.
          add_step<typename Codec<Format>::StepKind>(acc, opaque(input) + s, weights);
        }
        blockwise::copy_sums(acc, sums[n / kAtOnce]);
      }
      advance<Format>(block);
    }
    __builtin_memcpy(args.scratch + 4 * first, sums, sizeof sums);
  }
  blockwise::finish<false>(given, reinterpret_cast<const F32*>(args.scratch), 0, row, 1);
  return 1;
}

template <class Format>
[[gnu::noinline]] void unpack(const BlockwiseArgs& args, size_t first, size_t count, void* to) {
  using Step = Unpacked<typename Codec<Format>::StepKind>;
  static_assert(kStretchSteps * sizeof(Step) <= kUnpackedBytes);
  auto* steps = static_cast<Step*>(to);
  // If it sees the 0, GCC compiles the first round separately.
  _Pragma("GCC unroll 1") for (size_t v = opaque(size_t{0}); v < kTileVectors; ++v) {
    Block block = find_block<Format>(args, first, v * kLanes);
    for (size_t done = 0; done < count; done += Format::kSteps, advance<Format>(block)) {
      const Codec<Format> codec(block);
      _Pragma("GCC unroll 1") for (size_t s = 0; s < Format::kSteps; ++s) {
        steps[done + s].set(v, codec, s);
      }
    }
  }
}

template <class StepKind, size_t kRows>
[[gnu::noinline]] void multiply_stretch(F32* sums, const GgufStep* input, const void* unpacked,
                                        size_t count) {
  const auto* steps = static_cast<const Unpacked<StepKind>*>(unpacked);
  auto& result = *reinterpret_cast<F32(*)[kRows][kTileVectors]>(sums);
  F32 in_registers[kRows][kTileVectors];
  auto& acc = kIsLarge<StepKind, kRows, kTileVectors> ? result : in_registers;
  blockwise::copy_sums(result, acc);
  _Pragma("GCC unroll 1") for (size_t s = 0; s < count; ++s) steps[s].add_to(acc, input + s);
  blockwise::copy_sums(acc, result);
}

using Unpack = void (*)(const BlockwiseArgs&, size_t, size_t, void*);
using MultiplyStretch = void (*)(F32*, const GgufStep*, const void*, size_t);

// A multiple of kShortest rows, from the first, which it returns. Their tiles take turns to
// prefetch the next columns.
[[maybe_unused]] QUOIN_CALLED size_t multiply_unpacked(const BlockwiseArgs& args, size_t left,
                                                       uintptr_t next, Unpack unpack_stretch,
                                                       MultiplyStretch tall, MultiplyStretch low) {
  const size_t rows = left - left % kShortest;
  const bool finishes_each = blockwise::kFinishesEachTile && args.panels.steps != 0;
  auto* sums = reinterpret_cast<F32*>(args.scratch);
  void* steps = sums + rows * kTileVectors;
  __builtin_memset(sums, 0, rows * kTileVectors * sizeof(F32));
  const size_t tiles = rows / kTallest + rows % kTallest / kShortest;
  for (size_t first = 0; first < args.panels.steps; first += kStretchSteps) {
    const size_t count = smaller(kStretchSteps, args.panels.steps - first);
    unpack_stretch(args, first, count, steps);
    const size_t share = args.next_w / args.panels.steps * count / tiles + 1;
    for (size_t row = 0; row < rows; next += share) {
      for (size_t byte = 0; byte < share; byte += 64) prefetch(next + byte);
      const bool is_tall = rows - row >= kTallest;
      const size_t height = is_tall ? kTallest : kShortest;
      const bool finishes = finishes_each && first + count == args.panels.steps;
      if (finishes) blockwise::prefetch_outputs(args, row, height);
      (is_tall ? tall : low)(sums + row * kTileVectors, find_input(args, row, first), steps, count);
      if (finishes) {
        blockwise::finish<false>(args, sums + row * kTileVectors, kTileVectors, row, height);
      }
      row += height;
    }
  }
  if (finishes_each) return rows;
  arrange_rows(sums, rows);
  blockwise::finish<false>(args, sums, kTileVectors, 0, rows);
  return rows;
}

template <class Format>
size_t multiply_rows(const BlockwiseArgs& args, size_t /*first_row*/, size_t left, uintptr_t next) {
  using StepKind = typename Codec<Format>::StepKind;
  return multiply_unpacked(args, left, next, unpack<Format>, multiply_stretch<StepKind, kTallest>,
                           multiply_stretch<StepKind, kShortest>);
}

template <class Format>
struct LoneTile {
  static constexpr BlockwiseTile entry() { return {1, kColumns, false, multiply_row<Format>}; }
};
template <class Format>
struct SharedTile {
  static constexpr BlockwiseTile entry() {
    return {kShortest, kColumns, true, multiply_rows<Format>};
  }
};

// What blockwise::set_of asks of a product.
struct Product {
  static constexpr size_t kGroup = 4;
};

template <class... List>
BlockwiseTiles set_of() {
  BlockwiseTiles set = blockwise::set_of<Product, List...>();
  set.layout.panel_width = kGgufPanelWidth;
  return set;
}

template <class Format>
StagedTiles tiles_of() {
  const auto stage_input = stage<Format::kSpans == 2, Codec<Format>::kZero>;
  if constexpr (kLanes == 1) {
    return {stage_input, sizeof(GgufStep), set_of<LoneTile<Format>>()};
  } else if constexpr (kShortest == 1) {
    return {stage_input, sizeof(GgufStep), set_of<SharedTile<Format>>()};
  } else {
    return {stage_input, sizeof(GgufStep), set_of<SharedTile<Format>, LoneTile<Format>>()};
  }
}

StagedTiles tiles_for(quoin_type type) {
  switch (type) {
    // clang-format off
    case QUOIN_TYPE_Q4_1:   return tiles_of<Q41>();
    case QUOIN_TYPE_Q5_0:   return tiles_of<Q5<false>>();
    case QUOIN_TYPE_Q5_1:   return tiles_of<Q5<true>>();
    case QUOIN_TYPE_IQ4_NL: return tiles_of<Iq4Nl>();
    case QUOIN_TYPE_MXFP4:  return tiles_of<Mxfp4>();
    case QUOIN_TYPE_Q2_K:   return tiles_of<Q2K>();
    case QUOIN_TYPE_Q3_K:   return tiles_of<Q3K>();
    case QUOIN_TYPE_Q4_K:   return tiles_of<Q4K<false>>();
    case QUOIN_TYPE_Q5_K:   return tiles_of<Q4K<true>>();
    case QUOIN_TYPE_Q6_K:   return tiles_of<Q6K>();
    case QUOIN_TYPE_IQ4_XS: return tiles_of<Iq4Xs>();
    default:                return {};
      // clang-format on
  }
}

}  // namespace gguf

void install(GgufKernels& kernels) { kernels.tiles_for = gguf::tiles_for; }

}  // namespace

QUOIN_PROVIDE(GgufKernels)

}  // namespace quoin
