#include "driver/conv/depthwise_patches.h"

#include <algorithm>

#include "core/size.h"
#include "ukernels/check.h"

namespace quoin {
namespace {

constexpr size_t kPatchHeight = tuning::kDepthwisePatchHeight;
constexpr size_t kWidthUnit = 4;  // Patches are a multiple of this many outputs wide.

// Of the widest block that so many channels use.
size_t entry_bytes(const DepthwiseKernel& kernel, size_t channels) {
  const size_t wide = kernel.wide_block_channels;
  return (channels >= wide ? wide : kernel.block_channels) * kernel.group_taps *
         kernel.element_size;
}

size_t most_entries(size_t entry_bytes, size_t taps) {
  // Their size is a power of two.
  return std::max(tuning::kDepthwisePatchBytes >> __builtin_ctzl(entry_bytes), taps * kWidthUnit);
}

// The rows or the columns of a patch's entries. Group g of cell i reads the input at
// i * cell_step + g * group_step, and finds it in entry i * cell_pitch + g * group_pitch.
class Lattice {
 public:
  // Only rows may have a `cell_pitch` above 1.
  Lattice(size_t groups, int64_t cell_step, int64_t group_step, bool is_rows)
      : groups_(std::max<size_t>(groups, 1)), cell_step_(cell_step), group_step_(group_step) {
    // Cells share entries if all that they read lies on one even grid, whose spacing is `unit_`.
    if (cell_step <= 2 ? (group_step & (cell_step - 1)) == 0 : group_step % cell_step == 0) {
      unit_ = cell_step;
      shared_group_pitch_ = static_cast<size_t>(group_step / cell_step);
    } else if (is_rows && group_step == 1) {
      unit_ = 1;
      shared_cell_pitch_ = static_cast<size_t>(cell_step);
    }
  }

  // Lays out so many cells in the way that takes the fewest entries, and returns how many.
  size_t lay_out(size_t cells) {
    const uint64_t shared =
        uint64_t{cells - 1} * shared_cell_pitch_ + uint64_t{groups_ - 1} * shared_group_pitch_ + 1;
    shares_ = unit_ != 0 && shared <= cells * groups_;
    cell_pitch = shares_ ? shared_cell_pitch_ : 1;
    group_pitch = shares_ ? shared_group_pitch_ : cells;
    return count = shares_ ? static_cast<size_t>(shared) : cells * groups_;
  }

  // Calls visit(position) for each entry in turn, counting from `origin`.
  template <class Visit>
  void for_each(int64_t origin, const Visit& visit) const {
    const size_t run = shares_ ? count : group_pitch;
    const int64_t step = shares_ ? unit_ : cell_step_;
    for (size_t done = 0; done < count; done += run, origin += group_step_) {
      for (size_t i = 0; i < run; ++i) visit(origin + static_cast<int64_t>(i) * step);
    }
  }

  size_t count = 0;
  size_t cell_pitch = 0;
  size_t group_pitch = 0;

 private:
  size_t groups_;
  int64_t cell_step_;
  int64_t group_step_;
  int64_t unit_ = 0;
  size_t shared_cell_pitch_ = 1;
  size_t shared_group_pitch_ = 1;
  bool shares_ = false;
};

bool is_inside(const DepthwiseAxis& axis, int64_t position) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(axis.size);
}

class PatchRunner {
 public:
  PatchRunner(const DepthwiseKernel& kernel, const DepthwiseArgs& args, PatchForm form,
              uint8_t* workspace)
      : kernel_(kernel),
        args_(args),
        form_(form),
        row_groups_(divide_up<size_t>(args.x.taps, kernel.group_taps)),
        capacity_(most_entries(entry_bytes(kernel, args.channels), args.y.taps * args.x.taps)),
        y_(args.y.taps, args.y.step, args.y.tap_step, true),
        x_(row_groups_, args.x.step * static_cast<int64_t>(form.cell_outputs),
           args.x.tap_step * kernel.group_taps, false),
        columns_(at<PatchColumn>(
            workspace, (capacity_ + kMostTileCells) * entry_bytes(kernel, args.channels))),
        rows_(at<PatchRow>(columns_, capacity_ * sizeof(PatchColumn))),
        groups_(at<size_t>(rows_, capacity_ * sizeof(PatchRow))) {
    patch_.entries = workspace;
    patch_.columns = columns_;
    patch_.rows = rows_;
    patch_.groups = groups_;
    patch_.group_count = args.y.taps * row_groups_;
    patch_.cell_outputs = form.cell_outputs;
    const size_t bits = 8 * size_t{kernel.element_size};
    element_mask_ = UINT32_MAX >> (32 - bits);
    patch_.padding = UINT32_MAX / element_mask_ * form.zero_point;
    for (size_t bit = 0; bit < 32; bit += bits) {
      element_ones_[bit / bits & (kernel.group_taps - 1U)] |= 1U << bit;
    }
  }

