// Times jobs in turns, so that a change in the machine's speed touches them all alike.
#ifndef QUOIN_BENCH_TIMING_H
#define QUOIN_BENCH_TIMING_H

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct Job {
  std::function<void()> run;
  std::function<void()> rest = [] {};  // Called after each turn, to stop spinning threads.
};

constexpr double kDefaultSeconds = 0.05;

// The value of a --seconds option. Throws unless it is a sensible number.
double parse_seconds(const std::string& text);

// Each job's fastest time for one run with warm caches, after about `seconds` spent on each.
std::vector<double> fastest_seconds(const std::vector<Job>& jobs, double seconds);

}  // namespace bench

#endif
