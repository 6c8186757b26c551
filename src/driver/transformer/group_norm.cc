#include "driver/transformer/group_norm.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace quoin {
namespace {

constexpr size_t kRunPixels = 64;     // The most that a kernel adds up in one lane of a register.
constexpr size_t kMostJoined = 1024;  // Floats on the stack.
constexpr size_t kMostParts = 16;
constexpr size_t kLeastPartElements = 16384;
constexpr size_t kTerms = sizeof(GroupNormTerms) / sizeof(float*);

// Of the distances of some values from the first of their group.
struct Sums {
  double distances, squares;

  // Takes in `count` values with this variance, whose mean is at this distance.
  void add(double count, double distance, double variance) {
    distances += count * distance;
    squares += count * (distance * distance + variance);
  }
};

struct Layout {
  explicit Layout(const GroupNorm& n)
      : groups(n.channels_last ? n.groups : 1),
        channels(groups * n.group_channels),
        part_pixels(round_up(
            std::max(divide_up(n.pixels, kMostParts), divide_up(kLeastPartElements, channels)),
            kRunPixels)),
        parts(divide_up(n.pixels, part_pixels)),
        term_stride(round_up(channels, n.kernels.lanes)) {
    BlockLayout block;
    sums = block.add(Size(parts) * groups * sizeof(Sums));
    terms = block.add(Size(term_stride) * kTerms * sizeof(float));
    bytes = block.size();
  }

  size_t groups, channels;  // Of a slab.
  size_t part_pixels, parts, term_stride;
  size_t sums, terms;
  Size bytes = 0;
};

class Slab {
 public:
  Slab(const GroupNorm& norm, const Layout& layout, uint8_t* workspace, size_t index)
      : n_(norm),
        layout_(layout),
        entry_(norm.channels_last ? index : index / norm.groups),
        first_channel_(norm.channels_last ? 0 : index % norm.groups * norm.group_channels),
        sums_(at<Sums>(workspace, layout.sums)),
        terms_(at<float>(workspace, layout.terms)) {}

  void run(const Threads& threads) const {
    threads.for_each(layout_.parts, [&](size_t part, size_t /*worker*/) {
      n_.channels_last ? measure_pixels(part) : measure_planes(part);
    });
    for (size_t group = 0; group < layout_.groups; ++group) set_terms(group);
    for (size_t term = 0; n_.channels_last && term < kTerms; ++term) {
      float* row = terms_ + term * layout_.term_stride;
      std::fill(row + layout_.channels, row + layout_.term_stride, 0.0F);
    }
    threads.for_each(layout_.parts, [&](size_t part, size_t /*worker*/) { normalize(part); });
  }

 private:
  const float* input(size_t channel, size_t pixel) const {
    return n_.input.at(entry_, first_channel_ + channel, pixel);
  }
  double first_of(size_t group) const { return *input(group * n_.group_channels, 0); }
  size_t begin_of(size_t part) const { return std::min(part * layout_.part_pixels, n_.pixels); }

  // Short planes are measured several at a time. If they have gaps between them they are copied
  // first, so that strides change no bit.
  void measure_planes(size_t part) const {
    float joined[kMostJoined];
    const size_t run = 2 * kRunPixels * n_.kernels.lanes;
    const size_t length = begin_of(part + 1) - begin_of(part);
    const size_t most_planes = std::max<size_t>(std::min(run, kMostJoined) / length, 1);
    const double first = first_of(0);
    Sums sums = {};
    for (size_t plane = 0; plane < layout_.channels; plane += most_planes) {
      const size_t planes = std::min(most_planes, layout_.channels - plane);
      const float* x = input(plane, begin_of(part));
      if (planes > 1 && n_.input.channel_stride != length) {
        for (size_t i = 0; i < planes; ++i) {
          std::copy_n(x + i * n_.input.channel_stride, length, joined + i * length);
        }
        x = joined;
      }
      for (size_t done = 0; done < planes * length; done += run) {
        const size_t count = std::min(run, planes * length - done);
        const Moments m = n_.kernels.measure_plane(x + done, count);
        sums.add(static_cast<double>(count), m.centre - first + m.offset, m.variance);
      }
    }
    sums_[part] = sums;
  }

  void measure_pixels(size_t part) const {
    constexpr size_t kMost = ChannelMoments::kMostChannels;
    Sums* const sums = sums_ + part * layout_.groups;
    std::fill_n(sums, layout_.groups, Sums{});
    alignas(kAlignment) ChannelMoments m;
    for (size_t pixel = begin_of(part); pixel < begin_of(part + 1); pixel += kRunPixels) {
      const size_t count = std::min(kRunPixels, n_.pixels - pixel);
      for (size_t group = 0, channel = 0; group < layout_.groups; ++group) {
        const double first = first_of(group);
        Sums own = sums[group];
        for (const size_t end = channel + n_.group_channels; channel < end; ++channel) {
          const size_t i = channel % kMost;
          if (i == 0) {
            n_.kernels.measure_pixels(input(channel, pixel), n_.input.pixel_stride, count,
                                      std::min(kMost, layout_.channels - channel), m);
          }
          own.add(static_cast<double>(count), m.centre[i] - first + m.offset[i], m.variance[i]);
        }
        sums[group] = own;
      }
    }
  }

