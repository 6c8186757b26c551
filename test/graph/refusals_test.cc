// Bad graphs, shapes and buffers get a status, and a message that names the cause.
#include "graph/runs.h"

namespace quoin_test {
namespace {

quoin_status compile(const Net& net, const Ids& outputs, const char* skipped_passes = nullptr) {
  quoin_program_desc desc = program_desc(net, outputs);
  desc.skipped_passes = skipped_passes;
  quoin_program* program = nullptr;
  const quoin_status status = quoin_program_create(net.graph(), &desc, &program, error());
  EXPECT_EQ(program != nullptr, status == QUOIN_OK);
  quoin_program_delete(program);
  return status;
}

quoin_status add_operation(const Net& net, quoin_op kind, const Ids& operands, const Ids& results,
                           const char* name = nullptr) {
  quoin_operation operation = operation_of(kind, operands, results);
  operation.name = name;
  return quoin_graph_add_operation(net.graph(), &operation, error());
}

TEST(graph_refuses, null_arguments) {
  const Net net;
  Id id = 0;
  quoin_program* program = nullptr;
  quoin_session* session = nullptr;
  EXPECT_INVALID(quoin_graph_create(nullptr, nullptr, error()), "graph");
  EXPECT_INVALID(quoin_graph_add_value(net.graph(), nullptr, &id, error()), "desc");
  EXPECT_INVALID(quoin_graph_add_operation(net.graph(), nullptr, error()), "operation");
  EXPECT_INVALID(quoin_graph_split(net.graph(), nullptr, error()), "desc");
  EXPECT_INVALID(quoin_program_create(net.graph(), nullptr, &program, error()), "desc");
  EXPECT_INVALID(quoin_session_create(nullptr, nullptr, &session, error()), "program");
  EXPECT_INVALID(quoin_session_reshape(nullptr, nullptr, 0, nullptr, error()), "session");
  EXPECT_EQ(quoin_session_run(nullptr, nullptr, nullptr), QUOIN_INVALID_ARGUMENT);
}

TEST(graph_refuses, bad_values) {
  Net net;
  const auto add = [&](const Sizes& sizes, quoin_type type = kF32, int32_t zero_point = 0) {
    quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
    desc.name = "a %s name";
    desc.type = type;
    desc.rank = static_cast<int32_t>(sizes.size());
    desc.dims = sizes.data();
    desc.quantization.zero_point = zero_point;
    Id id = 0;
    return quoin_graph_add_value(net.graph(), &desc, &id, error());
  };
  EXPECT_INVALID(add({2, -2}), "a %s name");
  EXPECT_UNSUPPORTED(add(Sizes(13, 1)), "rank");
  EXPECT_UNSUPPORTED(add({INT64_MAX, INT64_MAX}), "a %s name");
  EXPECT_UNSUPPORTED(add({2}, 999), "type");
  EXPECT_UNSUPPORTED(add({2}, kS4), "constant");
  EXPECT_INVALID(add({2}, kS8, 128), "zero point");
  EXPECT_INVALID(add({2}, kF32, 1), "only codes");
  EXPECT_EQ(net.value(), 1U) << "a refused value was kept";
}

TEST(graph_refuses, bad_operations) {
  Net net;
  const Id x = net.input({2});
  const Id y = net.value();
  EXPECT_UNSUPPORTED(add_operation(net, 999, {x}, {y}), "kind");
  EXPECT_INVALID(add_operation(net, QUOIN_OP_BINARY, {x}, {y}, "sum"), "sum: an input is missing");
  EXPECT_INVALID(add_operation(net, QUOIN_OP_CONVERT, {x, x}, {y}), "too many");
  EXPECT_INVALID(add_operation(net, QUOIN_OP_CONVERT, {77}, {y}), "no value 77");
  EXPECT_INVALID(add_operation(net, QUOIN_OP_CONVERT, {x}, {net.number(1)}), "constant");
  EXPECT_OK(add_operation(net, QUOIN_OP_CONVERT, {x}, {y}));
  EXPECT_INVALID(add_operation(net, QUOIN_OP_CONVERT, {x}, {y}), "written already");
  EXPECT_OK(compile(net, {y}));
}

TEST(graph_refuses, bad_graphs) {
  Net net;
  const Id x = net.input({2, 3});
  const Id loop = net.value();
  net.emit(QUOIN_OP_BINARY, {x, net.convert(loop)}, {loop});
  EXPECT_INVALID(compile(net, {loop}), "is part of a cycle");
  const Id orphan = net.value();
  EXPECT_INVALID(compile(net, {net.convert(orphan)}), format("value %u is no input", orphan));
  EXPECT_INVALID(compile(net, {net.plus(x, net.list({1}))}), "has the type s32");
  EXPECT_INVALID(compile(net, {net.plus(x, net.constant(quarters({4})))}), "(binary)");
  EXPECT_INVALID(compile(net, {net.softmax(x, 2)}), "axis");
  EXPECT_UNSUPPORTED(compile(net, {net.op(QUOIN_OP_HOST, {x})}), "only a host");
  const Id sizes = net.op(QUOIN_OP_PRODUCT, {x, net.constant(quarters({3}))});
  const Id reshaped = net.op(QUOIN_OP_RESHAPE, {x, net.convert(sizes, {kS32})});
  EXPECT_UNSUPPORTED(compile(net, {reshaped}), "shape");
  EXPECT_INVALID(compile(net, {x}, "clamps,legalize"), "no optional pass 'legalize'");
}

TEST(graph_refuses, bad_shapes_and_then_recovers) {
  Net net;
  const Id a = net.input({kOpen, 2});
  const Program program(net, {net.plus(a, net.input({kOpen, kOpen}))});
  Session session(program);
  EXPECT_REFUSED(session.run(), QUOIN_INVALID_STATE, "reshape");
  const Arrays good = {{{1, 2}, {1, 2}}, {{2, 1}, {10, 20}}};
  ASSERT_OK(session.reshape(good));
  EXPECT_INVALID(session.reshape({quarters({3, 2}), quarters({2, 2})}), "(binary)");
  EXPECT_REFUSED(session.run(), QUOIN_INVALID_STATE, "reshape");
  EXPECT_INVALID(session.reshape({quarters({3, 3}), quarters({3, 3})}), "value 1");
  EXPECT_INVALID(session.reshape({quarters({3, 2})}), "as many");
  const Sizes sizes[] = {{int64_t{1} << 62, 2}, {1, 1}};
  const quoin_tensor huge[] = {{2, sizes[0].data(), nullptr}, {2, sizes[1].data(), nullptr}};
  EXPECT_UNSUPPORTED(quoin_session_reshape(session.get(), huge, 2, nullptr, error()), "value 1");
  EXPECT_TRUE(agree(session(good), {{{2, 2}, {11, 12, 21, 22}}}));
}

TEST(graph_refuses, bad_buffers) {
  Net net;
  const Id x = net.input({kOpen});
  const Id sizes = net.input({2}, {kS32});
  const Id y = net.op(QUOIN_OP_RESHAPE, {net.softmax(x), sizes});
  const Program program(net, {net.op(QUOIN_OP_TRANSPOSE, {y})});
  EXPECT_EQ(quoin_program_plans_with(program.get(), 0), 0);
  EXPECT_EQ(quoin_program_plans_with(program.get(), 1), 1);
  Session session(program, 1, QUOIN_SESSION_CALLERS_WORKSPACE);
  ASSERT_OK(session.reshape({quarters({6}), {{2}, {2, 3}}}));
  const quoin_session_buffers good = session.buffers;
  const auto run_with = [&](const void* first, const void* second) {
    const void* inputs[] = {first, second};
    quoin_session_buffers buffers = good;
    buffers.inputs = inputs;
    return quoin_session_run(session.get(), &buffers, error());
  };
  const int32_t other_sizes[] = {3, 2};
  EXPECT_REFUSED(run_with(good.inputs[0], other_sizes), QUOIN_INVALID_STATE, "has changed");
  EXPECT_INVALID(run_with(nullptr, good.inputs[1]), "value 1");
  EXPECT_INVALID(run_with(static_cast<const char*>(good.inputs[0]) + 1, good.inputs[1]),
                 "misaligned");
  --session.buffers.workspace_size;
  EXPECT_INVALID(session.run(), "workspace");
  EXPECT_OK(run_with(good.inputs[0], good.inputs[1]));
}

TEST(graph_refuses, an_index_outside_its_axis) {
  Net net;
  const Id rows = net.op(QUOIN_OP_GATHER, {net.constant(quarters({3, 4})), net.input({1}, {kS32})});
  const Program program(net, {rows});
  Session session(program);
  ASSERT_OK(session.reshape({{{1}, {3}}}));
  EXPECT_INVALID(session.run(), "(gather)");
}

TEST(graph_refuses, a_bad_index_after_a_good_one_in_the_same_place) {
  Net net;
  const Id index = net.convert(net.input({1}), {kS32});
  const Id rows = net.op(QUOIN_OP_GATHER, {net.constant(quarters({3, 4})), index});
  const Program program(net, {net.softmax(rows)});
  Session session(program);
  session({{{1}, {2}}});
  ASSERT_OK(session.reshape({{{1}, {3}}}));
  EXPECT_INVALID(session.run(), "(gather)");
}

}  // namespace
}  // namespace quoin_test
