#include "driver/matmul/floats.h"

#include <cstring>

namespace quoin {
namespace {

void widen_and_multiply(const Gemm& gemm, const HalfKernels& half, const GemmArgs& args,
                        size_t rows, uint8_t* scratch) {
  const size_t width = gemm.panel_width();
  const size_t depth = args.window.steps;
  GemmArgs part = args;
  part.w = scratch;
  part.panel_stride = 4 * kWidenedDepth * width + kAlignment;
  for (size_t k = 0; k < depth; k += kWidenedDepth, part.a += 4 * part.window.steps) {
    part.window.steps = std::min(kWidenedDepth, depth - k);
    for (size_t p = 0; p * width < args.columns; ++p) {
      half.widen(args.w + p * args.panel_stride + 2 * k * width, part.window.steps * width,
                 scratch + p * part.panel_stride);
    }
    part.epilogue.stages = args.epilogue.stages | (k != 0 ? kResume : 0U);
    if (k + kWidenedDepth < depth) part.epilogue.stages &= ~kClamp;
    gemm.multiply_block(part, rows);
  }
}

// Calls visit(first, count) for stretches of whole units. The last may overlap the one before.
template <class Visit>
void for_each_stretch(size_t outputs, const Visit& visit) {
  const size_t whole = outputs - outputs % ThinArgs::kUnit;
  for (size_t first = 0; first < whole; first += ThinArgs::kMostOutputs) {
    visit(first, std::min(ThinArgs::kMostOutputs, whole - first));
  }
  if (whole != outputs) visit(outputs - ThinArgs::kUnit, ThinArgs::kUnit);
}

void multiply_few_rows(const ThinKernels& kernels, const ThinProduct& p, float* sums) {
  for_each_stretch(p.columns, [&](size_t first, size_t count) {
    for (size_t i = 0; i < p.rows; ++i) {
      float* row = sums + i * ThinArgs::kSumsStride;
      p.bias != nullptr ? memcpy(row, p.bias + first, 4 * count) : memset(row, 0, 4 * count);
    }
    const uint8_t* matrix = p.w + first * (p.rows_are_columns ? p.w_stride : 4);
    (p.rows_are_columns ? kernels.across : kernels.along)(
        {matrix, p.w_stride, count, p.depth, p.a, p.a_stride, p.rows, sums, p.min, p.max});
    for (size_t i = 0; i < p.rows; ++i) {
      memcpy(p.out + i * p.out_stride + 4 * first, sums + i * ThinArgs::kSumsStride, 4 * count);
    }
  });
}

// The input is the matrix, and the weights' columns are the vectors.
void multiply_few_columns(const ThinKernels& kernels, const ThinProduct& p, float* sums,
                          uint8_t* panel) {
  const bool gathers = !p.rows_are_columns && p.w_stride != 4;
  for (size_t n = 0; gathers && n < p.columns; ++n) {
    for (size_t k = 0; k < p.depth; ++k) {
      memcpy(panel + 4 * (n * p.depth + k), p.w + k * p.w_stride + 4 * n, 4);
    }
  }
  for_each_stretch(p.rows, [&](size_t first, size_t count) {
    for (size_t n = 0; n < p.columns; ++n) {
      std::fill_n(sums + n * ThinArgs::kSumsStride, count, p.bias != nullptr ? p.bias[n] : 0);
    }
    kernels.across({p.a + first * p.a_stride, p.a_stride, count, p.depth, gathers ? panel : p.w,
                    gathers ? 4 * p.depth : p.w_stride, p.columns, sums, p.min, p.max});
    for (size_t n = 0; n < p.columns; ++n) {
      for (size_t i = 0; i < count; ++i) {
        memcpy(p.out + (first + i) * p.out_stride + 4 * n, sums + n * ThinArgs::kSumsStride + i, 4);
      }
    }
  });
}

}  // namespace

void multiply_halves(const Gemm& gemm, const HalfKernels& half, GemmArgs args, size_t rows,
                     size_t columns, bool prefetch, uint8_t* scratch) {
  if (rows < kRowsToRepayWidening || args.window.steps == 0) {
    Gemm direct = gemm;
    direct.tiles = half.tiles;
    return direct.multiply(args, rows, 0, columns, prefetch);
  }
  for (size_t left = columns, done = 0; left != 0; left -= done) {
    const size_t count = gemm.block_columns(rows, left);
    gemm.select_columns(args, rows, done, count, false);
    widen_and_multiply(gemm, half, args, rows, scratch);
    done = count;
  }
}

bool multiply_thin(const Gemm& gemm, const ThinKernels& kernels, const ThinProduct& product,
                   uint8_t* scratch, uint8_t* panel) {
  if (kernels.along == nullptr || product.depth < ThinArgs::kUnit) return false;
  auto* sums = at<float>(scratch, 0);
  if (product.rows <= ThinArgs::kMostVectors && product.columns >= ThinArgs::kUnit) {
    multiply_few_rows(kernels, product, sums);
    return true;
  }
  // With more columns, a tile has enough of its lanes at work.
  if (4 * product.columns > gemm.panel_width() || product.rows < ThinArgs::kUnit) return false;
  multiply_few_columns(kernels, product, sums, panel);
  return true;
}

}  // namespace quoin
