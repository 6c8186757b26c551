// Running an operator as a host would: on a pool, with a workspace that others have used.
#ifndef QUOIN_TEST_SUPPORT_RUNNER_H_
#define QUOIN_TEST_SUPPORT_RUNNER_H_

#include <gtest/gtest.h>
#include <quoin/quoin.h>

#include <cstddef>
#include <string>

#include "support/buffer.h"
#include "support/random.h"

namespace quoin_test {

constexpr size_t kThreadCounts[] = {1, 2, 7};

// Owns an operator. `out()` is the handle for create and clone to fill.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  ~Operator() { reset(); }

  operator quoin_operator*() const { return op_; }  // NOLINT(google-explicit-constructor)
  quoin_operator** out() {
    reset();
    return &op_;
  }
  void reset() {
    quoin_delete(op_);
    op_ = nullptr;
  }

 private:
  quoin_operator* op_ = nullptr;
};

// Exactly the planned bytes, full of 0xFF, at a random alignment.
class Workspace {
 public:
  Workspace(const quoin_plan& plan, Random& random);

  void* data() const { return size_ == 0 ? nullptr : buffer_.data() + offset_; }
  size_t size() const { return size_; }
  // Fills the two workspace fields of any quoin_*_buffers.
  template <typename Buffers>
  void lend_to(Buffers& buffers) const {
    buffers.workspace = data();
    buffers.workspace_size = size_;
  }

 private:
  size_t size_;
  size_t offset_;
  Buffer buffer_;
};

// An executor over a shared pthreadpool of that many threads.
quoin_executor pool_executor(size_t threads);
// quoin_run on that many threads, with no executor for one. On one thread it also fails the test if
// the upper halves of the vector registers are left in use.
quoin_status run(quoin_operator* op, size_t threads, quoin_error* error);
// How many calls of these two's executors have had more than one task so far.
size_t parallel_calls();

// The calling thread's error struct, for ok() and refused() to read.
quoin_error* error();
// Whether a call given error() succeeded. If not, reports its message.
testing::AssertionResult ok(quoin_status status);
// Whether it failed with `expected` and a message that holds `words`.
testing::AssertionResult refused(quoin_status status, quoin_status expected,
                                 const std::string& words);

}  // namespace quoin_test

#define ASSERT_OK(call) ASSERT_TRUE(::quoin_test::ok(call))
#define EXPECT_OK(call) EXPECT_TRUE(::quoin_test::ok(call))
#define EXPECT_REFUSED(call, status, words) EXPECT_TRUE(::quoin_test::refused(call, status, words))
#define EXPECT_INVALID(call, words) EXPECT_REFUSED(call, QUOIN_INVALID_ARGUMENT, words)
#define EXPECT_UNSUPPORTED(call, words) EXPECT_REFUSED(call, QUOIN_UNSUPPORTED, words)

#endif  // QUOIN_TEST_SUPPORT_RUNNER_H_
