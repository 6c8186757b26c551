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
  Convolution list[2];
  size_t count;
};

// What reshape works out.
struct ConvJob {
  ConvSizes sizes;
  size_t max_threads;
  ConvSchedule schedule;  // Of the first plan and view. The others are rare, so run makes them.
  // The most that any schedule takes.
  size_t threads;
  size_t thread_bytes;
};

quoin_status make_plans(const ConvLayer& layer, const Level& level, ConvPlans& plans,
                        quoin_error* error);

// Fills in a job whose `sizes` and `max_threads` are set.
void schedule_job(const ConvPlans& plans, ConvJob& job);

void run_job(const ConvPlans& plans, const ConvJob& job, const ConvTensors& tensors,
             uint8_t* workspace, const Threads& threads);

}  // namespace quoin
