#include "cached_attention.h"

#include <algorithm>
#include <cmath>

namespace quoin_ort {
namespace {

// Below this many floats, a copy is over before other threads wake.
constexpr size_t kFloatsWorthSharing = size_t{64} * 1024;

// Both caches are dense.
struct Append {
  void operator()(const Frame& frame) const {
    const auto heads = static_cast<size_t>(present.dims[0] * present.dims[1]);
    const bool shared = past && frame.data(*past) == frame.data(present);
    struct Job {
      const Append& append;
      const Frame& frame;
    } job = {*this, frame};
    const quoin_task task = [](void* erased, size_t head) {
      const Job& given = *static_cast<Job*>(erased);
      given.append.fill(given.frame, static_cast<int64_t>(head));
    };
    if (frame.executor != nullptr && frame.executor->width > 1 &&
        (shared ? added : present).count() >= kFloatsWorthSharing) {
      frame.executor->parallel_for(frame.executor->executor_data, task, &job, heads);
    } else {
      for (size_t head = 0; head < heads; ++head) task(&job, head);
    }
  }

  // Heads are counted through the whole batch.
  void fill(const Frame& frame, int64_t head) const {
    const int64_t batch = head / present.dims[1];
    const int64_t size = present.dims[3];
    const int64_t kept = frame.data<int32_t>(pasts)[batch];
    float* const cache = frame.data<float>(present) + head * present.strides[1];
    const bool shared = past && frame.data(*past) == frame.data(present);
    if (!shared && kept != 0) {
      std::copy_n(frame.data<float>(*past) + head * past->strides[1], kept * size, cache);
    }
    float* to = cache + kept * size;
    for (int64_t token = 0; token < added.dims[2]; ++token) {
      const int64_t from = batch * added.strides[0] + head % present.dims[1] * added.strides[1] +
                           token * added.strides[2];
      to = std::copy_n(frame.data<float>(added) + from, size, to);
    }
    if (!shared) std::fill(to, cache + present.dims[2] * size, 0.0f);
  }

