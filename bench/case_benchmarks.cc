// The benchmarks and cliffs of test/cases.
#include <cstring>
#include <stdexcept>

#include "cases/framework/instance.h"
#include "problem.h"
#include "suite.h"

namespace bench {
namespace {

using quoin_cases::Row;
using quoin_cases::Use;

// A case, ready to run.
class Subject {
 public:
  Subject(const quoin_cases::Case& given, const Machine& machine)
      : machine_(machine), instance_(given) {
    const quoin_cases::Api& api = instance_.api();
    if (!instance_.make_constants()) throw std::runtime_error("the constants are too large");
    create();
    instance_.set_max_threads(machine.threads());
    quoin_plan plan;
    check(api.reshape(op_.get(), instance_.sizes(), &plan, &error_));
    if (!instance_.make_tensors(plan)) throw std::runtime_error("the tensors are too large");
    instance_.make_workspace(plan.workspace_size);
    check(api.setup(op_.get(), instance_.buffers(), &error_));
  }

  Job run_job() {
    return {[this] { check(quoin_run(op_.get(), machine_.executor(), &error_)); },
            [this] { machine_.rest(); }};
  }
  Job create_job() {
    return {[this] { create(); }};
  }
  double work() const { return instance_.work(); }
  size_t tensor_bytes() const {
    size_t bytes = 0;
    for (const quoin_cases::Array& array : instance_.tensors()) bytes += array.block.size();
    return bytes;
  }
  const char* kernels() const { return quoin_operator_kernels(op_.get()); }

 private:
  void create() {
    op_.reset();
    quoin_operator* op = nullptr;
    check(instance_.api().create(machine_.context(), instance_.desc(), &op, &error_));
    op_.reset(op);
  }
  void check(quoin_status status) const {
    if (status != QUOIN_OK) throw std::runtime_error(error_.message);
  }

  const Machine& machine_;
  quoin_cases::Instance instance_;
  std::unique_ptr<quoin_operator, decltype(&quoin_delete)> op_{nullptr, quoin_delete};
  quoin_error error_{};
};

std::string name_of(const std::string& group, const Row& row) {
  return group + "/" + row.operator_name + "/" + row.name;
}

void add_beside_memcpy(Suite& suite, const Row& row) {
  suite.add(name_of(row.bench_group, row), [&](benchmark::State& state) {
    Subject subject(row.subject, suite.machine());
    const size_t moved = subject.tensor_bytes();
    const Tensor<uint8_t> source = random_bytes(moved / 2, 2);
    Tensor<uint8_t> target(source.size());
    const Job copy = {[&] { std::memcpy(target.data(), source.data(), source.size()); }};
    const std::vector<double> seconds = suite.race(state, {subject.run_job(), copy});
    state.counters["moved_GB_per_s"] = static_cast<double>(moved) / seconds[0] / 1e9;
    state.counters["pct_of_memcpy"] = 100 * seconds[1] / seconds[0];
    state.counters["work_G_per_s"] = subject.work() / seconds[0] / 1e9;
    state.SetLabel(subject.kernels());
  });
}

void add_cliff(Suite& suite, const Row& row) {
  const bool of_create = row.use == Use::kCreateCliff;
  const auto job = of_create ? &Subject::create_job : &Subject::run_job;
  suite.add(name_of(of_create ? "cliff/create" : "cliff", row), [&, job](benchmark::State& state) {
    Subject subject(row.subject, suite.machine());
    Subject neighbour(row.neighbour, suite.machine());
    const std::vector<double> seconds = suite.race(state, {(subject.*job)(), (neighbour.*job)()});
    state.counters["time_ratio"] = (seconds[0] / subject.work()) / (seconds[1] / neighbour.work());
  });
}

}  // namespace

void add_case_benchmarks(Suite& suite) {
  for (const Row* row : quoin_cases::rows(Use::kBench)) add_beside_memcpy(suite, *row);
  for (const Use use : {Use::kCliff, Use::kCreateCliff}) {
    for (const Row* row : quoin_cases::rows(use)) add_cliff(suite, *row);
  }
}

}  // namespace bench
