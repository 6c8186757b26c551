#include "bands.h"

#include <algorithm>
#include <cstring>

#include "program.h"

namespace quoin_ort {
namespace {

// Tuned on an Ice Lake Xeon, with 1.25 MiB of L2.
constexpr size_t kLargeTensor = size_t{512} << 10;
constexpr size_t kBandBytes = size_t{384} << 10;  // Of all a chain's tensors together.
constexpr size_t kChainWeights = 128 << 10;
constexpr size_t kLongestChain = 8;

bool may_be_large(const Value& value) {
  if (value.dims.size() != 4) return false;
  const auto image = value.dims.begin() + 1;
  return *std::min_element(image, value.dims.end()) < 0 ||
         product(image, value.dims.end()) * size_of(value.type) >= kLargeTensor;
}

size_t row_bytes(const Tensor& picture) {
  return static_cast<size_t>(picture.dims[1] * picture.dims[3]) * size_of(picture.type);
}

int64_t reach_of(const Window& window) {
  return (int64_t{window.kernel} - 1) * window.dilation + 1;
}

}  // namespace

// One thread's share of a chain. Each layer but the last writes to a buffer that slides down the
// picture: the rows that the next band needs again move to its top, so none is computed twice.
class BandedStep::Lane {
 public:
  Lane(Planner& planner, const std::vector<const BandedStep*>& chain, int64_t band_rows)
      : planner_(planner), chain_(chain), buffers_(chain.size()), held_(chain.size()) {
    int64_t rows = band_rows;
    for (size_t i = chain.size(); i-- > 0;) {
      const Tensor& input = planner.at(*chain[i]).input(0);
      const Window& window = chain[i]->vertical_window();
      rows = std::min((rows - 1) * window.stride + reach_of(window), input.dims[2]);
      if (i == 0 && input.channels_last) break;
      buffers_[i] =
          planner.scratch(input.type, {1, input.dims[1], rows, input.dims[3]}, input.channels_last);
    }
  }

  void plan_band(int64_t image, Rows rows) {
    if (image != image_) held_.assign(held_.size(), {});
    image_ = image;
    const size_t last = chain_.size() - 1;
    plan_layer(last, rows, part_of(planner_.at(*chain_[last]).output(0), rows));
  }

 private:
  Tensor part_of(const Tensor& picture, Rows rows) const {
    return sliced(picture, {image_, 0, rows.first, 0},
                  {1, picture.dims[1], rows.count(), picture.dims[3]});
  }

  Tensor buffer_rows(size_t layer, int64_t first, int64_t count) const {
    const Tensor& buffer = buffers_[layer];
    return sliced(buffer, {0, 0, first, 0}, {1, buffer.dims[1], count, buffer.dims[3]});
  }

  void plan_layer(size_t layer, Rows rows, const Tensor& output) {
    const BandedStep& step = *chain_[layer];
    Planner own = planner_.at(step);
    const Window& window = step.vertical_window();
    const int64_t height = own.input(0).dims[2];
    const int64_t top = rows.first * window.stride - window.padding(height).begin;
    const int64_t bottom = top + (rows.count() - 1) * window.stride + reach_of(window);
    const Rows needed = {std::max<int64_t>(top, 0), std::min(bottom, height)};
    const Tensor input = layer == 0 ? first_input(own.input(0), needed) : slide(layer, needed);

    Destination destination = step.destination_at(own, {image_, 0, rows.first, 0}, output.dims);
    destination.output = output;
    step.plan_rows(own, input, {narrow(needed.first - top), narrow(bottom - needed.end)},
                   destination);
  }

  // Convolutions take no strides for NCHW, so such rows are gathered first.
  Tensor first_input(const Tensor& picture, Rows needed) {
    Tensor part = part_of(picture, needed);
    if (picture.channels_last) return part;
    Tensor dense = buffer_rows(0, 0, needed.count());
    dense.strides = dense_strides(dense.dims, false);
    planner_.copy(part, dense);
    return dense;
  }

