// quoin_bench: Quoin alone, with each figure a ratio to something timed alongside it.
#include "suite.h"

#include <getopt.h>

#include <cstdio>
#include <exception>
#include <iostream>
#include <stdexcept>

namespace bench {
namespace {

constexpr const char* kUsage = R"(usage: quoin_bench [OPTION]...
Time is that of the fastest run. CPU is the time spent measuring, and says nothing of Quoin.
  --layers FILE  the table of layers (default: bench/layers.tsv of the source tree)
  --threads N    threads (default 1)
  --isa LEVEL    cap Quoin at this level
  --seconds S    time spent on each side of each ratio (default 0.05)
  --weights KIND the layers' 8-bit weights: bell (of deviation 30, the default) or uniform
Google Benchmark's options work too, except --benchmark_min_time:
)";

void print_usage() {
  std::fputs(kUsage, stdout);
  benchmark::PrintDefaultHelp();
}

int run_suite(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, print_usage);
  const option known[] = {
      {"layers", required_argument, nullptr, 'l'},  {"threads", required_argument, nullptr, 't'},
      {"isa", required_argument, nullptr, 'i'},     {"seconds", required_argument, nullptr, 's'},
      {"weights", required_argument, nullptr, 'w'}, {}};
  std::string table = QUOIN_BENCH_LAYERS;
  std::string level;
  size_t threads = 1;
  double seconds = kDefaultSeconds;
  Weights weights = Weights::kBell;
  for (int code = 0; (code = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
    if (code == '?') throw std::runtime_error("see --help");
    if (code == 'l') table = optarg;
    if (code == 't') threads = parse_count("--threads", optarg, 1, kMaxThreads);
    if (code == 'i') level = optarg;
    if (code == 's') seconds = parse_seconds(optarg);
    if (code == 'w') weights = parse_weights(optarg);
  }
  if (optind < argc) {
    throw std::runtime_error(std::string("'") + argv[optind] + "' is not an option; see --help");
  }

  const Machine machine(level, threads);
  Suite suite(machine, seconds, weights);
  add_layer_benchmarks(suite, read_layers(table));
  add_case_benchmarks(suite);
  benchmark::AddCustomContext("quoin_level", machine.level());
  benchmark::AddCustomContext("quoin_threads", std::to_string(threads));
  const size_t count = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return count == 0 || suite.failed() ? 1 : 0;
}

}  // namespace

void Suite::add(const std::string& name, const std::function<void(benchmark::State&)>& body) {
  const auto guarded = [this, body](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
      failed_ = true;
    }
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns the benchmark.
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

std::vector<double> Suite::race(benchmark::State& state, const std::vector<Job>& jobs) const {
  std::vector<double> seconds;
  while (state.KeepRunning()) {
    seconds = fastest_seconds(jobs, seconds_);
    state.SetIterationTime(seconds[0]);
  }
  return seconds;
}

}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run_suite(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "quoin_bench: %s\n", error.what());
    return 2;
  }
}
