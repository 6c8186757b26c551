#include "operators/elementwise/channelwise.h"

#include <cstdint>

#include "operators/elementwise/scaling.h"
#include "operators/elementwise/spans.h"

namespace quoin {

void run_channelwise(const quoin_operator& op, const Threads& threads) {
  const auto& channelwise = static_cast<const Channelwise&>(op);
  for_each_span(threads, channelwise.args.end, kAlignment, [&](size_t begin, size_t end) {
    ChannelArgs args = channelwise.args;
    args.begin = begin;
    args.end = end;
    channelwise.kernel(args, channelwise.parameters);
  });
}

quoin_status allocate_tables(Channelwise& op, size_t entries, size_t count, uint8_t*& tables,
                             quoin_error* error) {
  op.entries = entries;
  return allocate_shared(op, Size(table_length(op)) * 4 * count, tables, error);
}

quoin_status check_factors(const float* factors, size_t count, const char* name, float input_scale,
                           float output_scale, bool in_f32, quoin_error* error) {
  constexpr size_t kMostChannels = size_t{1} << 27;
  QUOIN_SUPPORT(count <= kMostChannels, error, "%s: a count of %zu is past the limit of 2^27", name,
                count);
  QUOIN_TRY(check_finite(factors, count, name, error));
  for (size_t channel = 0; in_f32 && factors != nullptr && channel < count; ++channel) {
    QUOIN_SUPPORT(__builtin_isfinite(f32_multiplier(input_scale, factors[channel], output_scale)),
                  error, "%s: the multiplier of channel %zu overflows f32", name, channel);
  }
  return QUOIN_OK;
}

quoin_status plan_channelwise(Channelwise& op, const quoin_shape& shape, size_t max_threads,
                              quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(check_max_threads(max_threads, error));
  const size_t channels = shape.dims[1];
  QUOIN_REQUIRE(op.entries == 1 || op.entries == channels, error,
                "channels is %zu, but create was given parameters for %zu", channels, op.entries);
  const Size count = element_count(shape);
  QUOIN_SUPPORT((count * op.input_element_size).fits(), error,
                "outer, channels and inner overflow the address space");
  // With one entry, the whole tensor is one channel.
  const size_t inner = op.entries == 1 ? count.value() : shape.dims[2];
  op.args = {nullptr, nullptr, op.entries, inner, 0, count.value()};
  const size_t threads = useful_threads(max_threads, static_cast<double>(count.value()) / 3);
  return finish_reshape(op, shape, threads, 0, plan, error);
}

}  // namespace quoin
