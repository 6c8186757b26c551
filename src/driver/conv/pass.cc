#include "driver/conv/pass.h"

#include <algorithm>

#include "core/arguments.h"
#include "driver/conv/unfold.h"

namespace quoin {
namespace {

// The cells of one axis, in stretches that have the same taps inside the image.
struct Segments {
  struct Segment {
    Range cells;
    Range taps;
  };
  Segment list[2 * kMostClippedTaps + 1];
  size_t count;
};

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

// Runs one pass over a rectangle of cells, a group at a time.
class PassRunner {
 public:
  PassRunner(const Band& band, const Pass& pass, const Rectangle& cells, const BandInput& input)
      : band_(band), conv_(band.conv), pass_(pass), cells_(cells), input_(input) {
    find_segments(conv_.y, band.sizes.y, pass.y, cells.y, band.schedule.clips, y_);
    find_segments(conv_.x, band.sizes.x, pass.x, cells.x, band.schedule.clips, x_);
  }

  // `output` is addressed by cell.
  void run(size_t group, const OutputImage& output) const;

 private:
  using Segment = Segments::Segment;

  template <class Visit>
  void for_each_region(const GemmArgs& whole, const ImageStrides& out, const Visit& visit) const;
  void restore_skipped_taps(const Segment& y, const Segment& x, const int32_t* tap_sums,
                            GemmArgs& args, uint32_t* initial) const;

