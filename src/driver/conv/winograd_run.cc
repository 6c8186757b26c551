// Runs a band by Winograd's algorithm.
#include <algorithm>
#include <cstring>

#include "core/arguments.h"
#include "driver/conv/pass.h"
#include "driver/conv/tiled_axis.h"
#include "driver/conv/winograd_guard.h"

namespace quoin {
namespace {

class WinogradRunner {
 public:
  explicit WinogradRunner(const Band& band)
      : band_(band),
        conv_(band.conv),
        plan_(band.conv.winograd),
        kernels_(plan_.kernels),
        own_(band.schedule.winograd),
        memory_(band.workspace + band.schedule.own),
        y_(conv_.y, plan_.y, band.sizes.y, band.cells.y),
        x_(conv_.x, plan_.x, band.sizes.x, band.cells.x),
        input_(band.read_input({})),
        has_weights_(own_.keeps_weights && band.repeats_slice) {
    const auto width = static_cast<size_t>(plan_.x.points());
    for (size_t y = 0, i = 0; i < plan_.points(); ++y) {
      for (size_t x = 0; x < width; ++x) offsets_[i++] = y * input_.taps.y + x * input_.taps.x;
    }
  }

  void run() {
    const bool is_signed = conv_.layer.input_is_signed();
    memset(memory_ + own_.padding, conv_.staged_zero_point ^ conv_.gemm.input_flip(is_signed),
           conv_.group_inputs * type_size(conv_.layer.input_type));
    const size_t tiles = band_.images * y_.tiles() * x_.tiles();
    const size_t batches = divide_up(tiles, own_.batch_tiles);
    // The guard's map has room for one image of one group.
    const Share groups = band_.slice.groups;
    const bool measures_ahead =
        conv_.layer.is_float() && band_.images * (groups.end - groups.begin) == 1;
    for (group_ = band_.slice.groups.begin; group_ < band_.slice.groups.end; ++group_) {
      for (size_t index = 0; index < batches; ++index) {
        batch_ = share_of(tiles, 2, index, batches);
        if (measures_ahead) measure_for_batch();
        transform_inputs();
        weights_ = memory_ + own_.weights;
        conv_.for_each_pass([&](const Pass& pass) {
          const Share columns = band_.slice.columns;
          for (size_t n = columns.begin; n < columns.end; n += plan_.block_columns()) {
            multiply(pass, block_at(n));
            transform_outputs(pass, block_at(n));
          }
        });
        has_weights_ = own_.keeps_weights;
      }
      if (!conv_.is_folded()) continue;
      conv_.for_each_pass(
          [&](const Pass& only) { finish_group(band_, only, cells_in_pass(band_, only), group_); });
    }
    if (conv_.layer.is_float()) guard_tiles(band_, y_, x_, input_, measured_);
  }

 private:
  // Calls visit(index in the batch, image, first cell down, first cell across).
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    size_t across = batch_.begin % x_.tiles();
    size_t down = batch_.begin / x_.tiles() % y_.tiles();
    size_t image = batch_.begin / x_.tiles() / y_.tiles();
    for (size_t index = 0; index < batch_.end - batch_.begin; ++index) {
      visit(index, image, y_.first_cell(static_cast<int64_t>(down)),
            x_.first_cell(static_cast<int64_t>(across)));
      if (++across != x_.tiles()) continue;
      across = 0;
      if (++down != y_.tiles()) continue;
      down = 0;
      ++image;
    }
  }

  // The guard reads the input in order, which brings it into L2 faster than the transforms would.
  void measure_for_batch() {
    const auto last_tile = static_cast<int64_t>((batch_.end - 1) / x_.tiles());
    const int64_t last_piece = plan_.y.pieces() - 1;
    const int64_t end = y_.first_input(y_.first_cell(last_tile), last_piece) +
                        plan_.y.points() * conv_.y.tap_step();
    measured_ = measure_rows(band_, y_, x_, input_, {measured_, end});
  }

  // The last chunk takes the channels that fill no vector.
  Share chunk(size_t index) const {
    if (own_.chunks == 1) return {0, conv_.group_inputs};
    const size_t vector = kernels_.least_channels;
    Share channels = share_of(conv_.group_inputs / vector * vector, vector, index, own_.chunks);
    if (index + 1 == own_.chunks) channels.end = conv_.group_inputs;
    return channels;
  }
  size_t padded() const { return padded_tiles(batch_.end - batch_.begin, kernels_.most_rows); }
  size_t part_bytes() const { return plan_.points() * own_.input_point_stride; }
  size_t vectors_in(Share block) const {
    return round_up(block.end - block.begin, conv_.gemm.panel_width()) / kernels_.lanes;
  }
  // The kernels take a line as lying across.
  bool turns() const { return plan_.x.taps == 1; }
  TileTaps tile_taps() const {
    const auto down = static_cast<size_t>(plan_.y.taps);
    return turns() ? TileTaps{1, down} : TileTaps{down, static_cast<size_t>(plan_.x.taps)};
  }

