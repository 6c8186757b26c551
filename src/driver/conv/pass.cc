#include "driver/conv/pass.h"

#include <algorithm>

namespace quoin {
namespace {

// Where a cell's first tap lies in the input.
int64_t first_input(const Axis& axis, const AxisExtent& extent, const Phase& phase, int64_t cell) {
  return cell * axis.input_step() + phase.input_origin - extent.padding;
}

void find_segments(const Axis& axis, const AxisExtent& extent, const Phase& phase, Range cells,
                   bool clips, Segments& segments) {
  segments.list[0] = {cells, {0, phase.taps}};
  segments.count = clips ? 0 : 1;
  for (int64_t cell = cells.begin; clips && cell < cells.end;) {
    const int64_t start = first_input(axis, extent, phase, cell);
    const int64_t step = axis.tap_step();
    const Range taps =
        within({ceiling(-start, step), ceiling(extent.input_size - start, step)}, phase.taps);
    // The segment ends when a tap enters the image or leaves it.
    int64_t length = cells.end - cell;
    if (taps.begin > 0) {
      length = std::min(length, ceiling(-start - (taps.begin - 1) * step, axis.input_step()));
    }
    if (taps.size() > 0) {
      length = std::min(
          length, ceiling(extent.input_size - start - (taps.end - 1) * step, axis.input_step()));
    }
    segments.list[segments.count++] = {{cell, cell + length}, taps};
    cell += length;
  }
}

// Kernels run fastest along a line, so a column of cells, or lines that follow on, become one.
void straighten(GemmArgs& args, size_t rows) {
  if (args.grid_width == 1) {
    args.a_strides.x = args.a_strides.y;
    args.out_strides.x = args.out_strides.y;
  }
  if (args.a_strides.y == args.grid_width * args.a_strides.x &&
      args.out_strides.y == args.grid_width * args.out_strides.x) {
    args.grid_width = rows;
  }
}

}  // namespace

PassRunner::PassRunner(const Convolution& conv, const ConvSizes& sizes, bool clips,
                       const Pass& pass, const Rectangle& cells, const InputImage& input,
                       int32_t* row_sums)
    : conv_(conv), sizes_(sizes), pass_(pass), cells_(cells), input_(input), row_sums_(row_sums) {
  find_segments(conv.y, sizes.y, pass.y, cells.y, clips, y_);
  find_segments(conv.x, sizes.x, pass.x, cells.x, clips, x_);
}

// Calls visit(args, rows, y, x) for each pair of segments. `whole.a` is the input's first pixel.
template <class Visit>
void PassRunner::for_each_region(const GemmArgs& whole, const Visit& visit) const {
  const size_t step_bytes = conv_.gemm.k_group() * conv_.gemm.input_bytes();
  const bool contiguous =
      !conv_.gemm.depthwise && whole.window.a.x == whole.window.steps * step_bytes;
  const InputImage input = {whole.a, input_.y, input_.x, input_.strides};
  const OutputImage output = {whole.out, cells_.y.begin, cells_.x.begin, whole.out_strides};
  GemmArgs args = whole;
  for (const Segment* y = y_.list; y != y_.list + y_.count; ++y) {
    for (const Segment* x = x_.list; x != x_.list + x_.count; ++x) {
      Window& window = args.window;
      window = whole.window;
      window.height = x->taps.size() == 0 ? 0 : static_cast<size_t>(y->taps.size());
      if (!conv_.joins_taps) window.width = static_cast<size_t>(x->taps.size());
      if (contiguous) {
        window.steps *= window.width;
        window.width = 1;
      }
      args.out = output.pixel(y->cells.begin, x->cells.begin);
      args.out_strides = whole.out_strides;
      args.grid_width = static_cast<size_t>(x->cells.size());
      if (window.height != 0) {
        args.a = input.pixel(first_input(conv_.y, sizes_.y, pass_.y, y->cells.begin) +
                                 y->taps.begin * conv_.y.tap_step(),
                             first_input(conv_.x, sizes_.x, pass_.x, x->cells.begin) +
                                 x->taps.begin * conv_.x.tap_step());
        args.a_strides = whole.a_strides;
        args.w = whole.w + static_cast<size_t>(y->taps.begin) * window.w.y +
                 static_cast<size_t>(x->taps.begin) * window.w.x;
      } else {
        args.a_strides = {0, 0};
      }
      args.epilogue.columns.initial = whole.epilogue.columns.initial;
      const size_t rows = static_cast<size_t>(y->cells.size()) * args.grid_width;
      straighten(args, rows);
      visit(args, rows, *y, *x);
      if (args.epilogue.row_sums != nullptr) args.epilogue.row_sums += rows;
    }
  }
}

// The initial values take the zero point off every tap, so skipped taps must give theirs back.
void PassRunner::restore_skipped_taps(const Segment& y, const Segment& x, const int32_t* tap_sums,
                                      GemmArgs& args, uint32_t* initial) const {
  constexpr size_t kChunk = 4;  // Panels are a multiple of this, and it lets the loops vectorize.
  const auto zero_point = static_cast<uint32_t>(conv_.staged_zero_point);
  const auto* given = static_cast<const uint32_t*>(args.epilogue.columns.initial);
  size_t skipped[kMostClippedTaps * kMostClippedTaps];
  size_t count = 0;
  for (int64_t i = 0; i < pass_.y.taps; ++i) {
    for (int64_t j = 0; j < pass_.x.taps; ++j) {
      if (i >= y.taps.begin && i < y.taps.end && j >= x.taps.begin && j < x.taps.end) continue;
      skipped[count++] = static_cast<size_t>(i * pass_.x.taps + j) * conv_.padded_columns;
    }
  }
  for (size_t n = 0; n < round_up(args.columns, conv_.gemm.panel_width()); n += kChunk) {
    uint32_t sums[kChunk] = {};
    for (size_t tap = 0; tap < count; ++tap) {
      for (size_t i = 0; i < kChunk; ++i)
        sums[i] += static_cast<uint32_t>(tap_sums[skipped[tap] + n + i]);
    }
    for (size_t i = 0; i < kChunk; ++i) initial[n + i] = given[n + i] + zero_point * sums[i];
  }
  args.epilogue.columns.initial = initial;
}

void PassRunner::run(size_t group, Share columns, const OutputImage& output) const {
  const Gemm& gemm = conv_.gemm;
  const auto stride = [](int64_t steps, size_t bytes) {
    return static_cast<size_t>(steps) * bytes;
  };
  GemmArgs args{};
  args.a = input_.data + group * conv_.group_inputs * gemm.input_bytes();
  args.a_strides = {stride(conv_.y.input_step(), input_.strides.y),
                    stride(conv_.x.input_step(), input_.strides.x)};
  args.out = output.pixel(cells_.y.begin, cells_.x.begin);
  args.out_strides = output.strides;
  args.window = pass_.window;
  args.window.a = {stride(conv_.y.tap_step(), input_.strides.y),
                   stride(conv_.x.tap_step(), input_.strides.x)};
  args.w = conv_.weights + pass_.weights_offset + group * pass_.group_bytes;
  args.panel_stride = pass_.panel_stride;
  args.epilogue = conv_.epilogue;
  skip_columns(args.epilogue.columns, pass_.first_column + group * conv_.padded_columns);

  if (conv_.sources.zero_points != nullptr) {
    args.epilogue.row_sums = row_sums_;
    for_each_region(args, [&](GemmArgs& region, size_t rows, const Segment&, const Segment&) {
      gemm.row_sums(region, rows, row_sums_ + (region.epilogue.row_sums - row_sums_));
    });
  }

  const size_t taps = pass_.window.height * pass_.window.width;
  const size_t first_tap_sum = pass_.first_tap_sum + group * taps * conv_.padded_columns;
  const bool restores = conv_.tap_sum_count.value() != 0 && conv_.staged_zero_point != 0;
  const bool prefetch = conv_.weight_bytes.value() > gemm.l2_bytes / 2;
  const auto all_rows = static_cast<size_t>(cells_.y.size() * cells_.x.size());
  size_t done = columns.begin;
  for (size_t column = done; column < columns.end; column += done) {
    const size_t count = gemm.block_columns(all_rows, columns.end - column);
    gemm.select_columns(args, done, count, prefetch);
    for_each_region(args, [&](GemmArgs& region, size_t rows, const Segment& y, const Segment& x) {
      alignas(kAlignment) uint32_t initial[kMostTileColumns];
      if (restores && (y.taps.size() != pass_.y.taps || x.taps.size() != pass_.x.taps)) {
        restore_skipped_taps(y, x, conv_.tap_sums + first_tap_sum + column, region, initial);
      }
      gemm.multiply_block(region, rows);
    });
    done = count;
  }
}

}  // namespace quoin
