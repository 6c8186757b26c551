#include "graph/steps/cache.h"

#include <cstring>

#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

struct Locate {
  void operator()(const Frame& frame) const {
    const int64_t batch = places.dims[1];
    for (int64_t entry = 0; entry < batch; ++entry) {
      int64_t place[kPlaceRows] = {rooms.past, 0, rooms.past + added, rooms.past, rooms.past};
      if (lengths) {
        const size_t index = lengths.count() == 1 ? 0 : static_cast<size_t>(entry);
        read(integer_at(lengths.type, frame.data(lengths), index), place);
      }
      const int64_t room = attention.rolls_cache != 0 ? rooms.past + added : rooms.present;
      require(place[kKept] <= rooms.past && place[kKept] + added <= room && place[kLength] <= room,
              "a sequence length does not fit the cache");
      place[kLength] = std::min(place[kLength], most_keys);
      if (attention.lone_query_sees_all != 0 && queries == 1) place[kStart] = place[kLength];
      for (int64_t row = 0; row < kPlaceRows; ++row) {
        frame.data<int32_t>(places)[row * batch + entry] = static_cast<int32_t>(place[row]);
      }
    }
  }

  void read(int64_t given, int64_t* place) const {
    const bool is_index = attention.length_kind == QUOIN_LENGTH_LAST_INDEX;
    require(given >= (is_index ? -1 : 0) && given < INT32_MAX - added,
            "a sequence length does not fit the cache");
    if (attention.length_kind == QUOIN_LENGTH_OF_PAST) {
      place[kKept] = place[kStart] = place[kPosition] = given;
      place[kLength] = given + added;
      return;
    }
    const int64_t length = place[kLength] = is_index ? given + 1 : given;
    place[kPosition] = std::max<int64_t>(length - queries, 0);
    place[kStart] = is_index ? place[kPosition] : length - queries;
    if (!is_index) return;
    const int64_t before = place[kKept] = std::max<int64_t>(length - added, 0);
    if (attention.rolls_cache == 0) return;
    place[kKept] = resident(before);
    place[kDropped] = place[kKept] + length - before - resident(length);
    place[kLength] = sees_history ? place[kKept] + length - before : resident(length);
    place[kStart] = std::max<int64_t>(place[kLength] - queries, 0);
  }

  // How many of `tokens` a rolling cache holds.
  int64_t resident(int64_t tokens) const {
    const int64_t step = rooms.past - attention.window + 1;
    return tokens <= rooms.past ? tokens : tokens - (tokens - rooms.past + step - 1) / step * step;
  }

  quoin_op_attention attention;
  Rooms rooms;
  int64_t queries, added, most_keys;
  bool sees_history;
  Tensor lengths, places;
};

// Both caches are dense.
struct Append {
  void operator()(const Frame& frame) const {
    struct Job {
      const Append& append;
      const Frame& frame;
    } job = {*this, frame};
    const quoin_task task = [](void* erased, size_t head) {
      const Job& given = *static_cast<Job*>(erased);
      given.append.fill(given.frame, static_cast<int64_t>(head));
    };
    Frame threads = frame;
    if ((is_shared(frame) ? added : present).count() < kFloatsWorthSharing)
      threads.executor = nullptr;
    threads.parallel_for(task, &job, static_cast<size_t>(present.dims[0] * present.dims[1]));
  }

  bool is_shared(const Frame& frame) const { return frame.data(past) == frame.data(present); }

  // Heads are counted through the whole batch.
  void fill(const Frame& frame, int64_t head) const {
    const int64_t entry = head / present.dims[1];
    const int64_t size = present.dims[3];
    const auto place = [&](PlaceRow row) -> int64_t {
      return frame.data<int32_t>(places)[row * places.dims[1] + entry];
    };
    const int64_t dropped = drops ? place(kDropped) : 0;
    const int64_t kept = std::max<int64_t>(place(kKept) - dropped, 0);
    float* const cache = frame.data<float>(present) + head * present.dims[2] * size;
    float* const end = cache + present.dims[2] * size;
    if (kept != 0 && (dropped != 0 || !is_shared(frame))) {
      const float* from = frame.data<float>(past) + (head * past.dims[2] + dropped) * size;
      std::memmove(cache, from, static_cast<size_t>(kept * size) * sizeof(float));
    }
    float* to = cache + kept * size;
    for (int64_t token = std::max<int64_t>(dropped - place(kKept), 0);
         token < added.dims[2] && to != end; ++token) {
      const int64_t from = entry * added.strides[0] + head % present.dims[1] * added.strides[1] +
                           token * added.strides[2];
      to = std::copy_n(frame.data<float>(added) + from, size, to);
    }
    if (!is_shared(frame)) std::fill(to, end, 0.0F);
  }

  Tensor past, added, present, places;
  bool drops;
};

}  // namespace

Tensor plan_places(Planner& planner, const Heads& heads, Rooms rooms, int64_t most_keys) {
  const Operation& attention = planner.step().operation;
  const int64_t batch = heads.query.dims[0];
  const int64_t added = heads.key.dims[2];
  const Tensor lengths = planner.fitted(planner.input(QUOIN_ATTENTION_LENGTHS), Strides::kDense);
  require(lengths.count() == batch || lengths.count() == 1, "there is not a length for each entry");
  const Tensor places = planner.scratch(QUOIN_TYPE_S32, {kPlaceRows, batch});
  planner.add(Locate{attention.as.attention, rooms, heads.query.dims[2], added, most_keys,
                     reads_whole_history(attention, added), lengths, places});
  return places;
}

void plan_append(Planner& planner, const Tensor& past, const Tensor& added, const Tensor& present,
                 const Tensor& places, bool drops) {
  if (present.count() != 0) planner.add(Append{past, added, present, places, drops});
}

}  // namespace quoin::graph
