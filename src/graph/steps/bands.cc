// Runs a chain of convolutions a band of rows at a time. The early layers of phone networks do
// little work on tensors that are far larger than L2, so they wait for memory unless each band is
// consumed while it is still in cache. Later layers are so brief that threads do better with a band
// each than by meeting after every layer. passes/bands.cc chooses the chains.
#include <cstring>

#include "graph/ir/infer.h"
#include "graph/steps/convolution.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {

struct Rows {
  int64_t first = 0;
  int64_t end = 0;

  int64_t count() const { return end - first; }
};

struct Link {
  const ConvolutionStep* step;
  Window window;
  Padding vertical;
  Padding horizontal;
  Tensor input;  // Whole pictures. Only the first layer's input and the last one's output exist.
  LayerStep::Destination destination;
};

static size_t row_bytes(const Tensor& picture) {
  return static_cast<size_t>(picture.dims[1] * picture.dims[3]) * size_of(picture.type);
}

// Whether each of `lanes` threads should take its rows of the result, whose shape is `dims`,
// through the whole chain. The threads then meet once, and the tensors between stay in their own
// caches. But they each compute the rows that they share with a neighbour, and some get a row more.
static bool suits_lanes(const std::vector<Link>& chain, Dims dims, int64_t lanes) {
  const auto real = [](auto count) { return static_cast<double>(count); };
  double alone = 0;  // These two count bytes of weights, once for each pixel that reads them.
  double in_lane = 0;
  int64_t rows = (dims[0] * dims[2] + lanes - 1) / lanes;
  for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
    const double row = real(link->step->operation.inputs[kWeights]->bytes()) * real(dims[3]);
    alone += row * real(dims[0] * dims[2]);
    in_lane += row * real(std::min(rows, dims[0] * dims[2]));
    // With two lanes, each has one neighbour.
    const int64_t shared = std::max<int64_t>(link->window.reach() - link->window.stride, 0);
    dims = link->input.dims;
    rows = std::min(rows * link->window.stride + (lanes == 2 ? (shared + 1) / 2 : shared),
                    dims[0] * dims[2]);
  }
  return lanes > 1 && in_lane >= kLeastLaneWork && in_lane * real(lanes) <= kMostLaneWaste * alone;
}

// One thread's share of a chain. Each layer but the last writes to a buffer that slides down the
// picture: the rows that the next band needs again move to its top, so none is computed twice.
class ConvolutionStep::Lane {
 public:
  Lane(Planner& planner, const std::vector<Link>& chain, int64_t band_rows)
      : planner_(planner), chain_(chain), buffers_(chain.size()), held_(chain.size()) {
    int64_t rows = band_rows;
    for (size_t i = chain.size(); i-- > 0;) {
      const Tensor& input = chain[i].input;
      rows = std::min((rows - 1) * chain[i].window.stride + chain[i].window.reach(), input.dims[2]);
      if (i == 0 && input.channels_last) break;
      buffers_[i] =
          planner.scratch(input.type, {1, input.dims[1], rows, input.dims[3]}, input.channels_last);
    }
  }

  void plan_band(int64_t image, Rows rows) {
    if (image != image_) held_.assign(held_.size(), {});
    image_ = image;
    plan_layer(chain_.size() - 1, rows, {});
  }

 private:
  // `output` is absent for the last layer.
  void plan_layer(size_t layer, Rows rows, const Tensor& output) {
    const Link& link = chain_[layer];
    const int64_t top = rows.first * link.window.stride - link.vertical.begin;
    const int64_t bottom = top + (rows.count() - 1) * link.window.stride + link.window.reach();
    const Rows needed = {std::max<int64_t>(top, 0), std::min(bottom, link.input.dims[2])};
    const Tensor input = layer == 0 ? first_input(needed) : slide(layer, needed);
    const Dims& whole = link.destination.output.dims;
    Destination part = part_of(link.destination, {image_, 0, rows.first, 0},
                               {1, whole[1], rows.count(), whole[3]});
    if (output) part.output = output;
    link.step->plan_rows(planner_, {input, {}, {}},
                         {narrow(needed.first - top), narrow(bottom - needed.end)}, link.horizontal,
                         part);
  }

