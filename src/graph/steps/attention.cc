// Attention in one piece, with or without a cache. A run finds each entry's place in the cache,
// turns the query and the new keys, appends those, and attends.
#include "graph/steps/attend.h"
#include "graph/steps/cache.h"
#include "graph/steps/rotary.h"
#include "graph/steps/stage.h"

namespace quoin::graph {
namespace {

class AttentionStep final : public Step {
 public:
  AttentionStep(const Operation& attention, const Settings& settings)
      : Step(attention), given_(attention.as.attention) {
    require_f32(operation);
    const auto has = [&](quoin_attention_input input) {
      return operation.inputs[input] != nullptr;
    };
    require(!has(QUOIN_ATTENTION_LENGTHS) || !has(QUOIN_ATTENTION_PAST_KEY) ||
                given_.length_kind != QUOIN_LENGTH_OF_KEYS,
            "there are two kinds of cache");
    support(given_.rolls_cache == 0 ||
                (given_.window != 0 && given_.length_kind == QUOIN_LENGTH_LAST_INDEX &&
                 has(QUOIN_ATTENTION_LENGTHS) && has(QUOIN_ATTENTION_PAST_KEY) &&
                 !has(QUOIN_ATTENTION_MASK) && !has(QUOIN_ATTENTION_PADDING)),
            "a rolling cache needs a window and the last indices, and takes no mask");
    require(given_.pairing <= QUOIN_ROTARY_INTERLEAVED, "the pairing is unknown");
    desc_.flags = settings.bf16_flag;
    desc_.scale = given_.scale;
    desc_.softcap = given_.softcap;
    desc_.causal = given_.causal != 0 ? 1 : 0;
    desc_.window = given_.window;
    call(quoin_attention_check, settings.context, &desc_);
  }

  void create(const Settings& settings) override {
    op_ = create_operator(quoin_attention_create, settings, desc_);
    rotary_ = create_rotary(given_.pairing, settings);
    add_ = create_f32_binary(QUOIN_BINARY_ADD, settings);
  }

  Strides strides_of_input(size_t input) const override {
    if (input <= QUOIN_ATTENTION_VALUE) return Strides::kOuter;
    return input == QUOIN_ATTENTION_MASK ? Strides::kAny : Strides::kDense;
  }

  void plan(Planner& planner) const override {
    Heads heads =
        split_heads(given_, input(planner, QUOIN_ATTENTION_QUERY),
                    input(planner, QUOIN_ATTENTION_KEY), input(planner, QUOIN_ATTENTION_VALUE));
    const int64_t added = heads.key.dims[2];
    const Rooms rooms = rooms_of(operation, planner.shapes(), added);
    const int64_t room = reads_whole_history(operation, added) ? rooms.past + added : rooms.present;

    Attending operands;
    operands.mask = plan_mask(planner, heads, room);
    const int64_t keys = operands.mask.rank() != 0 ? operands.mask.dims.from_end(1) : room;
    const Tensor places = plan_places(planner, heads, rooms, keys);
    plan_turning(planner, heads, places);
    operands.query = heads.query;
    operands.output = as_heads(planner.staged(planner.output(), writes), given_.heads);
    operands.key_lengths = entry_of(places, kLength);
    operands.query_starts = entry_of(places, kStart);
    if (const Tensor sinks = planner.input(QUOIN_ATTENTION_SINKS)) {
      operands.sinks = planner.fitted(broadcast_to(sinks, {heads.query.dims[1]}), Strides::kDense);
    }
    const Caches key = caches(planner, 0, heads.key, rooms);
    const Caches value = caches(planner, 1, heads.value, rooms);
    const auto append_and_attend = [&] {
      Attending whole = operands;
      whole.key = sliced_along(plan_cache(planner, key, heads.key, places), 2, 0, keys);
      whole.value = sliced_along(plan_cache(planner, value, heads.value, places), 2, 0, keys);
      plan_attending(planner, op_, whole);
    };
    if (!key.past || rooms.past == 0 || added == 0 || rooms.present != rooms.past + added ||
        keys != room || operands.output.count() == 0) {
      return append_and_attend();
    }

    // If the whole past is kept, the operator copies it while it reads it.
    Tasks apart = planner.collect(append_and_attend);
    operands.key = heads.key;
    operands.value = heads.value;
    operands.past_key = key.past;
    operands.past_value = value.past;
    operands.present_key = key.present;
    operands.present_value = value.present;
    Tasks together = planner.collect([&] { plan_attending(planner, op_, operands); });
    planner.add([apart = std::move(apart), together = std::move(together), past = rooms.past,
                 batch = places.dims[1],
                 kept = entry_of(places, kKept).origin()](const Frame& frame) {
      const int32_t* counts = frame.data<int32_t>(kept);
      const bool keeps_all = std::count(counts, counts + batch, past) == batch;
      for (const Task& task : keeps_all ? together : apart) task(frame);
    });
  }

 private:
  // Of the keys or of the values. Each is absent if there is no need for it.
  struct Caches {
    Tensor past;
    Tensor present;
  };

  Tensor input(Planner& planner, quoin_attention_input which) const {
    return planner.fitted(planner.input(which), strides_of_input(which));
  }

