// quoin_compare: times a table of layers on Quoin and on its peers, side by side.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>

#include "peak.h"
#include "quoin_contender.h"
#include "timing.h"

namespace bench {
namespace {

constexpr const char* kUsage = R"(usage: quoin_compare LAYERS.tsv [OPTION]...
Prints TSV: times in microseconds, and the speed-up over the faster peer.
  --threads N    threads for every library (default 1)
  --isa LEVEL    cap Quoin at this level, and the peers as near to it as they allow
  --filter TEXT  only the rows whose "op layer path" holds TEXT; may be repeated
  --seconds S    time spent on each contender in each row (default 0.05)
  --weights KIND the layers' 8-bit weights: bell (of deviation 30, the default) or uniform
  --against FILE also time this libquoin.so, such as an older release, and add two columns: its
                 time, and the speed-up over it
  --create       time the creation of the operators, not their runs
  --verbose      list every contender's kernels and time on standard error
)";

struct Library {
  const char* name;
  const Peer* peer;  // Null for the builds of Quoin, and for a peer that is absent.
};

constexpr size_t kOtherBuild = 3;
constexpr std::array<Library, 4> kLibraries = {{
    {"Quoin", nullptr},
#ifdef QUOIN_BENCH_XNNPACK
    {"XNNPACK", &kXnnpack},
#else
    {"XNNPACK", nullptr},
#endif
#ifdef QUOIN_BENCH_ONEDNN
    {"oneDNN", &kOnednn},
#else
    {"oneDNN", nullptr},
#endif
    {"Other", nullptr},
}};

struct Options {
  std::string table;
  size_t threads = 1;
  std::string level;
  std::vector<std::string> filters;
  double seconds = kDefaultSeconds;
  Weights weights = Weights::kBell;
  std::optional<Build> other_build;
  bool create = false;
  bool verbose = false;
};

[[noreturn]] void exit_with_usage(int status) {
  std::fputs(kUsage, status == 0 ? stdout : stderr);
  std::exit(status);
}

Options parse_options(int argc, char** argv) {
  const option known[] = {
      {"threads", required_argument, nullptr, 't'}, {"isa", required_argument, nullptr, 'i'},
      {"filter", required_argument, nullptr, 'f'},  {"seconds", required_argument, nullptr, 's'},
      {"create", no_argument, nullptr, 'c'},        {"verbose", no_argument, nullptr, 'v'},
      {"weights", required_argument, nullptr, 'w'}, {"against", required_argument, nullptr, 'a'},
      {"help", no_argument, nullptr, 'h'},          {}};
  Options options;
  for (int code = 0; (code = getopt_long(argc, argv, "h", known, nullptr)) != -1;) {
    if (code == '?' || code == 'h') exit_with_usage(code == 'h' ? 0 : 2);
    if (code == 't') options.threads = parse_count("--threads", optarg, 1, kMaxThreads);
    if (code == 'i') options.level = optarg;
    if (code == 'f') options.filters.emplace_back(optarg);
    if (code == 's') options.seconds = parse_seconds(optarg);
    if (code == 'w') options.weights = parse_weights(optarg);
    if (code == 'a') options.other_build = load_build(optarg);
    if (code == 'c') options.create = true;
    if (code == 'v') options.verbose = true;
  }
  if (optind != argc - 1) exit_with_usage(2);
  options.table = argv[optind];
  return options;
}

// `digits` significant digits with no exponent, or "-" if there is no figure.
std::string significant(double value, int digits = 4) {
  if (!std::isfinite(value) || value <= 0) return "-";
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*e", digits - 1, value);
  const double rounded = std::strtod(text.data(), nullptr);
  const int decimals = digits - 1 - static_cast<int>(std::floor(std::log10(rounded)));
  std::snprintf(text.data(), text.size(), "%.*f", std::max(decimals, 0), rounded);
  return text.data();
}

std::string title_of(const Layer& layer, Path path) {
  return std::string(name_of(layer.op)) + " " + layer.name + " " + name_of(path);
}

Path path_of(const Problem& problem) {
  return problem.f32_winograd ? Path::kF32Winograd : problem.path;
}

std::vector<float> first_result(Contender& contender) {
  contender.create();
  contender.prepare();
  contender.run();
  contender.rest();
  return contender.result();
}

// Empty if the two differ by no more than rounding can explain.
std::string disagreement(Path path, const std::vector<float>& ours,
                         const std::vector<float>& theirs) {
  float largest = 0;
  for (float value : theirs) largest = std::max(largest, std::abs(value));
  float tolerance = largest / 100;  // A tie in quantizing a row may move a code by one.
  if (path == Path::kF32) tolerance = largest / 10000;
  if (path == Path::kInt8) tolerance = 1;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!(std::abs(ours[i] - theirs[i]) <= tolerance)) {
      return "output " + std::to_string(i) + " is " + std::to_string(theirs[i]) +
             ", and Quoin's is " + std::to_string(ours[i]);
    }
  }
  return "";
}

