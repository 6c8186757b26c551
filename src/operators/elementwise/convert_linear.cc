// The forms of convert that ONNX defines.
#include <atomic>
#include <cfloat>

#include "driver/elementwise/spans.h"
#include "operators/elementwise/convert.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

// Row r takes given[r % period]. So the rows are a tensor of whole periods, and then part of one.
void apply(const Convert& op, const quoin_quantization* given, size_t period,
           const Threads& threads) {
  const Step& step = op.given_step;
  for (size_t row = 0; row < op.rows && op.channels != 0;) {
    period = std::min(period, op.rows - row);
    const size_t periods = (op.rows - row) / period;
    const Strides parameters = {{0, sizeof *given, 0}};
    const Strides strides[] = {{{period * op.output_stride, op.output_stride, step.sizes[0]}},
                               {{period * op.input_stride, op.input_stride, step.sizes[1]}},
                               parameters,
                               parameters};
    const uint8_t* operands[] = {at<uint8_t>(op.buffers.output, row * op.output_stride),
                                 at<uint8_t>(op.buffers.input, row * op.input_stride),
                                 at<uint8_t>(&given->scale, 0), at<uint8_t>(&given->zero_point, 0)};
    run_walk(step, plan_walk(step, {3, {periods, period, op.channels}}, strides), operands,
             threads);
    row += periods * period;
  }
}

void raise_to(std::atomic<int32_t>& most, int32_t value) {
  int32_t seen = most.load(std::memory_order_relaxed);
  while (seen < value && !most.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

// ONNX's DynamicQuantizeLinear. With a NaN scale, every code is 0.
quoin_quantization whole_tensor_parameters(float high, float depth) {
  if (!__builtin_isfinite(high) || !__builtin_isfinite(depth)) return {0, NAN};
  const float range = high + depth;
  if (range == 0) return {0, 1.0F};
  const float scale =
      range <= FLT_MAX ? std::max(range / 255, FLT_MIN) : (high / 2 + depth / 2) / 127.5F;
  return {std::min(round_code(depth / scale), 255), scale};
}

}  // namespace

void convert_as_given(const Convert& op, const Threads& threads) {
  if (op.desc.flags == 0) return apply(op, &op.desc.quantization, 1, threads);
  apply(op, op.buffers.given, op.buffers.given_count, threads);
}

void convert_whole_tensor(const Convert& op, const Threads& threads) {
  std::atomic<int32_t> positive{0};
  std::atomic<int32_t> negative{0};
  // Dense rows are searched as one.
  const bool dense = op.input_stride == op.channels * sizeof(float);
  const size_t width = dense ? op.rows * op.channels : op.channels;
  for_each_span(threads, op.rows * op.channels, kAlignment, [&](size_t begin, size_t end) {
    for (size_t row = begin / width, column = begin % width; begin < end; ++row, column = 0) {
      const size_t count = std::min(width - column, end - begin);
      const Extremes extremes =
          op.steps.extremes(at<float>(op.buffers.input, row * op.input_stride) + column, count);
      raise_to(positive, extremes.positive);
      raise_to(negative, extremes.negative);
      begin += count;
    }
  });
  const quoin_quantization parameters = whole_tensor_parameters(
      __builtin_bit_cast(float, positive.load()), __builtin_bit_cast(float, negative.load()));
  apply(op, &parameters, 1, threads);
  *op.buffers.computed = parameters;
}

}  // namespace quoin
