// The graph library's use of the C++ heap. This is a program of its own because it replaces that.
#include <cstdlib>
#include <new>
#include <utility>

#include "graph/drawing.h"

namespace {
thread_local size_t allocations = 0;
thread_local size_t failing_allocation = SIZE_MAX;
}  // namespace

void* operator new(size_t size) {
  void* block = allocations++ == failing_allocation ? nullptr : std::malloc(size | 1);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size | 1);
}
// If these were inlined, GCC would take them for a mismatch of new and free.
__attribute__((noinline)) void operator delete(void* block) noexcept { std::free(block); }
__attribute__((noinline)) void operator delete(void* block, size_t /*size*/) noexcept {
  std::free(block);
}

namespace quoin_test {
namespace {

// Fails one allocation after another, with growing gaps, until the call succeeds.
template <typename Call>
void fail_allocations(const Call& call) {
  for (size_t skipped = 0; !failed(); skipped += 1 + skipped / (small_run() ? 8 : 200)) {
    failing_allocation = allocations + skipped;
    const quoin_status status = call();
    const bool has_failed = allocations > std::exchange(failing_allocation, SIZE_MAX);
    ASSERT_EQ(status, has_failed ? QUOIN_OUT_OF_MEMORY : QUOIN_OK) << "allocation " << skipped;
    if (!has_failed) return;
  }
}

std::vector<quoin_tensor> shapes_of(const Arrays& arrays) {
  std::vector<quoin_tensor> shapes;
  for (const Array& array : arrays)
    shapes.push_back({array.sizes.size(), array.sizes.data(), nullptr});
  return shapes;
}

TEST(graph_heap, a_failed_allocation_loses_nothing) {
  for (int i = 0; i < draws(10) && !failed(); ++i) {
    const DrawnNet net(6);
    const quoin_program_desc desc = program_desc(net, net.outputs);
    fail_allocations([&] {
      quoin_program* program = nullptr;
      const quoin_status status = quoin_program_create(net.graph(), &desc, &program, nullptr);
      quoin_program_delete(program);
      return status;
    });
    const Program program(desc, net);
    Session session(program);
    for (int shape = 0; shape < 2; ++shape) {
      const Arrays inputs = net.draw_inputs(6);
      const std::vector<quoin_tensor> shapes = shapes_of(inputs);
      fail_allocations([&] {
        return quoin_session_reshape(session.get(), shapes.data(), shapes.size(), nullptr, nullptr);
      });
      EXPECT_TRUE(agree(session(inputs), Session(program)(inputs)));
    }
  }
}

TEST(graph_heap, runs_and_known_shapes_allocate_nothing) {
  for (int i = 0; i < draws(100) && !failed(); ++i) {
    const DrawnNet net(10);
    const Program program(net, net.outputs);
    Session session(program);
    ASSERT_OK(session.reshape(net.draw_inputs(9)));
    const Arrays inputs = net.draw_inputs(9);
    const std::vector<quoin_tensor> shapes = shapes_of(inputs);
    ASSERT_OK(session.reshape(inputs));
    const size_t before = allocations;
    const quoin_status statuses[] = {
        quoin_session_reshape(session.get(), shapes.data(), shapes.size(), nullptr, nullptr),
        quoin_session_run(session.get(), &session.buffers, nullptr)};
    EXPECT_EQ(allocations, before);
    for (const quoin_status status : statuses) EXPECT_EQ(status, QUOIN_OK);
  }
}

}  // namespace
}  // namespace quoin_test