  void run() {
    const DepthwiseAxis& y = args_.y;
    const DepthwiseAxis& x = args_.x;
    // As wide as leaves room for a good height, and then as tall as fits.
    const size_t room = capacity_ / y_.lay_out(std::min(y.outputs, kPatchHeight));
    size_t tiles = std::max<size_t>(room * form_.cell_outputs / kWidthUnit, 1);
    tiles = even_share(divide_up(x.outputs, kWidthUnit), tiles);
    while (lay_out_columns(tiles * kWidthUnit) * y.taps > capacity_) tiles = (tiles + 1) / 2;
    const size_t width = tiles * kWidthUnit;
    size_t height = std::min(y.outputs, 4 * kPatchHeight);
    while (y_.lay_out(height) * x_.count > capacity_) --height;
    height = even_share(y.outputs, height);

    for (size_t top = 0; top < y.outputs; top += height) {
      patch_.height = std::min(height, y.outputs - top);
      y_.lay_out(patch_.height);
      for (size_t left = 0; left < x.outputs; left += width) {
        patch_.width = std::min(width, x.outputs - left);
        patch_.column_count = lay_out_columns(patch_.width);
        QUOIN_CHECK(y_.count * x_.count <= capacity_);
        patch_.output = args_.output + top * y.output_stride + left * x.output_stride;
        list_rows(y.origin + static_cast<int64_t>(top) * y.step);
        list_columns(x.origin + static_cast<int64_t>(left) * x.step);
        kernel_.run_patch(args_, patch_);
      }
    }
  }

 private:
  // The size of equal parts of `total`, none larger than `most`.
  static size_t even_share(size_t total, size_t most) {
    return total <= most ? total : divide_up(total, divide_up(total, most));
  }

  size_t lay_out_columns(size_t outputs) {
    return x_.lay_out(form_.cell_outputs == 2 ? (outputs + 1) / 2 : outputs);
  }

  void list_rows(int64_t origin) {
    const size_t columns = x_.count;
    patch_.line_pitch = y_.cell_pitch * columns;
    size_t* group = groups_;
    for (size_t i = 0; i < args_.y.taps; ++i) {
      for (size_t j = 0; j < row_groups_; ++j) {
        *group++ = i * y_.group_pitch * columns + j * x_.group_pitch;
      }
    }
    PatchRow* inside = rows_;
    PatchRow* outside = rows_ + y_.count;
    size_t entry = 0;
    y_.for_each(origin, [&](int64_t position) {
      const bool reads = is_inside(args_.y, position) && args_.x.size != 0;
      *(reads ? inside++ : --outside) = {static_cast<size_t>(position) * args_.y.input_stride,
                                         entry};
      entry += columns;
    });
    patch_.row_count = y_.count;
    patch_.inside_rows = static_cast<size_t>(inside - rows_);
  }

  void list_columns(int64_t origin) {
    const DepthwiseAxis x = args_.x;
    const size_t taps = kernel_.group_taps;
    PatchColumn* column = columns_;
    x_.for_each(origin, [&](int64_t position) {
      uint32_t inside = 0;
      uint32_t outside = 0;
      for (size_t t = 0; t < taps; ++t, position += x.tap_step) {
        const bool reads = is_inside(x, position);
        column->input[t] = reads ? static_cast<size_t>(position) * x.input_stride : 0;
        inside |= reads ? element_ones_[t] : 0;
        outside |= reads ? 0 : element_ones_[t];
      }
      column->keep = inside * element_mask_;
      column->toggle = inside * form_.flip | outside * form_.zero_point;
      ++column;
    });
  }

  const DepthwiseKernel& kernel_;
  const DepthwiseArgs& args_;
  PatchForm form_;
  size_t row_groups_;
  size_t capacity_;
  Lattice y_;
  Lattice x_;
  PatchColumn* columns_;
  PatchRow* rows_;
  size_t* groups_;
  Patch patch_{};
  uint32_t element_mask_;
  uint32_t element_ones_[kMostGroupTaps] = {};  // A word with 1 in each element of that tap.
};

}  // namespace

size_t patch_bytes(const DepthwiseKernel& kernel, size_t taps) {
  // Narrow entries need longer lists, and a last slice may have only those.
  const size_t wide = entry_bytes(kernel, SIZE_MAX);
  return (most_entries(wide, taps) + kMostTileCells) * wide +
         most_entries(entry_bytes(kernel, 0), taps) *
             (sizeof(PatchColumn) + sizeof(PatchRow) + sizeof(size_t));
}

void run_patches(const DepthwiseKernel& kernel, const DepthwiseArgs& args, PatchForm form,
                 uint8_t* workspace) {
  PatchRunner(kernel, args, form, workspace).run();
}

}  // namespace quoin
