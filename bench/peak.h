// What the machine can do at best, as jobs to time beside an operator.
#ifndef QUOIN_BENCH_PEAK_H
#define QUOIN_BENCH_PEAK_H

#include <cstddef>
#include <optional>

#include "machine.h"
#include "timing.h"

namespace bench {

struct Peak {
  Job job;
  double multiply_adds;  // In one run, over all threads.
  const char* instructions;
};

// A loop of the level's own multiply-add on registers alone. Empty for a level that has none here.
std::optional<Peak> multiply_add_peak(const Machine& machine, bool is_f32);

// Reads a buffer of `bytes` once, split among the threads.
Job read_job(const Machine& machine, size_t bytes);

}  // namespace bench

#endif