  // Convolutions take no strides for NCHW, so such rows are gathered first.
  Tensor first_input(Rows needed) {
    const Tensor part =
        sliced_along(sliced_along(chain_[0].input, 0, image_, 1), 2, needed.first, needed.count());
    if (part.channels_last) return part;
    Tensor gathered = Tensor::dense(part.type, part.dims, false, buffers_[0].storage);
    gathered.offset = buffers_[0].offset;
    planner_.copy(part, gathered);
    return gathered;
  }

  // Brings rows of a layer's input into its buffer.
  Tensor slide(size_t layer, Rows needed) {
    const Tensor& buffer = buffers_[layer];
    const Rows held = held_[layer];
    const int64_t kept = std::clamp<int64_t>(held.end - needed.first, 0, needed.count());
    if (kept != 0 && needed.first != held.first) {
      planner_.add([to = buffer, from = sliced_along(buffer, 2, needed.first - held.first, kept),
                    bytes = row_bytes(buffer) * kept](const Frame& frame) {
        std::memmove(frame.data(to), frame.data(from), bytes);
      });
    }
    held_[layer] = needed;
    const Rows fresh = {needed.first + kept, needed.end};
    if (fresh.count() != 0)
      plan_layer(layer - 1, fresh, sliced_along(buffer, 2, kept, fresh.count()));
    return sliced_along(buffer, 2, 0, needed.count());
  }

  Planner& planner_;
  const std::vector<Link>& chain_;
  std::vector<Tensor> buffers_;  // By layer, for its input.
  std::vector<Rows> held_;
  int64_t image_ = -1;
};

bool ConvolutionStep::plan_group(Planner& planner) const {
  std::vector<Link> chain;
  size_t bytes = 0;
  size_t largest = 0;  // Of the tensors between the layers.
  for (size_t i = 0; i < operation.group_size; ++i) {
    Planner own = planner.member(i);
    const auto& step = static_cast<const ConvolutionStep&>(own.step());
    const Filter filter(step.operation);
    Tensor input = step.picture(own.input(kInput));
    input.channels_last = step.desc_.input_layout == QUOIN_LAYOUT_NHWC;
    const Link link = {&step,
                       filter.height,
                       filter.height.padding(input.dims[2]),
                       filter.width.padding(input.dims[3]),
                       input,
                       {}};
    // Every band must read at least one row, and no second tensor may stretch a result.
    if (input.count() == 0 || link.vertical.extra != 0 || link.horizontal.extra != 0 ||
        std::max(link.vertical.begin, link.vertical.end) >= link.window.reach() ||
        layer_dims(step.operation, own.shapes()) != own.output().dims) {
      return false;
    }
    const size_t own_bytes = row_bytes(input) * static_cast<size_t>(input.dims[2]);
    bytes += own_bytes;
    if (i != 0) largest = std::max(largest, own_bytes);
    chain.push_back(link);
  }

  const Dims dims = chain.back().step->picture(planner.member(chain.size() - 1).output()).dims;
  const auto lanes = static_cast<int64_t>(planner.max_threads());
  const int64_t band_rows = (dims[2] - 1) / static_cast<int64_t>((bytes - 1) / kBandBytes + 1) + 1;
  // With a thread for each band, the threads' caches hold whole tensors anyway.
  const bool saves_memory =
      largest >= kLargeTensor && band_rows < dims[2] && dims[0] * dims[2] > band_rows * lanes;
  if (!saves_memory && !suits_lanes(chain, dims, lanes)) return false;

  chain[0].input = input_picture(planner);
  for (size_t i = 0; i < chain.size(); ++i) {
    Planner own = planner.member(i);
    chain[i].destination = chain[i].step->to_pictures(own, *chain[i].step->fused_destination(own));
    if (i + 1 < chain.size()) own.discard_output();
  }
  planner.plan_lanes(static_cast<size_t>(lanes), [&](Planner& single, size_t index) {
    Lane lane(single, chain, band_rows);
    const auto start_of = [&](size_t share) {
      return dims[0] * dims[2] * static_cast<int64_t>(share) / lanes;
    };
    for (int64_t row = start_of(index), end = start_of(index + 1); row < end;) {
      const int64_t first = row % dims[2];
      const int64_t count = std::min({band_rows, end - row, dims[2] - first});
      lane.plan_band(row / dims[2], {first, first + count});
      row += count;
    }
  });
  return true;
}

}  // namespace quoin::graph
