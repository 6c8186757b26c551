// The plans that a convolution keeps, and how a run picks among them.
#pragma once

#include "driver/conv/run.h"
#include "driver/conv/sideways.h"

namespace quoin {

struct ConvPlans {
  ConvLayer layer;  // As the caller gave it.
  Sideways sideways;
  // Folding multiplies inputs by zeros that stand for absent weights, which would carry an f32 NaN
  // or Inf into other pixels and groups. Such layers have a second, plain plan for those inputs.
  // Or else a layer in bf16 has a second plan in f32, if Winograd's algorithm may be faster still.
  Convolution list[2];
  size_t count;
  bool second_is_winograd;
};

// What reshape works out.
struct ConvJob {
  ConvSizes sizes;
  size_t max_threads;
  size_t usual_plan;
  ConvSchedule schedule;  // Of that plan and the first view. Others are rare, so run makes them.
  // The most that any schedule takes.
  size_t threads;
  size_t thread_bytes;
};

quoin_status make_plans(const ConvLayer& layer, const Level& level, ConvPlans& plans,
                        quoin_error* error);

// Once plan number `index` has its weights.
void finish_plan(const Level& level, size_t index, ConvPlans& plans);

// Fills in a job whose `sizes` and `max_threads` are set.
void schedule_job(const ConvPlans& plans, ConvJob& job);

void run_job(const ConvPlans& plans, const ConvJob& job, const ConvTensors& tensors,
             uint8_t* workspace, const Threads& threads);

}  // namespace quoin
