// Whatever the passes do to a graph, it computes what it does without them.
#include <thread>

#include "graph/drawing.h"

namespace quoin_test {
namespace {

constexpr double kTolerance = 2e-4;

void check_drawn_net(size_t blocks, int32_t side, int shapes) {
  const DrawnNet net(blocks);
  const Program plain(net, net.outputs, "all");
  const Program optimized(net, net.outputs);
  Session session(optimized, rng().pick<size_t>({1, 1, 2, 7}), rng().size(0, 1));
  std::vector<Arrays> earlier;
  for (int i = 0; i < shapes && !failed(); ++i) {
    const bool returns = i >= 2 && rng().one_in(3);
    earlier.push_back(returns ? earlier[rng().size(0, i - 2)] : net.draw_inputs(side));
    const Arrays& inputs = earlier.back();
    // A new session, so that nothing of an earlier plan can reach the expected result.
    EXPECT_TRUE(agree(session(inputs), Session(plain)(inputs), kTolerance))
        << "run " << i << ", with " << testing::PrintToString(inputs[0].sizes) << " and "
        << testing::PrintToString(inputs[1].sizes);
  }
}

LEVEL_TEST(graph, passes_change_nothing) {
  for (int i = 0; i < draws(150) && !failed(); ++i) {
    SCOPED_TRACE(format("graph %d", i));
    check_drawn_net(rng().size(2, 12), 9, 5);
  }
}

// Only such pictures are run in bands.
TEST(graph, passes_change_nothing_on_large_pictures) {
  SKIP_IF_SMALL();
  for (int i = 0; i < 40 && !failed(); ++i) {
    SCOPED_TRACE(format("graph %d", i));
    check_drawn_net(rng().size(3, 6), 180, 2);
  }
}

TEST(graph, more_shapes_than_a_session_keeps) {
  for (int i = 0; i < draws(10) && !failed(); ++i) check_drawn_net(14, 7, 40);
}

TEST(graph, threads_share_a_program) {
  const DrawnNet net(20);
  const Program program(net, net.outputs);
  const Arrays inputs[] = {net.draw_inputs(9), net.draw_inputs(9), net.draw_inputs(9)};
  Arrays results[std::size(inputs)];
  std::vector<std::thread> threads;
  for (size_t i = 0; i < std::size(inputs); ++i) {
    threads.emplace_back([&, i] {
      Session session(program);
      for (size_t k = 1; k <= std::size(inputs); ++k)
        results[i] = session(inputs[(i + k) % std::size(inputs)]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < std::size(inputs); ++i)
    EXPECT_TRUE(agree(results[i], Session(program)(inputs[i])));
}

}  // namespace
}  // namespace quoin_test