struct Entrant {
  size_t library;
  std::unique_ptr<Contender> contender;
};

// Quoin, then each peer's contenders that give Quoin's result. Without VNNI, oneDNN's 8-bit
// kernels saturate, so one that differs is only left out; if all differ, Quoin is the suspect.
std::vector<Entrant> admit(const Problem& problem, const Machine& machine, const Options& options) {
  const std::string title = title_of(problem.layer, path_of(problem));
  std::vector<Entrant> entrants;
  entrants.push_back({0, std::make_unique<QuoinContender>(problem, machine)});
  const std::vector<float> ours = first_result(*entrants[0].contender);
  bool disputed = false;
  for (size_t library = 0; library < kLibraries.size(); ++library) {
    const auto& [name, peer] = kLibraries[library];
    if (peer == nullptr) continue;
    for (auto& contender : peer->contenders(problem, machine)) {
      try {
        const std::string fault = disagreement(problem.path, ours, first_result(*contender));
        if (fault.empty()) {
          entrants.push_back({library, std::move(contender)});
        } else {
          disputed = true;
          std::fprintf(stderr, "%s: %s (%s) is left out: its %s\n", title.c_str(), name,
                       contender->kernels().c_str(), fault.c_str());
        }
      } catch (const Refusal& refusal) {
        if (options.verbose)
          std::fprintf(stderr, "  %-8s refuses one way: %s\n", name, refusal.what());
      }
    }
  }
  if (disputed && entrants.size() == 1) throw std::runtime_error("no peer agrees with Quoin");
  if (options.other_build) {
    auto other =
        std::make_unique<QuoinContender>(problem, machine, ConvOptions(), *options.other_build);
    const std::vector<float> theirs = first_result(*other);
    if (problem.path == Path::kInt8 && theirs != ours) {
      throw std::runtime_error("the other build gives other codes");
    }
    const std::string fault = disagreement(problem.path, ours, theirs);
    if (!fault.empty()) throw std::runtime_error("the other build's " + fault);
    entrants.push_back({kOtherBuild, std::move(other)});
  }
  return entrants;
}

// Each is infinite if there is nothing to compare with.
struct Speedups {
  double over_peers;
  double over_other_build;
};

// Prints the row.
Speedups compare(const Problem& problem, const Machine& machine, const Options& options) {
  const std::vector<Entrant> entrants = admit(problem, machine, options);
  std::vector<Job> jobs;
  for (const Entrant& entrant : entrants) {
    Contender* contender = entrant.contender.get();
    const auto step = options.create ? &Contender::create : &Contender::run;
    jobs.push_back({[=] { (contender->*step)(); }, [=] { contender->rest(); }});
  }
  const double work = options.create ? 0 : problem.layer.multiply_adds();
  const auto peak = multiply_add_peak(machine, problem.path == Path::kF32);
  if (peak && work > 0) jobs.push_back(peak->job);
  const std::vector<double> seconds = fastest_seconds(jobs, options.seconds);

  std::array<double, kLibraries.size()> best = {INFINITY, INFINITY, INFINITY, INFINITY};
  for (size_t i = 0; i < entrants.size(); ++i) {
    const size_t library = entrants[i].library;
    best[library] = std::min(best[library], seconds[i]);
    if (options.verbose) {
      std::fprintf(stderr, "  %-8s %9s us  %s\n", kLibraries[library].name,
                   significant(seconds[i] * 1e6).c_str(), entrants[i].contender->kernels().c_str());
    }
  }
  const double speedup = std::min(best[1], best[2]) / best[0];
  const double share = peak ? work / best[0] / (peak->multiply_adds / seconds.back()) : 0;
  std::printf("%s\t%s\t%s", name_of(problem.layer.op), problem.layer.name.c_str(),
              name_of(path_of(problem)));
  for (size_t i = 0; i < kOtherBuild; ++i) std::printf("\t%s", significant(best[i] * 1e6).c_str());
  std::printf("\t%s\t%s", significant(speedup).c_str(), significant(100 * share, 3).c_str());
  const double over_other = best[kOtherBuild] / best[0];
  if (options.other_build) {
    std::printf("\t%s\t%s", significant(best[kOtherBuild] * 1e6).c_str(),
                significant(over_other).c_str());
  }
  std::puts("");
  std::fflush(stdout);
  return {speedup, over_other};
}

