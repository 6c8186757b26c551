// Compiles a test's graph and runs it on guarded buffers.
#ifndef QUOIN_TEST_GRAPH_RUNS_H_
#define QUOIN_TEST_GRAPH_RUNS_H_

#include "graph/net.h"

namespace quoin_test {

using Arrays = std::vector<Array>;

// From all the net's inputs to `outputs`.
quoin_program_desc program_desc(const Net& net, const Ids& outputs);

class Program {
 public:
  Program(const quoin_program_desc& desc, const Net& net);
  Program(const Net& net, const Ids& outputs, const char* skipped_passes = nullptr);

  quoin_program* get() const { return program_.get(); }
  std::vector<quoin_type> input_types;
  std::vector<quoin_type> output_types;

 private:
  std::unique_ptr<quoin_program, void (*)(quoin_program*)> program_{nullptr, quoin_program_delete};
};

class Session {
 public:
  explicit Session(const Program& program, size_t threads = 1, size_t flags = 0);

  quoin_session* get() const { return session_.get(); }

  // Reshapes, and points `buffers` at fresh memory.
  quoin_status reshape(const Arrays& inputs);
  quoin_status run() { return quoin_session_run(get(), &buffers, error()); }
  Arrays outputs() const;
  // All three. It fails the test, and gives nothing, if a call fails.
  Arrays operator()(const Arrays& inputs);

  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;

 private:
  const Program& program_;
  std::unique_ptr<quoin_session, void (*)(quoin_session*)> session_{nullptr, quoin_session_delete};
  quoin_executor executor_ = QUOIN_EXECUTOR_INIT;
  std::deque<Buffer> memory_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<Sizes> output_sizes_;
};

// `tolerance` is a share of the largest element, or of 1. NaN must meet NaN.
testing::AssertionResult agree(const Arrays& actual, const Arrays& expected, double tolerance = 0);

}  // namespace quoin_test

#endif  // QUOIN_TEST_GRAPH_RUNS_H_
