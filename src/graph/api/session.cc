// Running a program.
#include "graph/plan/session.h"

#include "graph/api/boundary.h"

struct quoin_session {
  quoin::graph::Session session;
  std::string kernels;  // These two are of the step that was described last.
  std::vector<size_t> operations;
};

using namespace quoin::graph;

quoin_status quoin_session_create(const quoin_program* program, const quoin_session_desc* desc,
                                  quoin_session** session, quoin_error* error) {
  return guarded(error, [&] {
    require_given(session, "session");
    *session = nullptr;
    require_given(program, "program");
    quoin_session_desc given = QUOIN_SESSION_DESC_INIT;
    if (desc != nullptr) given = read_struct(desc, given, "desc");
    require(given.max_threads - 1 < UINT16_MAX, "desc.max_threads is not 1 to 65535");
    support((given.flags & ~size_t{QUOIN_SESSION_CALLERS_WORKSPACE}) == 0, "a flag is unknown");
    *session = new quoin_session{{*program->program, given.max_threads, given.flags == 0}, {}, {}};
  });
}

quoin_status quoin_session_reshape(quoin_session* session, const quoin_tensor* inputs,
                                   size_t input_count, quoin_session_plan* plan,
                                   quoin_error* error) {
  return guarded(error, [&] {
    require_given(session, "session");
    session->session.reshape(inputs, input_count);
    if (plan != nullptr) *plan = session->session.result();
  });
}

quoin_status quoin_session_run(quoin_session* session, const quoin_session_buffers* buffers,
                               quoin_error* error) {
  return guarded(error, [&] {
    require_given(session, "session");
    session->session.run(read_struct(buffers, QUOIN_SESSION_BUFFERS_INIT, "buffers"));
  });
}

quoin_status quoin_session_describe_step(quoin_session* session, size_t index, quoin_step* step,
                                         quoin_error* error) {
  return guarded(error, [&] {
    require_given(session, "session");
    require_given(step, "step");
    const Session& own = session->session;
    require(index < own.program().size(), "the program has no step of that index");
    const Plan& plan = own.plan();
    const auto operation = [&](size_t position) -> const Operation& {
      return own.program().step(position).operation;
    };
    const size_t end = index + plan.span(index);
    std::vector<size_t>& all = session->operations = {};
    for (size_t i = index; i < end; ++i)
      all.insert(all.end(), operation(i).origins.begin(), operation(i).origins.end());
    session->kernels = plan.kernels(index);
    *step = {all.data(), all.size(), plan.is_active(index) ? session->kernels.c_str() : nullptr,
             own.shape_of(operation(index).inputs[0]), own.shape_of(operation(end - 1).outputs[0])};
  });
}

void quoin_session_delete(quoin_session* session) { delete session; }