void start_libraries(const Machine& machine, bool capped) {
  std::fprintf(stderr, "Quoin: level %s, threads %zu\n", machine.level(), machine.threads());
  for (const auto& [name, peer] : {kLibraries[1], kLibraries[2]}) {
    const std::string state = peer != nullptr ? peer->start(machine, capped) : "not in this build";
    std::fprintf(stderr, "%s: %s\n", name, state.c_str());
  }
  for (bool is_f32 : {true, false}) {
    if (const auto peak = multiply_add_peak(machine, is_f32)) {
      const double seconds = fastest_seconds({peak->job}, kDefaultSeconds)[0];
      std::fprintf(stderr, "%s peak: %.1f G multiply-adds/s (%s)\n", is_f32 ? "f32" : "int8",
                   peak->multiply_adds / seconds / 1e9, peak->instructions);
    }
  }
}

using Families = std::map<std::string, std::vector<double>>;

void print_families(const char* title, const Families& families) {
  if (!families.empty()) std::fprintf(stderr, "%s\n", title);
  for (const auto& [family, speedups] : families) {
    double log_sum = 0;
    for (double speedup : speedups) log_sum += std::log(speedup);
    std::fprintf(stderr, "%-20s geometric mean %.3f, lowest %.3f, layers %zu\n", family.c_str(),
                 std::exp(log_sum / static_cast<double>(speedups.size())),
                 *std::min_element(speedups.begin(), speedups.end()), speedups.size());
  }
}

std::vector<std::pair<Layer, Path>> select_rows(const Options& options) {
  std::vector<std::pair<Layer, Path>> rows;
  for (const Layer& layer : read_layers(options.table)) {
    for (Path path : paths_of(layer)) {
      const auto matches = [title = title_of(layer, path)](const std::string& filter) {
        return title.find(filter) != std::string::npos;
      };
      const auto& filters = options.filters;
      if (filters.empty() || std::any_of(filters.begin(), filters.end(), matches)) {
        rows.emplace_back(layer, path);
      }
    }
  }
  if (rows.empty()) throw std::runtime_error("--filter matches no row of " + options.table);
  return rows;
}

int compare_all(const Options& options) {
  const auto rows = select_rows(options);
  const Machine machine(options.level, options.threads);
  start_libraries(machine, !options.level.empty());
  if (const auto& other = options.other_build) {
    const char* level = other->quoin_best_level(machine.context());
    if (level == nullptr) throw std::runtime_error("the other build lacks this level");
    std::fprintf(stderr, "Other build: version %u, level %s\n", other->quoin_version(), level);
  }
  std::printf("op\tlayer\tpath\tquoin_us\txnnpack_us\tonednn_us\tspeedup\tpct_of_peak%s\n",
              options.other_build ? "\tother_us\tover_other" : "");
  Families over_peers;
  Families over_other_build;
  int status = 0;
  for (const auto& [layer, path] : rows) {
    try {
      const auto [peers, other] = compare(Problem(layer, path, options.weights), machine, options);
      const std::string family = std::string(name_of(layer.op)) + " " + name_of(path);
      if (std::isfinite(peers)) over_peers[family].push_back(peers);
      if (std::isfinite(other)) over_other_build[family].push_back(other);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: not timed: %s\n", title_of(layer, path).c_str(), error.what());
      status = 1;
    }
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write the table to standard output");
  }
  print_families("Over the faster peer:", over_peers);
  print_families("Over the other build:", over_other_build);
  return status;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::compare_all(bench::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "quoin_compare: %s\n", error.what());
    return 2;
  }
}