  // For a group whose squares overflow or vanish in f32.
  Sums measure_in_double(size_t group) const {
    const double first = first_of(group);
    Sums sums = {};
    for (size_t channel = 0; channel < n_.group_channels; ++channel) {
      for (size_t pixel = 0; pixel < n_.pixels; ++pixel) {
        sums.add(1, *input(group * n_.group_channels + channel, pixel) - first, 0);
      }
    }
    return sums;
  }

  void set_terms(size_t group) const {
    const double share = 1 / static_cast<double>(n_.group_channels * n_.pixels);
    const auto square_of = [&](const Sums& sums) {
      return (sums.squares - sums.distances * sums.distances * share) * share + n_.epsilon;
    };
    Sums sums = {};
    for (size_t part = 0; part < layout_.parts; ++part) {
      sums.distances += sums_[part * layout_.groups + group].distances;
      sums.squares += sums_[part * layout_.groups + group].squares;
    }
    double square = square_of(sums);
    if (!(square >= 0x1p-100 && square < FLT_MAX))
      square = square_of(sums = measure_in_double(group));

    // A power of two keeps every step of the kernel within the range of f32.
    const double first = first_of(group);
    double factor = square > 0x1p100 ? 0x1p-80 : 1;
    if (square < 0x1p-100 && std::fabs(first) < 1) factor = 0x1p110;
    square *= factor * factor;
    float inverse = square >= FLT_MIN ? n_.kernels.inverse_root(static_cast<float>(square)) : 0;
    if (!(square < FLT_MAX)) inverse = NAN;  // Only a NaN or Inf in the group is left to do this.
    const double distance = sums.distances * share * factor;
    const auto centre = static_cast<float>(first * factor + distance);
    const auto shift = static_cast<float>((centre - first * factor - distance) * inverse);
    for (size_t i = group * n_.group_channels; i < (group + 1) * n_.group_channels; ++i) {
      const float terms[kTerms] = {static_cast<float>(factor),
                                   centre,
                                   inverse,
                                   shift,
                                   n_.scale != nullptr ? n_.scale[first_channel_ + i] : 1,
                                   n_.bias != nullptr ? n_.bias[first_channel_ + i] : 0};
      for (size_t term = 0; term < kTerms; ++term)
        terms_[term * layout_.term_stride + i] = terms[term];
    }
  }

  GroupNormTerms terms_from(size_t channel) const {
    const auto term = [&](size_t index) { return terms_ + index * layout_.term_stride + channel; };
    return {term(0), term(1), term(2), term(3), term(4), term(5)};
  }

  void normalize(size_t part) const {
    const size_t begin = begin_of(part);
    const size_t end = begin_of(part + 1);
    if (n_.channels_last) {
      const GroupNormTerms terms = terms_from(0);
      for (size_t pixel = begin; pixel < end; ++pixel) {
        n_.kernels.normalize_pixel(terms, input(0, pixel), n_.output.at(entry_, 0, pixel),
                                   layout_.channels);
      }
      return;
    }
    for (size_t channel = 0; channel < layout_.channels; ++channel) {
      n_.kernels.normalize_plane(terms_from(channel), input(channel, begin),
                                 n_.output.at(entry_, first_channel_ + channel, begin),
                                 end - begin);
    }
  }

  const GroupNorm& n_;
  const Layout& layout_;
  size_t entry_, first_channel_;
  Sums* sums_;  // By part, and then by group.
  float* terms_;
};

}  // namespace

Size group_norm_workspace(const GroupNorm& norm) { return Layout(norm).bytes; }

void run_group_norm(const GroupNorm& norm, uint8_t* workspace, const Threads& threads) {
  const Layout layout(norm);
  const size_t slabs = norm.batch * (norm.groups / layout.groups);
  if (slabs < 4 * threads.count() && slabs < layout.parts) {
    for (size_t slab = 0; slab < slabs; ++slab) Slab(norm, layout, workspace, slab).run(threads);
    return;
  }
  const quoin_executor none = QUOIN_EXECUTOR_INIT;
  threads.for_each(slabs, [&](size_t slab, size_t worker) {
    Slab(norm, layout, workspace + worker * layout.bytes.value(), slab).run(Threads(none, 1));
  });
}

}  // namespace quoin
