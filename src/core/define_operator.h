// Makes an operator's C functions from a struct, derived from quoin_operator, that has:
//
//   static quoin_status check(const Desc& desc, quoin_error* error);
//   quoin_status create(const Desc& desc, const Level& level, quoin_error* error);
//   quoin_status reshape(const Sizes& sizes, quoin_plan* plan, quoin_error* error);
//   quoin_status setup(const Buffers& buffers, quoin_error* error);
//   void run(const Threads& threads) const;
//
// Each gets the caller's struct laid over its defaults. Create gets a zeroed operator and a checked
// desc. Reshape gets a checked `max_threads`, and ends with finish_reshape.
#pragma once

#include "core/operator.h"

// Outside any namespace. The caller's desc must reach the field `last_of_desc`, its sizes
// `last_of_sizes`, and its buffers `output`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define QUOIN_DEFINE_OPERATOR(Op, name, NAME, last_of_desc, last_of_sizes)                         \
  QUOIN_DEFINE_INIT(quoin_##name##_desc, desc, QUOIN_##NAME##_DESC_INIT)                           \
  QUOIN_DEFINE_INIT(quoin_##name##_sizes, sizes, QUOIN_##NAME##_SIZES_INIT)                        \
  QUOIN_DEFINE_INIT(quoin_##name##_buffers, buffers, QUOIN_##NAME##_BUFFERS_INIT)                  \
  static constexpr quoin::OperatorType name##_type = {#name, quoin::run_operator<Op>};             \
  static quoin_status read_##name(const quoin_context* context, const quoin_##name##_desc* desc,   \
                                  quoin::Context& chosen, quoin_##name##_desc& given,              \
                                  quoin_error* error) {                                            \
    QUOIN_TRY(quoin::read_context(context, chosen, error));                                        \
    given = QUOIN_##NAME##_DESC_INIT;                                                              \
    constexpr size_t kLeast = QUOIN_THROUGH(quoin_##name##_desc, last_of_desc);                    \
    QUOIN_TRY(quoin::read_struct(desc, given, kLeast, "desc", error));                             \
    return Op::check(given, error);                                                                \
  }                                                                                                \
  quoin_status quoin_##name##_check(const quoin_context* context, const quoin_##name##_desc* desc, \
                                    quoin_error* error) {                                          \
    quoin::Context chosen;                                                                         \
    quoin_##name##_desc given;                                                                     \
    return read_##name(context, desc, chosen, given, error);                                       \
  }                                                                                                \
  quoin_status quoin_##name##_create(const quoin_context* context,                                 \
                                     const quoin_##name##_desc* desc, quoin_operator** op,         \
                                     quoin_error* error) {                                         \
    QUOIN_TRY(quoin::begin_create(op, error));                                                     \
    quoin::Context chosen;                                                                         \
    quoin_##name##_desc given;                                                                     \
    QUOIN_TRY(read_##name(context, desc, chosen, given, error));                                   \
    quoin::NewOperator<Op> made;                                                                   \
    QUOIN_TRY(made.allocate(name##_type, chosen, error));                                          \
    QUOIN_TRY(made->create(given, chosen.level, error));                                           \
    return made.release(op);                                                                       \
  }                                                                                                \
  quoin_status quoin_##name##_reshape(quoin_operator* op, const quoin_##name##_sizes* sizes,       \
                                      quoin_plan* plan, quoin_error* error) {                      \
    QUOIN_TRY(quoin::begin_reshape(op, name##_type, error));                                       \
    quoin_##name##_sizes given = QUOIN_##NAME##_SIZES_INIT;                                        \
    constexpr size_t kLeast = QUOIN_THROUGH(quoin_##name##_sizes, last_of_sizes);                  \
    QUOIN_TRY(quoin::read_struct(sizes, given, kLeast, "sizes", error));                           \
    QUOIN_TRY(quoin::check_max_threads(given.max_threads, error));                                 \
    return static_cast<Op*>(op)->reshape(given, plan, error);                                      \
  }                                                                                                \
  quoin_status quoin_##name##_setup(quoin_operator* op, const quoin_##name##_buffers* buffers,     \
                                    quoin_error* error) {                                          \
    QUOIN_TRY(quoin::begin_setup(op, name##_type, error));                                         \
    quoin_##name##_buffers given = QUOIN_##NAME##_BUFFERS_INIT;                                    \
    constexpr size_t kLeast = QUOIN_THROUGH(quoin_##name##_buffers, output);                       \
    QUOIN_TRY(quoin::read_struct(buffers, given, kLeast, "buffers", error));                       \
    QUOIN_TRY(static_cast<Op*>(op)->setup(given, error));                                          \
    return quoin::finish_setup(*op, given.workspace, given.workspace_size, error);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace quoin {

template <class Op>
void run_operator(const quoin_operator& op, const Threads& threads) {
  static_cast<const Op&>(op).run(threads);
}

}  // namespace quoin