  // Brings rows of a layer's input into its buffer.
  Tensor slide(size_t layer, Rows needed) {
    const Rows held = held_[layer];
    const int64_t kept = std::clamp<int64_t>(held.end - needed.first, 0, needed.count());
    if (kept != 0 && needed.first != held.first) {
      planner_.add([to = buffers_[layer],
                    from = buffer_rows(layer, needed.first - held.first, kept),
                    bytes = row_bytes(buffers_[layer]) * kept](const Frame& frame) {
        std::memmove(frame.data(to), frame.data(from), bytes);
      });
    }
    held_[layer] = needed;
    const Rows fresh = {needed.first + kept, needed.end};
    if (fresh.count() != 0) plan_layer(layer - 1, fresh, buffer_rows(layer, kept, fresh.count()));
    return buffer_rows(layer, 0, needed.count());
  }

  Planner& planner_;
  const std::vector<const BandedStep*>& chain_;
  std::vector<Tensor> buffers_;  // By layer, for its input.
  std::vector<Rows> held_;
  int64_t image_ = -1;
};

void BandedStep::form_chains(const Graph& graph, Steps& steps) {
  const std::vector<Use> uses = find_uses(graph, steps);
  for (const StepPointer& step : steps) {
    auto* next = dynamic_cast<BandedStep*>(step.get());
    if (next == nullptr) continue;
    const Use& use = uses[next->inputs[0]->index];
    if (use.writer == nullptr || use.readers.size() != 1) continue;
    auto* previous = dynamic_cast<BandedStep*>(steps[use.written_at].get());
    if (previous == nullptr || !next->can_follow(*previous)) continue;

    next->chain_ = std::move(previous->chain_);
    if (next->chain_.empty()) next->chain_ = {previous};
    next->chain_.push_back(next);
    next->own_inputs_ = next->inputs.size();
    next->inputs.insert(next->inputs.end(), previous->inputs.begin(), previous->inputs.end());
    previous->chain_.clear();
    previous->deferred_ = true;
  }
}

bool BandedStep::can_follow(const BandedStep& previous) const {
  const Value& between = *inputs[0];
  if (between.escapes || !between.channels_last || !outputs[0]->channels_last ||
      !may_be_large(between) || previous.chain_.size() == kLongestChain) {
    return false;
  }
  std::vector<const BandedStep*> members = previous.chain_;
  if (members.empty()) members = {&previous};
  members.push_back(this);
  size_t weights = 0;
  for (const BandedStep* member : members) {
    weights += member->bytes_to_keep_in_cache().value_or(kChainWeights + 1);
  }
  return weights <= kChainWeights;
}

Strides BandedStep::strides_of_input(size_t input) const {
  return input < own_inputs_ ? LayerStep::strides_of_input(input) : Strides::kAny;
}

// Every band must read at least one row, and no second tensor may stretch a result.
bool BandedStep::can_run_in_bands(const Planner& planner) const {
  return std::all_of(chain_.begin(), chain_.end(), [&](const BandedStep* member) {
    const Planner own = planner.at(*member);
    const Window& window = member->vertical_window();
    const Padding pads = window.padding(own.input(0).dims[2]);
    return own.input(0).count() != 0 && member->result_dims(own) == own.output(0).dims &&
           std::max(pads.begin, pads.end) < reach_of(window);
  });
}

int64_t BandedStep::rows_in_a_band(const Planner& planner) const {
  size_t bytes = 0;
  for (const BandedStep* member : chain_) {
    const Tensor& input = planner.at(*member).input(0);
    bytes += row_bytes(input) * static_cast<size_t>(input.dims[2]);
  }
  const auto height = static_cast<size_t>(planner.output(0).dims[2]);
  const size_t bands = (bytes - 1) / kBandBytes + 1;
  return static_cast<int64_t>((height - 1) / bands + 1);
}

void BandedStep::plan(Planner& planner) const {
  if (deferred_) return;
  if (chain_.empty()) return LayerStep::plan(planner);
  const Dims& dims = planner.output(0).dims;
  const auto lanes = static_cast<int64_t>(planner.max_threads());
  const int64_t band_rows = can_run_in_bands(planner) ? rows_in_a_band(planner) : dims[2];
  // With a thread for each band, the threads' caches hold whole tensors anyway.
  if (band_rows == dims[2] || dims[0] * dims[2] <= band_rows * lanes) {
    for (const BandedStep* member : chain_) {
      Planner own = planner.at(*member);
      member->LayerStep::plan(own);
    }
    return;
  }
  planner.plan_lanes(static_cast<size_t>(lanes), [&](Planner& single, size_t index) {
    Lane lane(single, chain_, band_rows);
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
}

}  // namespace quoin_ort
