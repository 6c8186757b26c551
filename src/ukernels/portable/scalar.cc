// The level that every other overlays: complete, and in portable C++.
#include "ukernels/elementwise/kernels.h"
#include "ukernels/families.h"
#include "ukernels/gemm/dense.h"
#include "ukernels/gemm/depthwise.h"
#include "ukernels/gemm/int4.h"
#include "ukernels/gemm/row_sums.h"
#include "ukernels/move/kernels.h"
#include "ukernels/portable/simd.h"

namespace quoin {
namespace {

QUOIN_INLINE int32_t add_wrapping(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

struct ScalarIntegers {
  using Simd = Scalar;
  static constexpr Sums kSums = Sums::kInt32;
};

struct ScalarDot : ScalarIntegers {
  static constexpr InputFormat kInput = InputFormat::kS8;
  static constexpr size_t kGroup = 1;
  static constexpr size_t kPanelVectors = 4;

  static QUOIN_INLINE int32_t broadcast(const uint8_t* a) { return load<int8_t>(a); }
  static QUOIN_INLINE int32_t weights(const uint8_t* w) { return load<int8_t>(w); }
  static QUOIN_INLINE int32_t dot(int32_t sum, int32_t a, int32_t w) {
    return add_wrapping(sum, a * w);
  }
};

struct ScalarNibbleDot : ScalarDot {
  using Weights = int32_t;
  static constexpr bool kSplitsTimes16 = false;

  static QUOIN_INLINE void split(const uint8_t* w, int32_t zero_point, int32_t& low,
                                 int32_t& high) {
    low = ((*w & 15) ^ 8) - 8 - zero_point;
    high = ((*w >> 4) ^ 8) - 8 - zero_point;
  }
  static QUOIN_INLINE int32_t zero_points(const uint8_t* from) { return load<int8_t>(from); }
  static QUOIN_INLINE int32_t no_zero_points() { return 0; }
  static QUOIN_INLINE int32_t dot(int32_t sum, int32_t a_low, int32_t low, int32_t a_high,
                                  int32_t high) {
    return add_wrapping(sum, a_low * low + a_high * high);
  }
};

struct ScalarLanes : ScalarIntegers {
  static constexpr InputFormat kInput = InputFormat::kWidenedU8;
  static constexpr size_t kPanelVectors = 1;
  static constexpr size_t kTaps = 1;

  static QUOIN_INLINE int32_t load_taps(const uint8_t* from, const size_t* offsets,
                                        size_t /*count*/) {
    return load<int16_t>(from + offsets[0]);
  }
  static QUOIN_INLINE void add(int32_t* sums, int32_t input, int32_t weight) {
    *sums = add_wrapping(*sums, input * weight);
  }
  template <bool kBack>
  static QUOIN_INLINE void reorder(int32_t* /*sums*/) {}
};

class ScalarSummer {
 public:
  void add(const uint8_t* from, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) total_ = add_wrapping(total_, load<int8_t>(from + i));
  }
  int32_t total() const { return total_; }

 private:
  int32_t total_ = 0;
};

struct ScalarWiden {
  static constexpr size_t kCount = 1;
  static QUOIN_INLINE void run(const uint8_t* from, uint8_t* to, uint8_t flip) {
    store<uint16_t>(to, *from ^ flip);
  }
};

void improve(MoveKernels& kernels) { kernels = move_kernels<4, ScalarWiden>(); }

void improve(GemmKernels& kernels) {
  kernels.f32 = tile_set<Dense<FloatDot<Scalar, 4>>, 4, Shape<3, 4>, Shape<1, 4>>();
  kernels.int8 = tile_set<Dense<ScalarDot>, 4, Shape<2, 4>, Shape<1, 4>>();
  kernels.row_sums = row_sums<ScalarDot, ScalarSummer>;
}

void improve(Int4Kernels& kernels) {
  kernels.int4 = tile_set<Blockwise<ScalarNibbleDot>, 4, Shape<1, 4>>();
}

void improve(DepthwiseKernels& kernels) {
  kernels.f32 = tile_set<Depthwise<FloatLanes<Scalar>>, 1, Shape<4, 1>>();
  kernels.int8 = tile_set<Depthwise<ScalarLanes>, 1, Shape<4, 1>>();
}

template <class Family>
void improve(Family& kernels) {
  install_elementwise<Scalar>(kernels);
}

}  // namespace

QUOIN_DEFINE_LEVEL(scalar)

}  // namespace quoin