  Caches caches(Planner& planner, size_t which, const Tensor& added, Rooms rooms) const {
    const bool stacks = given_.stacks_cache != 0;
    const size_t slot = stacks ? 0 : which;
    Caches both = {input(planner, QUOIN_ATTENTION_PAST_KEY + slot), planner.output(1 + slot)};
    if (both.past && both.present) planner.allow_sharing(both.past, both.present);
    for (Tensor* cache : {&both.past, &both.present}) {
      if (stacks && *cache) *cache = entry_of(*cache, static_cast<int64_t>(which));
    }
    Dims dims = added.dims;
    dims[2] = rooms.present;
    const Tensor& only_part = both.past ? both.past : added;
    const bool is_one_part = (!both.past || added.dims[2] == 0) && only_part.dims == dims;
    if (both.present) {
      both.present = planner.staged(both.present, Strides::kDense);
    } else if (!is_one_part) {
      both.present = planner.scratch(QUOIN_TYPE_F32, dims);
    }
    return both;
  }

  // Returns the keys or values to attend to.
  Tensor plan_cache(Planner& planner, const Caches& caches, const Tensor& added,
                    const Tensor& places) const {
    if (!caches.present) return caches.past ? caches.past : added;
    Tensor seen = caches.present;
    if (reads_whole_history(operation, added.dims[2])) {
      Dims dims = added.dims;
      dims[2] += caches.past.dims[2];
      seen = planner.scratch(QUOIN_TYPE_F32, dims);
      plan_append(planner, caches.past, added, seen, places, false);
    }
    plan_append(planner, caches.past, added, caches.present, places, true);
    return seen;
  }

  void plan_turning(Planner& planner, Heads& heads, const Tensor& places) const {
    const Tensor cosines = input(planner, QUOIN_ATTENTION_COSINES);
    if (!cosines) return;
    const Tensor sines = input(planner, QUOIN_ATTENTION_SINES);
    const int64_t batch = heads.query.dims[0];
    const int64_t tokens = heads.query.dims[2];
    require(heads.key.dims[2] == tokens || heads.key.dims[2] == 0,
            "there are not as many new keys as queries");
    const List room = planner.shapes().list(operation.inputs[QUOIN_ATTENTION_ROOM]);
    const Tensor ids = input(planner, QUOIN_ATTENTION_POSITIONS);
    const Tensor positions =
        ids ? plan_positions(planner, batch, tokens, ids, room.size == 1 && room[0] == tokens)
            : plan_positions(planner, batch, tokens,
                             [firsts = entry_of(places, kPosition)](const Frame& frame,
                                                                    int64_t entry, int64_t token) {
                               return frame.data<int32_t>(firsts)[entry] + token;
                             });
    for (Tensor* tensor : {&heads.query, &heads.key}) {
      if (tensor->count() == 0) continue;
      const Tensor turned = planner.scratch(QUOIN_TYPE_F32, tensor->dims);
      plan_rotation(planner, rotary_, {*tensor, cosines, sines, positions, turned});
      *tensor = turned;
    }
  }

  // The sum of the mask and the padding's scores. It has at most `room` columns, and may have
  // fewer.
  Tensor plan_mask(Planner& planner, const Heads& heads, int64_t room) const {
    Tensor mask = planner.input(QUOIN_ATTENTION_MASK);
    const Tensor padding = input(planner, QUOIN_ATTENTION_PADDING);
    int64_t keys = room;
    if (mask.rank() != 0) keys = std::min(keys, mask.dims.from_end(1));
    if (padding.rank() > 1) keys = std::min(keys, padding.dims.from_end(1));
    if (mask.rank() != 0) mask = sliced_along(mask, mask.rank() - 1, 0, keys);
    if (!padding) return mask;
    const Tensor scores = plan_padding(planner, padding, heads.query.dims[0], keys);
    if (!mask) return scores;
    const Tensor sum = planner.scratch(QUOIN_TYPE_F32, broadcast(mask.dims, scores.dims));
    plan_stage(planner, add_, mask, scores, sum);
    return sum;
  }

  Tensor plan_padding(Planner& planner, const Tensor& padding, int64_t batch, int64_t keys) const {
    const size_t rank = padding.rank();
    require(rank >= 1 && rank <= 3 && (rank > 1 || padding.dims[0] >= batch),
            "the padding is neither ranges nor flags for each entry");
    const Tensor scores = planner.scratch(QUOIN_TYPE_F32, {rank == 1 ? batch : padding.dims[0], 1,
                                                           rank == 3 ? padding.dims[1] : 1, keys});
    planner.add([=, hiding = given_.padding_score](const Frame& frame) {
      const auto* given = frame.data<int32_t>(padding);
      auto* to = frame.data<float>(scores);
      for (int64_t row = 0; row < scores.dims[0] * scores.dims[2]; ++row) {
        const int32_t* flags = given + (rank > 1 ? row * padding.dims.from_end(1) : 0);
        const int32_t begin = rank == 1 && padding.dims[0] == 2 * batch ? given[batch + row] : 0;
        for (int64_t key = 0; key < keys; ++key) {
          *to++ = (rank > 1 ? flags[key] > 0 : key >= begin && key < given[row]) ? 0 : hiding;
        }
      }
    });
    return scores;
  }

  const quoin_op_attention& given_;
  quoin_attention_desc desc_ = QUOIN_ATTENTION_DESC_INIT;
  Operator op_;
  Operator rotary_;
  Operator add_;
};

}  // namespace

StepPointer make_attention(const Operation& operation, const Settings& settings) {
  return std::make_unique<AttentionStep>(operation, settings);
}

}  // namespace quoin::graph
