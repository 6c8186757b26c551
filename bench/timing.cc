#include "timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

namespace bench {
namespace {

constexpr int kMinRounds = 5;
constexpr double kMaxTurnSeconds = 0.02;
constexpr double kMinSampleSeconds = 100e-6;  // Long enough to hide the cost of the clock.
constexpr double kHopelessRatio = 20;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double take_turn(const Job& job, double seconds) {
  const double end = now() + seconds;
  job.run();  // Refills the caches and wakes the threads.
  double fastest = INFINITY;
  int runs = 1;
  while (std::isinf(fastest) || now() < end) {
    const double start = now();
    for (int i = 0; i < runs; ++i) job.run();
    const double elapsed = now() - start;
    if (elapsed < kMinSampleSeconds) {
      runs *= 2;
    } else {
      fastest = std::min(fastest, elapsed / runs);
    }
  }
  job.rest();
  return fastest;
}

}  // namespace

double parse_seconds(const std::string& text) {
  char* end = nullptr;
  const double seconds = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(seconds > 0 && seconds <= 3600)) {
    throw std::runtime_error("--seconds is '" + text + "', not a number above 0 and up to 3600");
  }
  return seconds;
}

std::vector<double> fastest_seconds(const std::vector<Job>& jobs, double seconds) {
  const int rounds = std::max(kMinRounds, static_cast<int>(seconds / kMaxTurnSeconds));
  std::vector<double> fastest(jobs.size(), INFINITY);
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < jobs.size(); ++i) {
      // A peer's reference code can take seconds a run, and one turn says enough about that.
      if (round > 0 && fastest[i] > std::max(seconds, kHopelessRatio * fastest[0])) continue;
      fastest[i] = std::min(fastest[i], take_turn(jobs[i], seconds / rounds));
    }
  }
  return fastest;
}

}  // namespace bench
