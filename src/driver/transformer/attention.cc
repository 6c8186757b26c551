#include "driver/transformer/attention.h"

#include <algorithm>

#include "driver/transformer/append.h"
#include "driver/transformer/band.h"

namespace quoin {
namespace {

constexpr size_t kLongRun = 512;  // Of tokens. The workspace is the same for any longer one.

size_t head_count(const Attention& a) { return a.size.batch * a.size.key_heads; }
size_t row_count(const Attention& a) { return a.size.queries * a.size.group; }

size_t threads_for(const Attention& a, size_t keys, size_t max_threads) {
  constexpr double kStagingInRows = 8;  // Bringing a key in costs about as much as 8 rows' work.
  const size_t rows = std::min(a.size.queries, kLongRun) * a.size.group;
  const size_t vectors = divide_up(a.key.columns + a.value.columns, a.kernels.lanes);
  const size_t cycles_for_a_key = vectors / 2 + 1;
  const double cycles = static_cast<double>(head_count(a)) *
                        (static_cast<double>(rows) + kStagingInRows) * static_cast<double>(keys) *
                        static_cast<double>(cycles_for_a_key);
  const size_t parts =
      rows <= kStripRows ? divide_up(keys, kBlockKeys) : divide_up(rows, kStripRows);
  const Size tasks = Size(head_count(a)) * std::max<size_t>(parts, 1);
  return std::min(useful_threads(max_threads, cycles), tasks.value());
}

// Whether whole bands would leave a thread idle for long.
bool shares_badly(size_t bands, size_t threads) {
  return bands % threads != 0 && bands < 6 * threads;
}

// The floats of a band's sums, in whole cache lines so that no two threads write to one.
size_t slot_floats(const BandLayout& layout) {
  return round_up(layout.band_rows * layout.sum_stride, kAlignment / sizeof(float));
}

void append_all(const Attention& a, const Threads& threads) {
  const size_t blocks = divide_up(a.size.keys, kBlockKeys);
  threads.for_each(a.size.key_batch * a.size.key_heads * blocks, [&](size_t task, size_t) {
    const size_t head = task / blocks;
    const size_t begin = task % blocks * kBlockKeys;
    for (const Cache* cache : {&a.key, &a.value}) {
      append(a, *cache, head / a.size.key_heads, head % a.size.key_heads,
             {begin, std::min(begin + kBlockKeys, a.size.keys)});
    }
  });
}

// The blocks that any query sees, or that bands must append.
KeyRange blocks_in_use(const Attention& a) {
  if (bands_append(a)) return {0, divide_up(a.size.keys, kBlockKeys)};
  KeyRange keys = {a.size.keys, 0};
  for (size_t batch = 0; batch < a.size.batch; ++batch) {
    keys = {std::min(keys.begin, visible_keys(a, batch, 0).begin),
            std::max(keys.end, visible_keys(a, batch, a.size.queries - 1).end)};
  }
  return {keys.begin / kBlockKeys, divide_up(keys.end, kBlockKeys)};
}

// Each head is one band, and each of its blocks a task. A head has a slot for its sums so far, and
// then one for each block of a round.
void run_blocks(const Attention& a, const BandLayout& layout, KeyRange blocks, float* slots,
                uint8_t* workspace, const Threads& threads) {
  const size_t heads = head_count(a);
  const size_t rows = row_count(a);
  const auto slot = [&](size_t head, size_t index) {
    return slots + (head * (a.round_blocks + 1) + index) * slot_floats(layout);
  };
  for (size_t first = blocks.begin; first < blocks.end;) {
    const size_t first_slot = first == blocks.begin ? 0 : 1;
    const size_t count = std::min(a.round_blocks + 1 - first_slot, blocks.end - first);
    threads.for_each(heads * count, [&](size_t task, size_t worker) {
      const size_t key = (first + task % count) * kBlockKeys;
      Band(a, layout, workspace + worker * layout.bytes, task / count, 0, rows)
          .sum({key, key + 1}, slot(task / count, first_slot + task % count));
    });
    for (size_t head = 0; head < heads; ++head) {
      for (size_t index = 1; index < first_slot + count; ++index) {
        a.kernels.merge(slot(head, 0), slot(head, index), rows, layout.value_columns,
                        layout.sum_stride);
      }
    }
    first += count;
  }
  for (size_t head = 0; head < heads; ++head) {
    Band(a, layout, workspace, head, 0, rows).finish(slot(head, 0));
  }
}

void run_bands(const Attention& a, const BandLayout& layout, uint8_t* workspace,
               const Threads& threads) {
  const size_t heads = head_count(a);
  const size_t rows = row_count(a);
  size_t bands = divide_up(rows, layout.band_rows);
  // Shorter bands stage the keys more often, but let few tasks share out evenly.
  while (shares_badly(heads * bands, threads.count()) && bands < divide_up(rows, kStripRows)) {
    ++bands;
  }
  const size_t band_rows = std::min(round_up(divide_up(rows, bands), kTileRows), layout.band_rows);
  bands = divide_up(rows, band_rows);
  threads.for_each(heads * bands, [&](size_t task, size_t worker) {
    // Later queries see more keys if causal, and long tasks had better start first.
    const size_t first_row = (bands - 1 - task % bands) * band_rows;
    Band(a, layout, workspace + worker * layout.bytes, task / bands, first_row,
         std::min(band_rows, rows - first_row))
        .run();
  });
}

size_t slot_bytes(const Attention& a, const BandLayout& layout) {
  if (a.round_blocks == 0) return 0;
  return head_count(a) * (a.round_blocks + 1) * slot_floats(layout) * sizeof(float);
}

}  // namespace

Size plan_attention(Attention& a, size_t max_threads) {
  a.threads = 1;
  a.round_blocks = 0;
  const size_t heads = head_count(a);
  if (heads == 0 || row_count(a) == 0) return 0;
  const bool one_strip = row_count(a) <= kStripRows;
  a.rounds = a.bf16.multiply != nullptr && !one_strip;
  // A few rows have room for the threads that a long cache would keep busy.
  constexpr size_t kLongCache = 64 * kBlockKeys;
  const size_t planned_keys =
      one_strip && a.size.keys >= kLongRun ? kLongCache : std::min(a.size.keys, kLongRun);
  const size_t room = threads_for(a, planned_keys, max_threads);
  a.threads = planned_keys <= a.size.keys ? room : threads_for(a, a.size.keys, room);
  if (one_strip && a.size.keys > kBlockKeys && room > 1 && heads < 6 * room) {
    constexpr size_t kTasksInARound = 16;  // For each thread.
    a.round_blocks = std::min(divide_up(kTasksInARound * room, heads), kLongCache / kBlockKeys);
  }
  const BandLayout layout(a);
  return Size(layout.bytes) * room + slot_bytes(a, layout);
}

void run_attention(const Attention& a, uint8_t* workspace, const Threads& threads) {
  if (a.appends && !bands_append(a)) append_all(a, threads);
  if (head_count(a) == 0 || row_count(a) == 0) return;
  const BandLayout layout(a);
  if (a.round_blocks != 0 && shares_badly(head_count(a), threads.count())) {
    const KeyRange blocks = blocks_in_use(a);
    if (blocks.begin + 1 < blocks.end) {
      return run_blocks(a, layout, blocks, at<float>(workspace, 0),
                        workspace + slot_bytes(a, layout), threads);
    }
  }
  run_bands(a, layout, workspace, threads);
}

}  // namespace quoin
