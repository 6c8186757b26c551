// What the graph library has found by timing. Unless said otherwise, on an Ice Lake Xeon with
// 1.25 MiB of L2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quoin::graph {

// Bands.
inline constexpr size_t kLargeTensor = size_t{512} << 10;  // Smaller ones stay in L2 anyway.
inline constexpr size_t kBandBytes = size_t{384} << 10;    // Of all a chain's tensors together.
inline constexpr size_t kChainWeights = size_t{128} << 10;
inline constexpr size_t kLongestChain = 8;

// Chains of small tensors, in which each thread keeps to its own rows (AMD Zen 5). Work is counted
// in bytes of weights, once for each pixel that reads them.
inline constexpr size_t kLaneWeights = size_t{256} << 10;
inline constexpr double kLeastLaneWork = 400e3;  // About a microsecond.
inline constexpr double kMostLaneWaste = 1.2;    // The lanes' work over that of one thread alone.

// Of the planes between the two transposes of depth to space.
inline constexpr size_t kPlaneBytes = size_t{256} << 10;

// From so many planes of codes on, pooling is faster with the channels last (AMD Zen 5).
inline constexpr int64_t kFewestPlanesToTurn = 16;

// Below this many floats, a copy into a cache is over before other threads wake.
inline constexpr int64_t kFloatsWorthSharing = 64 << 10;

// With so many rows, a product with F16 weights is 5% to 15% slower than with F32 ones (AMD Zen 5).
inline constexpr int64_t kManyRows = 32;

// Past this, a head of attention does not stay in the caches, and two products are faster.
inline constexpr int64_t kLargestHead = 1024;

// A tensor that passes between the host and a convolution has its layout changed, at about the cost
// that Quoin saves on this many multiply-adds for each element.
inline constexpr double kMultipliesPerCrossing = 16;

}  // namespace quoin::graph
