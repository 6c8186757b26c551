// What the parts of quoin_bench share.
#ifndef QUOIN_BENCH_SUITE_H
#define QUOIN_BENCH_SUITE_H

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "layers.h"
#include "machine.h"
#include "problem.h"
#include "timing.h"

namespace bench {

class Suite {
 public:
  Suite(const Machine& machine, double seconds, Weights weights)
      : machine_(machine), seconds_(seconds), weights_(weights) {}

  const Machine& machine() const { return machine_; }
  Weights weights() const { return weights_; }
  bool failed() const { return failed_; }

  // `body` runs once, and calls `race` once. What it throws is reported as the benchmark's error.
  void add(const std::string& name, const std::function<void(benchmark::State&)>& body);

  // Times the jobs in turns, and reports the first one's time as the benchmark's.
  std::vector<double> race(benchmark::State& state, const std::vector<Job>& jobs) const;

 private:
  const Machine& machine_;
  double seconds_;
  Weights weights_;
  bool failed_ = false;
};

void add_layer_benchmarks(Suite& suite, const std::vector<Layer>& layers);
void add_case_benchmarks(Suite& suite);

}  // namespace bench

#endif
