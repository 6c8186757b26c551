// How blockwise kernels fetch their weights ahead.
//
// Tall tiles take turns to bring the next columns' weights into L2. A tile of few rows is as fast
// as memory instead. It does the same, in the order of the addresses, which AMD Zen 4 and 5 read
// fastest. Other CPUs do better with a stream for each panel, each with a short lead.
#pragma once

#include "ukernels/blockwise/panels.h"

namespace quoin {
namespace {
namespace blockwise {

// Into L2, or with a kLocality of 3 into L1. The address is an integer, as it may lie past a
// tensor.
template <int kLocality, size_t kBytes>
QUOIN_INLINE void touch(uintptr_t first) {
  QUOIN_UNROLL for (size_t byte = 0; byte < kBytes; byte += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(first + byte), 0, kLocality);
  }
}

// The lines that a step of x86 fetches. For each panel, those are kStepBytes of weights and one
// more.
template <size_t kPanels, size_t kStepBytes>
struct StepLines {
  uintptr_t weights;
  uintptr_t extras;
  size_t pitch;  // From panel to panel.

  // Share `slot` of `slots`, in round `round` of kRounds. All but `round` are constants.
  template <size_t kRounds>
  QUOIN_INLINE void fetch(size_t round, size_t slot, size_t slots) const {
    constexpr size_t kEach = kStepBytes / 64 + 1;
    constexpr size_t kLines = kPanels / kRounds * kEach;
    QUOIN_UNROLL for (size_t i = kLines * slot / slots; i < kLines * (slot + 1) / slots; ++i) {
      const uintptr_t line = i % kEach + 1 < kEach ? weights + i % kEach * 64 : extras;
      const uintptr_t address = line + (round * kPanels / kRounds + i / kEach) * pitch;
      // The compiler would gather its own prefetches at the start.
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      asm volatile("prefetcht0 %0" : : "m"(*reinterpret_cast<const char*>(address)));
    }
  }
};

// Stands for StepLines that are already on their way.
struct Fetched {
  template <size_t kRounds>
  QUOIN_INLINE void fetch(size_t /*round*/, size_t /*slot*/, size_t /*slots*/) const {}
};

class Prefetcher {
 public:
  QUOIN_INLINE Prefetcher(const BlockwiseArgs& args, uintptr_t next)
      : stride_(args.panels.stride),
        next_w_(args.next_w),
        pace_(args.pace),
        panel_lead_(args.panel_lead),
        next_(next),
        weight_bytes_(args.panels.scales_offset),
        end_(address(args.w) + weight_bytes_) {}

  // A tall tile's turns for so many steps.
  QUOIN_INLINE void take_turns(size_t steps) {
    const uintptr_t end = next_ + steps * pace_;
    for (uintptr_t line = next_; line < end; line += 64) touch<2, 1>(line);
    next_ = end;
  }

  // For each step of another tile, whose weights start at `w`.
  template <size_t kBits, size_t kRows, size_t kVectors>
  QUOIN_INLINE void step(const uint8_t* w, const BlockReader& blocks) {
    constexpr size_t kPanels = kVectors / kPanelVectors;
    if (goes_in_order<kRows>()) {
      // With a scale and a zero point for each column. A line that is left out stalls the stream.
      touch<2, kPanels*(kStepBytes<kBits> + 5 * kPanelWidth)>(next_);
      next_ += pace_;
      return;
    }
    QUOIN_UNROLL for (size_t p = 0; p < kPanels; ++p) {
      touch<3, kStepBytes<kBits>>(lead_of(w) + p * stride_);
      touch<2, 1>(address(blocks.scales()) + next_w_ + p * stride_);
    }
  }

  // The same, but from AVX2 on it leaves the lines for the caller to fetch between its products.
  // AMD Zen 5 streams a quarter slower if they come in bursts.
  template <size_t kBits, size_t kRows, size_t kVectors>
  QUOIN_INLINE auto spread_step(const uint8_t* w, const BlockReader& blocks) {
    if constexpr (kLanes < 8) {
      step<kBits, kRows, kVectors>(w, blocks);
      return Fetched{};
    } else {
      using Lines = StepLines<kVectors / kPanelVectors, kStepBytes<kBits>>;
      if (!goes_in_order<kRows>()) {
        return Lines{lead_of(w), address(blocks.scales()) + next_w_, stride_};
      }
      uintptr_t first = next_;
      next_ += pace_;
      if constexpr (5 * kPanelWidth > 64) {  // Its scales and zero points outgrow a panel's line.
        touch<3, 1>(first);
        first += 64;
      }
      return Lines{first, first + kStepBytes<kBits>, kStepBytes<kBits> + 64};
    }
  }

 private:
  template <size_t kBits>
  static constexpr size_t kStepBytes = kStepWeights* kBits / 8 * kPanelWidth;

  static QUOIN_INLINE uintptr_t address(const uint8_t* w) { return reinterpret_cast<uintptr_t>(w); }

  template <size_t kRows>
  QUOIN_INLINE bool goes_in_order() const {
    return kLanes < 8 || kRows > (kLanes == 16 ? 4 : 2) || panel_lead_ == 0;
  }
  QUOIN_INLINE uintptr_t lead_of(const uint8_t* w) const {
    const uintptr_t lead = address(w) + panel_lead_;
    return lead >= end_ ? lead + (next_w_ - weight_bytes_) : lead;
  }

  size_t stride_;
  size_t next_w_;
  size_t pace_;
  size_t panel_lead_;
  uintptr_t next_;
  size_t weight_bytes_;
  uintptr_t end_;
};

}  // namespace blockwise
}  // namespace
}  // namespace quoin