  std::optional<Tensor> past;
  Tensor added, present, pasts;
};

}  // namespace

CachedAttention::CachedAttention(const Node& node, size_t own_inputs) : Step(node) {
  inputs.resize(kFirstOwn + own_inputs);
  outputs = {node.outputs[0]};
  for (const size_t present : {kPresentKey, kPresentValue}) {
    outputs.push_back(is_read(node.output(present)) ? node.outputs[present] : nullptr);
  }
  require(!is_read(node.output(3)), "Quoin does not keep the scores");
  desc_.scale = node.attribute("scale", 0.0f);
  role = Role::kHeavy;
}

void CachedAttention::check(const Settings& settings) const {
  require_floats(
      {inputs[kQuery], inputs[kKey], inputs[kValue], inputs[kPastKey], inputs[kPastValue]});
  require(inputs[kMask] == nullptr || inputs[kMask]->type == QUOIN_TYPE_F32 ||
              inputs[kMask]->type == kBool,
          "the mask is neither float32 nor boolean");
  require((inputs[kKey] == nullptr) == (inputs[kValue] == nullptr) &&
              (stacks_cache_ || (inputs[kPastKey] == nullptr) == (inputs[kPastValue] == nullptr)),
          "keys and values do not come in pairs");
  call(quoin_attention_check, settings.context, &desc_);
}

void CachedAttention::create(const Settings& settings) {
  op_ = create_operator(quoin_attention_create, settings, desc_);
}

Strides CachedAttention::strides_of_input(size_t input) const {
  return input <= kValue ? Strides::kOuter : input == kMask ? Strides::kAny : Strides::kDense;
}

CachedAttention::Heads CachedAttention::split(const std::function<Tensor(Input)>& input) const {
  return {as_heads(input(kQuery), heads_), as_heads(input(kKey), key_heads_),
          as_heads(input(kValue), key_heads_)};
}

CachedAttention::Heads CachedAttention::plan_heads(Planner& planner) const {
  return split([&](Input index) { return planner.input(index); });
}

CachedAttention::Heads CachedAttention::unpack(const Tensor& packed, int64_t query_channels,
                                               int64_t key_channels) const {
  require(packed.rank() == 3, "the input's rank is not 3");
  const auto part = [&](int64_t first, int64_t channels, int64_t heads) {
    return as_heads(sliced(packed, {0, 0, first}, {packed.dims[0], packed.dims[1], channels}),
                    heads);
  };
  const int64_t both = query_channels + key_channels;
  return {part(0, query_channels, heads_), part(query_channels, key_channels, key_heads_),
          part(both, packed.dims[2] - both, key_heads_)};
}

int64_t CachedAttention::past_room(const Shapes& shapes) const {
  if (inputs[kPastKey] == nullptr) return 0;
  require(shapes.dims(kPastKey).size() == (stacks_cache_ ? 5 : 4),
          "the past cache has the wrong rank");
  return shapes.dims(kPastKey).end()[-2];
}

void CachedAttention::infer(Shapes& shapes) const {
  const Heads heads = split([&](Input index) {
    return Tensor{QUOIN_TYPE_F32, false, shapes.dims(index),
                  dense_strides(shapes.dims(index), false)};
  });
  const Dims& query = heads.query.dims;
  const int64_t value_size = heads.value.dims[3];
  require(std::equal(heads.key.dims.begin(), heads.key.dims.end() - 1, heads.value.dims.begin()) &&
              heads.key.dims[0] == query[0],
          "the query, key and value do not fit each other");
  require(!stacks_cache_ || heads.key.dims == heads.value.dims ||
              (inputs[kPastKey] == nullptr && outputs[kPresentKey] == nullptr),
          "keys and values of different sizes cannot share a cache");
  shapes.set_output(kOutput, shapes.dims(kQuery).size() == 4
                                 ? Dims{query[0], query[1], query[2], value_size}
                                 : Dims{query[0], query[2], query[1] * value_size});
  const int64_t past = past_room(shapes);
  for (size_t which = 0; which < 2; ++which) {
    Dims dims = (which == 0 ? heads.key : heads.value).dims;
    const int64_t room = capacity(shapes, past, dims[2]);
    require(room >= 0 && room <= INT32_MAX, "the cache's length is out of range");
    if (stacks_cache_) dims.insert(dims.begin(), 2);
    dims.end()[-2] = past;
    require(inputs[kPastKey + which] == nullptr || shapes.dims(kPastKey + which) == dims,
            "the past cache does not fit the new keys and values");
    dims.end()[-2] = room;
    if (outputs[kPresentKey + which] != nullptr) shapes.set_output(kPresentKey + which, dims);
  }
}

// `which` is 0 for keys and 1 for values. Returns all of them, old and new.
Tensor CachedAttention::plan_cache(Planner& planner, size_t which, const Tensor& added,
                                   const Tensor& pasts) const {
  const size_t slot = stacks_cache_ ? 0 : which;
  const auto part = [&](const Tensor& cache) {
    return stacks_cache_ ? entry_of(cache, static_cast<int64_t>(which)) : cache;
  };
  Dims dims = added.dims;
  dims[2] = capacity(planner, past_room(planner), dims[2]);
  const bool has_past = inputs[kPastKey] != nullptr;
  const bool is_wanted = outputs[kPresentKey + slot] != nullptr;
  if (!has_past && !is_wanted && dims == added.dims) return added;
  Append append = {
      has_past ? std::optional(part(planner.input(kPastKey + slot))) : std::nullopt, added,
      is_wanted ? part(planner.output(kPresentKey + slot)) : planner.scratch(QUOIN_TYPE_F32, dims),
      pasts};
  if (append.present.count() != 0) planner.add(append);
  return append.present;
}

void CachedAttention::plan_masks(Planner& planner, AttentionOperands& operands) const {
  if (inputs[kMask] == nullptr) return;
  // A cache may have more room than the mask has columns. Setup refuses a length past them.
  const Tensor& mask = planner.input(kMask);
  if (mask.rank() != 0 && mask.dims.back() < operands.key.dims[2]) {
    operands.key.dims[2] = operands.value.dims[2] = mask.dims.back();
  }
  operands.masks.push_back({mask, 0, -INFINITY});
}

void CachedAttention::plan(Planner& planner) const {
  Heads heads = plan_heads(planner);
  const int64_t batch = heads.query.dims[0];
  const int64_t added = heads.key.dims[2];
  const int64_t past = past_room(planner);
  const int64_t room = capacity(planner, past, added);
  const Tensor places = planner.scratch(QUOIN_TYPE_S32, {3, batch});
  planner.add([=, locate = locator(planner, heads, past)](const Frame& frame) {
    auto* to = frame.data<int32_t>(places);
    for (int64_t i = 0; i < batch; ++i) {
      const Place place = locate(frame, i);
      require(place.past >= 0 && place.past <= past && place.past + added <= room &&
                  place.length >= 0 && place.length <= room,
              "a sequence length does not fit the cache");
      to[i] = static_cast<int32_t>(place.past);
      to[batch + i] = static_cast<int32_t>(place.length);
      to[2 * batch + i] = static_cast<int32_t>(place.query_start);
    }
  });
  const Tensor pasts = entry_of(places, 0);
  plan_rotation(planner, heads, pasts);
  AttentionOperands operands = {heads.query,
                                plan_cache(planner, 0, heads.key, pasts),
                                plan_cache(planner, 1, heads.value, pasts),
                                as_heads(planner.output(kOutput), heads_),
                                {},
                                entry_of(places, 1),
                                entry_of(places, 2)};
  plan_masks(planner, operands);
  plan_attention(planner, op_.get(), operands);
}

}  // namespace quoin_ort