  void list_pixels(const InputImage& image, int64_t top, int64_t left, int64_t piece_y,
                   int64_t piece_x, InputTile& tile) const {
    const Range rows = y_.inputs_present(top, piece_y);
    const Range columns = x_.inputs_present(left, piece_x);
    const int64_t width = plan_.x.points();
    const size_t first = image.offset(y_.first_input(top, piece_y), x_.first_input(left, piece_x));
    if (rows.count() * columns.count() == kMostPoints) {
      for (size_t i = 0; i < kMostPoints; ++i) tile.pixels[i] = image.data + (first + offsets_[i]);
      return;
    }
    std::fill_n(tile.pixels, plan_.points(), memory_ + own_.padding);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t i = y * width + columns.begin; i < y * width + columns.end; ++i) {
        tile.pixels[i] = image.data + (first + offsets_[i]);
      }
    }
  }

  void transform_inputs() const {
    InputTile tile;
    tile.is_line = plan_.points() == kTileSide;
    tile.is_signed = conv_.layer.input_is_signed();
    const size_t first_channel = (group_ - band_.slice.groups.begin) * conv_.group_inputs;
    const int64_t pieces_down = plan_.y.pieces();
    const int64_t pieces_across = plan_.x.pieces();
    const size_t tiles = batch_.end - batch_.begin;
    for_each_tile([&](size_t index, size_t image, int64_t top, int64_t left) {
      uint8_t* to = memory_ + own_.inputs + index * own_.input_tile_stride;
      for (int64_t i = 0; i < pieces_down; ++i) {
        for (int64_t j = 0; j < pieces_across; ++j) {
          list_pixels(input_.image.from(image, first_channel), top, left, i, j, tile);
          for (size_t c = 0; c < own_.chunks; ++c, to += part_bytes()) {
            const Share channels = chunk(c);
            // The last tile fills the padding too: stale floats could be slow subnormals.
            for (size_t copy = 0; copy <= (index + 1 == tiles ? padded() - tiles : 0); ++copy) {
              kernels_.transform_inputs(tile, channels.begin, channels.end - channels.begin,
                                        to + copy * own_.input_tile_stride,
                                        own_.input_point_stride);
            }
          }
        }
      }
    });
  }

  // A *part* is a chunk of a piece. They count in the order in which they are multiplied.
  PackedTaps packed_taps(const Pass& pass, Share block, size_t part) const {
    const Gemm& gemm = conv_.gemm;
    const Share channels = chunk(part % own_.chunks);
    const auto piece = static_cast<int64_t>(part / own_.chunks);
    const size_t column = pass.first_column + group_ * conv_.padded_columns + block.begin;
    PackedTaps from = {{},
                       pass.panel_stride,
                       gemm.tiles.layout,
                       vectors_in(block) * kernels_.lanes,
                       channels.end - channels.begin,
                       gemm.is_float() ? nullptr : conv_.weight_zero_points + column};
    const uint8_t* first = conv_.weights + pass.weights_offset + group_ * pass.group_bytes +
                           block.begin / gemm.panel_width() * pass.panel_stride +
                           channels.begin * gemm.panel_width() * gemm.weight_bytes();
    for (int64_t i = 0; i < plan_.y.taps; ++i) {
      for (int64_t j = 0; j < plan_.x.taps; ++j) {
        const int64_t y = y_.tap_at(pass.y, piece / plan_.x.pieces(), i);
        const int64_t x = x_.tap_at(pass.x, piece % plan_.x.pieces(), j);
        if (y < 0 || x < 0) continue;
        from.taps[turns() ? i : i * int64_t{kMostWinogradTaps} + j] =
            first + static_cast<size_t>(y) * pass.window.w.y +
            static_cast<size_t>(x) * pass.window.w.x;
      }
    }
    return from;
  }

  // The block of columns that begins at `first`, or the slice's first block if that is past its
  // end.
  Share block_at(size_t first) const {
    const Share columns = band_.slice.columns;
    if (first >= columns.end) first = columns.begin;
    return {first, std::min(first + plan_.block_columns(), columns.end)};
  }

  void multiply(const Pass& pass, Share block) {
    const size_t panel_width = conv_.gemm.panel_width();
    const uint8_t* runs[kMostWinogradTaps * kMostWinogradTaps * kMostWinogradVectors];
    PointProducts args = {memory_ + own_.inputs,
                          own_.input_point_stride,
                          own_.input_tile_stride,
                          nullptr,
                          own_.weight_point_stride,
                          memory_ + own_.sums,
                          own_.sum_tile_stride,
                          plan_.points(),
                          padded(),
                          0,
                          false,
                          runs,
                          0,
                          panel_width * kernels_.k_group * conv_.gemm.weight_bytes()};
    const size_t parts = plan_.pieces() * own_.chunks;
    PackedTaps taps = packed_taps(pass, block, 0);
    for (size_t part = 0; part < parts; ++part, args.inputs += part_bytes()) {
      const Share channels = chunk(part % own_.chunks);
      if (!has_weights_) {
        kernels_.transform_weights(taps, tile_taps(), weights_, own_.weight_point_stride);
        taps = part + 1 < parts ? packed_taps(pass, block, part + 1)
                                : packed_taps(pass, block_at(block.end), 0);
        args.run_count = 0;
        for (size_t panel = 0; panel * panel_width < taps.columns; ++panel) {
          for (const uint8_t* tap : taps.taps) {
            if (tap != nullptr) runs[args.run_count++] = tap + panel * taps.panel_stride;
          }
        }
      }
      args.weights = weights_;
      args.steps = divide_up<size_t>(channels.end - channels.begin, kernels_.k_group);
      kernels_.multiply[vectors_in(block) - 1](args);
      args.resumes = true;
      if (own_.keeps_weights) weights_ += plan_.points() * own_.weight_point_stride;
    }
  }

  void transform_outputs(const Pass& pass, Share block) const {
    const Rectangle cells = cells_in_pass(band_, pass);
    if (cells.y.size() <= 0 || cells.x.size() <= 0) return;
    const size_t column = pass.first_column + group_ * conv_.padded_columns + block.begin;
    const size_t vectors = vectors_in(block);
    Epilogue epilogue = conv_.epilogue;
    skip_columns(epilogue.columns, column);
    epilogue.stages &= ~kWeightZeroPoints;  // They came off with the weights' transform.
    // The initial values expect the plain GEMMs' codes. If unsigned, those are 128 higher.
    uint32_t initial[kMostTileColumns];
    if (!conv_.gemm.is_float() && conv_.gemm.input_flip(true) != 0) {
      for (size_t n = 0; n < vectors * kernels_.lanes; ++n) {
        initial[n] = static_cast<const uint32_t*>(epilogue.columns.initial)[n] +
                     128 * static_cast<const uint32_t*>(conv_.sources.sums)[column + n];
      }
      epilogue.columns.initial = initial;
    }

    const OutputImage output = group_output(band_, pass, cells, group_);
    const size_t channel = block.begin - band_.slice.columns.begin;
    const int64_t step_y = conv_.y.tap_step();
    const int64_t step_x = conv_.x.tap_step();
    // Set field by field. Copying a fresh struct would wait for the last tile's stores.
    OutputTile tile = {nullptr, vectors, block.end - block.begin, tile_taps(), {}, {}, nullptr};
    OutputRun& down = turns() ? tile.across : tile.down;
    OutputRun& across = turns() ? tile.down : tile.across;
    down.stride = static_cast<size_t>(step_y) * output.strides.row;
    across.stride = static_cast<size_t>(step_x) * output.strides.pixel;
    for_each_tile([&](size_t index, size_t image, int64_t top, int64_t left) {
      const Range rows = y_.outputs_in(top, cells.y);
      const Range columns = x_.outputs_in(left, cells.x);
      if (rows.size() == 0 || columns.size() == 0) return;
      down.begin = static_cast<size_t>(rows.begin);
      down.end = static_cast<size_t>(rows.end);
      across.begin = static_cast<size_t>(columns.begin);
      across.end = static_cast<size_t>(columns.end);
      tile.sums = memory_ + own_.sums + index * own_.sum_tile_stride;
      tile.out = output.from(image, channel)
                     .pixel(top + rows.begin * step_y, left + columns.begin * step_x);
      kernels_.transform_outputs(tile, epilogue);
    });
  }

  const Band& band_;
  const Convolution& conv_;
  const WinogradPlan& plan_;
  const WinogradSet& kernels_;
  const WinogradSchedule& own_;
  uint8_t* memory_;
  TiledAxis y_;
  TiledAxis x_;
  BandInput input_;
  size_t offsets_[kMostPoints];  // Of a tile's inputs, from its first.
  bool has_weights_;             // They are already transformed.
  int64_t measured_ = 0;         // The input's rows before this one are in the guard's map.
  size_t group_ = 0;
  Share batch_{};
  uint8_t* weights_ = nullptr;  // Those of the chunk in hand.
};

}  // namespace

void run_winograd(const Band& band) { WinogradRunner(band).run(); }

}  // namespace quoin