  const Band& band_;
  const Convolution& conv_;
  const Pass& pass_;
  const Rectangle& cells_;
  const BandInput& input_;
  Segments y_;
  Segments x_;
};

// Calls visit(args, rows, y, x) for each pair of segments. `whole.a` is the input's first pixel.
template <class Visit>
void PassRunner::for_each_region(const GemmArgs& whole, const ImageStrides& out,
                                 const Visit& visit) const {
  const size_t step_bytes = conv_.gemm.k_group() * conv_.gemm.input_bytes();
  const bool contiguous =
      !conv_.gemm.depthwise && whole.window.a.x == whole.window.steps * step_bytes;
  const OutputImage output = {whole.out, cells_.y.begin, cells_.x.begin, out};
  GemmArgs args = whole;
  for (const Segment* y = y_.list; y != y_.list + y_.count; ++y) {
    for (const Segment* x = x_.list; x != x_.list + x_.count; ++x) {
      Window& window = args.window;
      window = whole.window;
      window.height = x->taps.size() == 0 ? 0 : y->taps.count();
      if (!conv_.joins_taps) window.width = x->taps.count();
      if (contiguous) {
        window.steps *= window.width;
        window.width = 1;
      }
      args.out = output.pixel(y->cells.begin, x->cells.begin);
      args.out_strides = {out.row, out.pixel};
      args.grid_width = x->cells.count();
      args.a = whole.a;
      args.a_strides = {0, 0};
      size_t next_image = 0;
      if (window.height != 0) {
        const auto top = static_cast<size_t>(y->taps.begin);
        const auto left = static_cast<size_t>(x->taps.begin);
        args.a +=
            input_.image.offset(first_input(conv_.y, band_.sizes.y, pass_.y, y->cells.begin),
                                first_input(conv_.x, band_.sizes.x, pass_.x, x->cells.begin)) +
            top * window.a.y + left * window.a.x;
        args.a_strides = whole.a_strides;
        args.w = whole.w + top * window.w.y + left * window.w.x;
        next_image = input_.image.strides.image;
      }
      size_t rows = y->cells.count() * args.grid_width;
      straighten(args, rows);
      // If an image has one line of cells here, the images make the lines of a single grid.
      size_t images = band_.images;
      if (images > 1 && args.grid_width == rows) {
        args.a_strides.y = next_image;
        args.out_strides.y = out.image;
        rows *= images;
        images = 1;
        straighten(args, rows);
      }
      while (true) {
        args.epilogue.columns.initial = whole.epilogue.columns.initial;
        visit(args, rows, *y, *x);
        if (args.epilogue.row_sums != nullptr) args.epilogue.row_sums += rows;
        if (--images == 0) break;
        args.a += next_image;
        args.out += out.image;
      }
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

void PassRunner::run(size_t group, const OutputImage& output) const {
  const Gemm& gemm = conv_.gemm;
  const Slice& slice = band_.slice;
  const size_t first_column = slice.columns.begin;
  const size_t columns = slice.columns.end - first_column;
  GemmArgs args{};
  args.a = input_.image.from(0, (group - slice.groups.begin) * conv_.group_inputs).data;
  args.a_strides = {static_cast<size_t>(conv_.y.input_step()) * input_.image.strides.row,
                    static_cast<size_t>(conv_.x.input_step()) * input_.image.strides.pixel};
  args.out = output.pixel(cells_.y.begin, cells_.x.begin);
  if (!conv_.is_folded()) args.final_out = band_.final_out;
  args.window = pass_.window;
  args.window.a = input_.taps;
  args.w = conv_.weights + pass_.weights_offset + group * pass_.group_bytes +
           first_column / gemm.panel_width() * pass_.panel_stride;
  args.panel_stride = pass_.panel_stride;
  args.epilogue = conv_.epilogue;
  skip_columns(args.epilogue.columns,
               pass_.first_column + group * conv_.padded_columns + first_column);

  if (conv_.needs_row_sums) {
    auto* row_sums = at<int32_t>(band_.workspace, band_.schedule.row_sums);
    args.epilogue.row_sums = row_sums;
    for_each_region(args, output.strides,
                    [&](GemmArgs& region, size_t rows, const Segment&, const Segment&) {
                      gemm.sum_rows(region, rows, row_sums + (region.epilogue.row_sums - row_sums));
                    });
  }

  const size_t taps = pass_.window.height * pass_.window.width;
  const size_t first_tap_sum =
      pass_.first_tap_sum + group * taps * conv_.padded_columns + first_column;
  const bool restores = conv_.tap_sum_count.value() != 0 && conv_.staged_zero_point != 0;
  const bool is_large = conv_.weight_bytes.value() > gemm.l2_bytes / 2;
  const size_t all_rows = band_.images * cells_.y.count() * cells_.x.count();
  for (size_t column = 0, done = 0; column < columns; column += done) {
    const size_t count = gemm.block_columns(all_rows, columns - column);
    // Within a network, even small weights have left L2 since their last use.
    const bool is_cold = all_rows > gemm.tiles.blocking.few_rows && column + count < columns;
    gemm.select_columns(args, all_rows, done, count, is_large || is_cold);
    for_each_region(
        args, output.strides,
        [&](GemmArgs& region, size_t rows, const Segment& y, const Segment& x) {
          alignas(kAlignment) uint32_t initial[kMostTileColumns];
          if (restores && (y.taps.size() != pass_.y.taps || x.taps.size() != pass_.x.taps)) {
            restore_skipped_taps(y, x, conv_.tap_sums + first_tap_sum + column, region, initial);
          }
          gemm.multiply_block(region, rows);
        });
    done = count;
  }
}

void run_passes(const Band& band) {
  const bool stages_each_pass = band.stages_each_pass();
  BandInput input{};
  band.conv.for_each_pass([&](const Pass& pass) {
    const Rectangle cells = cells_in_pass(band, pass);
    if (cells.y.size() <= 0 || cells.x.size() <= 0) return;
    if (stages_each_pass || input.image.data == nullptr) input = band.read_input(pass);
    run_pass(band, pass, cells, input);
  });
}

Range cells_in_phase(const Axis& axis, const AxisExtent& extent, const Phase& phase,
                     Range outputs) {
  const int64_t shift = extent.cropping - phase.output_origin;
  return {ceiling(outputs.begin + shift - (axis.outputs() - 1), axis.output_step()),
          ceiling(outputs.end + shift, axis.output_step())};
}

// Whether the columns of these folded cells lie in the output just as the GEMM writes them.
bool lies_as_folded(const Band& band, const Pass& pass, Range cells) {
  const Convolution& conv = band.conv;
  const int64_t step = conv.x.output_step();
  const int64_t origin = pass.x.output_origin - band.sizes.x.cropping;
  return conv.y.outputs() == 1 &&
         band.output.strides.pixel == conv.group_outputs * type_size(conv.layer.output_type) &&
         origin + cells.begin * step >= band.pixels.x.begin &&
         origin + (cells.end - 1) * step + conv.x.outputs() <= band.pixels.x.end;
}

bool must_unfold(const Band& band, const Pass& pass, const Rectangle& cells) {
  return band.conv.is_folded() && !lies_as_folded(band, pass, cells.x);
}

}  // namespace

OutputImage group_output(const Band& band, const Pass& pass, const Rectangle& cells, size_t group) {
  const Convolution& conv = band.conv;
  if (must_unfold(band, pass, cells)) {
    return dense_image(band.workspace + band.schedule.folded, cells, conv.columns,
                       type_size(conv.layer.output_type));
  }
  return output_by_cell(band, pass, cells)
      .from(0, (group - band.slice.groups.begin) * conv.group_outputs);
}

void finish_group(const Band& band, const Pass& pass, const Rectangle& cells, size_t group) {
  if (!must_unfold(band, pass, cells)) return;
  const OutputImage folded = group_output(band, pass, cells, group);
  const size_t channel = (group - band.slice.groups.begin) * band.conv.group_outputs;
  for (size_t image = 0; image < band.images; ++image) {
    unfold_cells(band.conv, band.sizes, pass, cells, folded.from(image, 0).data,
                 band.output.from(image, channel));
  }
}

void run_pass(const Band& band, const Pass& pass, const Rectangle& cells, const BandInput& input) {
  const PassRunner runner(band, pass, cells, input);
  for (size_t group = band.slice.groups.begin; group < band.slice.groups.end; ++group) {
    runner.run(group, group_output(band, pass, cells, group));
    finish_group(band, pass, cells, group);
  }
}

void use_passes(const Convolution& conv, const ConvSizes& sizes, bool fits,
                ConvSchedule& schedule) {
  const Gemm& gemm = conv.gemm;
  const bool is_signed = conv.layer.input_is_signed();
  const bool in_place = fits && !conv.layer.planar_input && gemm.reads_directly(is_signed);
  const bool padded = reads_padding(conv, sizes);
  schedule.run_band = run_passes;
  // Depthwise taps are cheap, so a band that is staged anyway does better with a border. So does a
  // small image of few columns, whose edges and corners would fill no tile.
  const bool is_scant = !gemm.depthwise && conv.columns <= size_t{2} * gemm.tiles.lanes &&
                        sizes.y.output_size * sizes.x.output_size <= tuning::kScantPixels;
  schedule.clips = padded && conv.can_clip && (in_place || !gemm.depthwise) && !is_scant;
  schedule.stages = !in_place || (padded && !schedule.clips);
  schedule.form = {gemm.input_flip(is_signed), gemm.tiles.input == InputFormat::kWidenedU8,
                   gemm.round};
  if (gemm.is_bf16()) schedule.form.step = gemm.tiles.layout.k_group;
}

Rectangle cells_in_pass(const Band& band, const Pass& pass) {
  return {cells_in_phase(band.conv.y, band.sizes.y, pass.y, band.pixels.y),
          cells_in_phase(band.conv.x, band.sizes.x, pass.x, band.pixels.x)};
}

OutputImage output_by_cell(const Band& band, const Pass& pass, const Rectangle& cells) {
  const int64_t step_y = band.conv.y.output_step();
  const int64_t step_x = band.conv.x.output_step();
  ImageStrides strides = band.output.strides;
  strides.row *= static_cast<size_t>(step_y);
  strides.pixel *= static_cast<size_t>(step_x);
  return {band.output.pixel(cells.y.begin * step_y + pass.y.output_origin - band.sizes.y.cropping,
                            cells.x.begin * step_x + pass.x.output_origin - band.sizes.x.cropping),
          cells.y.begin, cells.x.begin, strides};
}

}  // namespace quoin
