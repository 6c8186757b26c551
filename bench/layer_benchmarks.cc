// Convolution, matmul and convert: their share of peak, and what each departure from it costs.
#include <algorithm>

#include "peak.h"
#include "quoin_contender.h"
#include "suite.h"

namespace bench {
namespace {

constexpr uint32_t kUncachedBytes = 256 << 20;
constexpr uint32_t kMinRowsToScale = 32;  // With fewer, a matmul's time is that of its weights.

struct Row {
  Layer layer;
  Path path;

  std::string name() const {
    return std::string(name_of(layer.op)) + "/" + layer.name + "/" + name_of(path);
  }
};

// An operator with its data, ready to run.
struct Subject {
  Subject(const Row& row, const Machine& machine, Weights weights, ConvOptions options = {})
      : problem(row.layer, row.path, weights), quoin(problem, machine, options) {
    quoin.create();
    quoin.prepare();
  }
  Job job() {
    return {[this] { quoin.run(); }, [this] { quoin.rest(); }};
  }

  Problem problem;
  QuoinContender quoin;
};

void add_share_of_peak(Suite& suite, const Row& row) {
  suite.add(row.name(), [&suite, row](benchmark::State& state) {
    Subject subject(row, suite.machine(), suite.weights());
    const double work = row.layer.multiply_adds();
    const auto peak = multiply_add_peak(suite.machine(), subject.problem.path == Path::kF32);
    if (peak && work > 0) {
      const std::vector<double> seconds = suite.race(state, {subject.job(), peak->job});
      state.counters["pct_of_peak"] = 100 * work / seconds[0] / (peak->multiply_adds / seconds[1]);
    } else {
      suite.race(state, {subject.job()});
    }
    state.counters["workspace_bytes"] = static_cast<double>(subject.quoin.workspace_size());
    state.SetLabel(subject.quoin.kernels());
  });
}

void report_cost(const Suite& suite, benchmark::State& state, Subject& changed, Subject& plain) {
  const std::vector<double> seconds = suite.race(state, {changed.job(), plain.job()});
  state.counters["time_ratio"] = seconds[0] / seconds[1];
  state.counters["workspace_bytes"] = static_cast<double>(changed.quoin.workspace_size());
}

// The time with `option` over the time without it.
void add_option_cost(Suite& suite, const Row& row, const std::string& name,
                     bool ConvOptions::*option) {
  suite.add(name + "/" + row.name(), [&suite, row, option](benchmark::State& state) {
    ConvOptions options;
    options.*option = true;
    Subject with(row, suite.machine(), suite.weights(), options);
    options.*option = false;
    Subject without(row, suite.machine(), suite.weights(), options);
    report_cost(suite, state, with, without);
  });
}

void add_ten_times(Suite& suite, const Row& row) {
  suite.add("ten_times/" + row.name(), [&suite, row](benchmark::State& state) {
    Row longer = row;
    (row.layer.y.size > 1 ? longer.layer.y : longer.layer.x).size *= 10;
    Subject large(longer, suite.machine(), suite.weights());
    Subject small(row, suite.machine(), suite.weights());
    report_cost(suite, state, large, small);
  });
}

void add_reshape(Suite& suite, const Row& row) {
  suite.add("reshape/" + row.name(), [&suite, row](benchmark::State& state) {
    Subject subject(row, suite.machine(), suite.weights());
    suite.race(state, {Job{[&] { subject.quoin.reshape(); }}});
  });
}

void add_executor_cost(Suite& suite, const Row& row) {
  suite.add("executor/" + row.name(), [&suite, row](benchmark::State& state) {
    const Machine pool(suite.machine().level(), std::max<size_t>(suite.machine().threads(), 2));
    const Machine alone(suite.machine().level(), 1);
    Subject with(row, pool, suite.weights());
    Subject without(row, alone, suite.weights());
    report_cost(suite, state, with, without);
  });
}

// One row against weights that no cache holds, beside a plain read of as many bytes.
void add_uncached_decode(Suite& suite, Path path, uint32_t weight_bits) {
  constexpr uint32_t kDepth = 4096;
  const uint32_t columns = kUncachedBytes / (kDepth * weight_bits / 8);
  const Row row{{Op::kMatmul, "uncached", {}, {}, kDepth, columns}, path};
  suite.add("decode/" + row.name(), [&suite, row](benchmark::State& state) {
    Subject subject(row, suite.machine(), suite.weights());
    const size_t bytes =
        kUncachedBytes + sizeof(uint16_t) * subject.problem.block_scales_f16.size();
    const std::vector<double> seconds =
        suite.race(state, {subject.job(), read_job(suite.machine(), bytes)});
    state.counters["weights_GB_per_s"] = static_cast<double>(bytes) / seconds[0] / 1e9;
    state.counters["read_GB_per_s"] = static_cast<double>(bytes) / seconds[1] / 1e9;
    state.counters["pct_of_read"] = 100 * seconds[1] / seconds[0];
  });
}

std::vector<Row> rows_of(const std::vector<Layer>& layers) {
  std::vector<Row> rows;
  for (const Layer& layer : layers) {
    for (Path path : paths_of(layer)) rows.push_back({layer, path});
  }
  return rows;
}

}  // namespace

void add_layer_benchmarks(Suite& suite, const std::vector<Layer>& layers) {
  const std::vector<Row> rows = rows_of(layers);
  for (const Row& row : rows) add_share_of_peak(suite, row);
  const Axis doubling = {56, 4, 2, 1};
  const Layer depthwise = {Op::kConvTranspose, "depthwise_x2", doubling, doubling, 96, 96, 96};
  for (Path path : {Path::kInt8, Path::kF32}) add_share_of_peak(suite, {depthwise, path});

  for (const Row& row : rows) {
    if (row.layer.is_convolution()) add_option_cost(suite, row, "nchw", &ConvOptions::nchw);
  }
  for (const Row& row : rows) {
    if (row.path != Path::kInt8) continue;
    add_option_cost(suite, row, "weight_zero_points", &ConvOptions::weight_zero_points);
    add_option_cost(suite, row, "s8_over_u8", &ConvOptions::is_signed);
  }
  for (const Row& row : rows) {
    if (row.layer.is_convolution() || row.layer.y.size >= kMinRowsToScale)
      add_ten_times(suite, row);
  }
  for (const Row& row : rows) add_reshape(suite, row);

  const Axis same = {8, 3, 1, 1};
  const Axis upscale = {8, 2, 2};
  for (const Row& row : rows_of({{Op::kConvTranspose, "tiny", upscale, upscale, 8, 8},
                                 {Op::kConv, "tiny", same, same, 8, 8},
                                 {Op::kMatmul, "tiny", {32}, {}, 64, 64},
                                 {Op::kConvert, "tiny", {8}, {}, 256}})) {
    add_executor_cost(suite, row);
  }

  add_uncached_decode(suite, Path::kF32, 32);
  add_uncached_decode(suite, Path::kDynInt8, 8);
  add_uncached_decode(suite, Path::kDynInt4, 4);
}

}  // namespace bench
