#include "operators/elementwise/channelwise.h"

#include "operators/elementwise/scaling.h"

namespace quoin {

quoin_status allocate_tables(Channelwise& op, size_t entries, uint8_t*& tables,
                             quoin_error* error) {
  op.entries = entries;
  QUOIN_TRY(
      allocate_shared(op, Size(entries) * sizeof(int32_t) * (op.step.operands - 2), tables, error));
  op.operands[2] = tables;
  op.operands[3] = tables + entries * sizeof(int32_t);
  return QUOIN_OK;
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

}  // namespace quoin
