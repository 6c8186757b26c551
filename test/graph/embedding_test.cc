// What a host relies on: memory, cancelling, step times, shared weights and splitting.
#include <set>

#include "contract/test_allocator.h"
#include "graph/drawing.h"

namespace quoin_test {
namespace {

// Makes each of the call's allocations fail in turn, until it succeeds.
void fail_each_allocation(TestAllocator& allocator, const std::function<quoin_status()>& call) {
  for (size_t skipped = 0; !failed(); ++skipped) {
    allocator.failing_call = allocator.calls + skipped;
    const quoin_status status = call();
    if (allocator.calls <= allocator.failing_call) {
      EXPECT_OK(status);
      break;
    }
    EXPECT_REFUSED(status, QUOIN_OUT_OF_MEMORY, "");
  }
  allocator.failing_call = SIZE_MAX;
}

TEST(graph_memory, a_failed_allocation_loses_nothing) {
  for (int i = 0; i < draws(20) && !failed(); ++i) {
    TestAllocator allocator;
    const DrawnNet net(6, allocator.context());
    const quoin_program_desc desc = program_desc(net, net.outputs);
    const size_t before = allocator.live_bytes();
    fail_each_allocation(allocator, [&] {
      quoin_program* program = nullptr;
      const quoin_status status = quoin_program_create(net.graph(), &desc, &program, error());
      quoin_program_delete(program);
      EXPECT_EQ(allocator.live_bytes(), before);
      return status;
    });
    const Program program(desc, net);
    Session session(program);
    for (int shape = 0; shape < 2; ++shape) {
      const Arrays inputs = net.draw_inputs(6);
      fail_each_allocation(allocator, [&] { return session.reshape(inputs); });
      ASSERT_OK(session.run());
      EXPECT_TRUE(agree(session.outputs(), Session(program)(inputs)));
    }
  }
}

TEST(graph_memory, runs_and_known_shapes_allocate_nothing) {
  for (int i = 0; i < draws(20) && !failed(); ++i) {
    TestAllocator allocator;
    const DrawnNet net(10, allocator.context());
    const Program program(net, net.outputs);
    Session session(program, 2);
    const Arrays inputs[] = {net.draw_inputs(9), net.draw_inputs(9)};
    for (const Arrays& each : inputs) ASSERT_OK(session.reshape(each));
    const size_t calls = allocator.calls;
    for (const Arrays& each : inputs) session(each);
    EXPECT_EQ(allocator.calls, calls);
  }
}

// Operators stay set up from run to run, unless their buffers have moved.
TEST(graph_memory, any_buffer_may_move_between_runs) {
  for (int i = 0; i < draws(20) && !failed(); ++i) {
    const DrawnNet net(10);
    const Program program(net, net.outputs);
    Session session(program, 2, QUOIN_SESSION_CALLERS_WORKSPACE);
    const Buffer workspaces[] = {{size_t{4} << 20, Guard::kAfter},
                                 {size_t{4} << 20, Guard::kAfter}};
    Arrays inputs;
    for (int run = 0; run < 12 && !failed(); ++run) {
      if (run % 2 == 0) inputs = net.draw_inputs(6);
      for (Array& input : inputs) std::reverse(input.elements.begin(), input.elements.end());
      ASSERT_OK(session.reshape(inputs));
      ASSERT_LE(session.buffers.workspace_size, workspaces[0].size());
      session.buffers.workspace = workspaces[run / 5 % 2].data();
      // Buffers of another session, which are sure to lie elsewhere than the last run's.
      Session other(program, 2);
      const Arrays expected = Session(program)(inputs);
      ASSERT_OK(other.reshape(inputs));
      ASSERT_OK(session.run());
      EXPECT_TRUE(agree(session.outputs(), expected));
      session.buffers.inputs = other.buffers.inputs;
      session.buffers.outputs = other.buffers.outputs;
      ASSERT_OK(session.run());
      EXPECT_TRUE(agree(other.outputs(), expected));
    }
  }
}

TEST(graph_memory, an_output_may_overlap_an_input) {
  Net net;
  const Id state = net.input({4});
  const Id rest = net.op(QUOIN_OP_SLICE, {state, net.list({0}), net.list({3})});
  const Program program(net, {net.op(QUOIN_OP_CONCAT, {net.constant({{1}, {9}}), rest})});
  Session session(program);
  ASSERT_OK(session.reshape({quarters({4})}));
  std::vector<float> memory = {1, 2, 3, 4};
  void* both[] = {memory.data()};
  session.buffers.inputs = session.buffers.outputs = both;
  ASSERT_OK(session.run());
  EXPECT_EQ(memory, (std::vector<float>{9, 1, 2, 3}));
}

TEST(graph_memory, packed_constants_are_released) {
  Net net;
  const Id weights = net.constant(quarters({40, 40}));
  const Id addend = net.constant(quarters({40, 40}));
  const Ids outputs = {net.plus(net.op(QUOIN_OP_PRODUCT, {net.input({40, 40}), weights}), addend)};
  std::multiset<Id> released;
  quoin_program_desc desc = program_desc(net, outputs);
  desc.callback_data = &released;
  desc.release = [](void* data, Id id) { static_cast<std::multiset<Id>*>(data)->insert(id); };
  const Program program(desc, net);
  EXPECT_EQ(released, std::multiset<Id>{weights});
  EXPECT_EQ(quoin_program_reads(program.get(), weights), 0);
  EXPECT_EQ(quoin_program_reads(program.get(), addend), 1);
}

TEST(graph_memory, programs_share_packed_weights) {
  TestAllocator allocator;
  Net net(allocator.context());
  const Array weights = quarters({128, 128});
  const Id x = net.input({1, 128});
  const Ids outputs = {net.op(QUOIN_OP_PRODUCT, {x, net.constant(weights, {}, 7)})};
  quoin_program_desc desc = program_desc(net, outputs);
  ASSERT_OK(quoin_weight_cache_create(&desc.cache, error()));
  auto first = std::make_unique<Program>(desc, net);
  const size_t one = allocator.live_bytes();
  const Program second(desc, net);
  EXPECT_LT(allocator.live_bytes(), one + one / 8);
  quoin_weight_cache_delete(desc.cache);
  const Arrays inputs = {quarters({1, 128})};
  const Arrays expected = Session(*first)(inputs);
  first.reset();
  EXPECT_TRUE(agree(Session(second)(inputs), expected));
}

TEST(graph_session, cancels_between_steps) {
  Net net;
  const Program program(net, {net.softmax(net.softmax(net.softmax(net.input({4}))))});
  Session session(program);
  const Arrays expected = session({quarters({4})});
  int steps_left = 0;
  session.buffers.stop_data = &steps_left;
  session.buffers.should_stop = [](void* left) {
    return (*static_cast<int*>(left))-- == 0 ? 1 : 0;
  };
  for (const int steps : {0, 1, 2}) {
    steps_left = steps;
    EXPECT_REFUSED(session.run(), QUOIN_CANCELLED, "");
    EXPECT_EQ(steps_left, -1);
  }
  steps_left = 3;
  ASSERT_OK(session.run());
  EXPECT_TRUE(agree(session.outputs(), expected));
}

TEST(graph_session, times_and_describes_its_steps) {
  Net net;
  const Id y = net.op(QUOIN_OP_PRODUCT, {net.input({kOpen, 4}), net.constant(quarters({4, 5}))});
  const Program program(net, {net.softmax(net.clamp(y, 0, 1))});
  ASSERT_EQ(quoin_program_step_count(program.get()), 2U);
  Session session(program);
  double seconds[] = {-1, -1};
  session.buffers.step_seconds = seconds;
  session({quarters({3, 4})});
  EXPECT_GE(std::min(seconds[0], seconds[1]), 0);
  quoin_step step;
  ASSERT_OK(quoin_session_describe_step(session.get(), 0, &step, error()));
  EXPECT_EQ(Dims(step.operations, step.operations + step.operation_count), (Dims{0, 1}));
  EXPECT_EQ(Sizes(step.output.dims, step.output.dims + step.output.rank), (Sizes{3, 5}));
  EXPECT_EQ(std::string(step.kernels).rfind(level(), 0), 0U) << step.kernels;
  EXPECT_INVALID(quoin_session_describe_step(session.get(), 2, &step, error()), "index");
}

// By operation: "part N", numbered as they first appear, or why it is left.
std::vector<std::string> split(const Net& net, const Ids& outputs, size_t flags) {
  struct Verdicts {
    std::map<size_t, size_t> parts;
    std::vector<std::string> texts;
  } verdicts;
  const auto report = [](void* data, size_t /*operation*/, size_t part, const char* reason) {
    auto& [parts, texts] = *static_cast<Verdicts*>(data);
    texts.push_back(reason != nullptr
                        ? reason
                        : format("part %zu", parts.emplace(part, parts.size()).first->second));
  };
  const quoin_split_desc desc = {sizeof desc, outputs.data(), outputs.size(),
                                 report,      &verdicts,      flags};
  EXPECT_OK(quoin_graph_split(net.graph(), &desc, error()));
  return verdicts.texts;
}

TEST(graph_split, no_part_waits_for_itself) {
  Net net;
  const Id first = net.softmax(net.input({4}));
  const Id y = net.plus(first, net.op(QUOIN_OP_HOST, {first}));
  const std::vector<std::string> verdicts = split(net, {net.softmax(y)}, QUOIN_SPLIT_TAKE_ALL);
  EXPECT_EQ(verdicts,
            (std::vector<std::string>{"part 0", "only a host can run it", "part 1", "part 1"}));
}

TEST(graph_split, leaves_a_lone_product_without_weights) {
  Net net;
  const Id y = net.op(QUOIN_OP_PRODUCT, {net.input({64, 64}), net.input({64, 1})});
  EXPECT_NE(split(net, {y}, 0)[0], "part 0");
  const Id z = net.op(QUOIN_OP_PRODUCT, {y, net.constant(quarters({1, 8}))});
  EXPECT_EQ(split(net, {z}, 0)[0], "part 0");
}

TEST(graph_split, leaves_what_would_not_pay_or_cannot_run) {
  Net net;
  const Id x = net.input({1, 8, 8, 8});
  const Id layer = net.convolve(x, net.constant(quarters({64, 8, 3, 3})), QUOIN_LAYOUT_NHWC);
  const Id view = net.reshape(net.op(QUOIN_OP_HOST, {layer}), {-1});
  const Id unpacked = net.convolve(x, net.input({8, 8, 1, 1}), QUOIN_LAYOUT_NHWC);
  const std::vector<std::string> verdicts = split(net, {view, unpacked}, 0);
  ASSERT_EQ(verdicts.size(), 4U);
  EXPECT_EQ(verdicts[0], "part 0");
  EXPECT_EQ(verdicts[2].find("part "), std::string::npos) << verdicts[2];
  EXPECT_NE(verdicts[3].find("not constant"), std::string::npos) << verdicts[3];
  EXPECT_NE(split(net, {view, unpacked}, QUOIN_SPLIT_LEAVE_FLOAT)[0], "part 0");
}

}  // namespace
}  // namespace quoin_test
