#include "graph/api/boundary.h"

#include <cstdio>
#include <cstring>
#include <stdexcept>

namespace quoin::graph {
namespace {

quoin_status report(quoin_status status, const char* message, quoin_error* error) {
  if (error == nullptr) return status;
  error->status = status;
  (void)std::snprintf(error->message, sizeof error->message, "%s", message);
  return status;
}

void check_size(size_t given, size_t size, const char* name) {
  if (given == size) return;
  const std::string message = std::string(name) + ".struct_size is " + std::to_string(given);
  fail(given > size ? QUOIN_UNSUPPORTED : QUOIN_INVALID_ARGUMENT,
       (message + (given > size ? ", from a release newer than this library"
                                : ", which no release had; start from the _INIT macro"))
           .c_str());
}

template <typename Struct>
quoin_status init(Struct* given, size_t size, Struct defaults, const char* name,
                  quoin_error* error) {
  return guarded(error, [&] {
    require_given(given, name);
    check_size(size, sizeof defaults, name);
    *given = defaults;
  });
}

}  // namespace

quoin_status report_exception(quoin_error* error) noexcept {
  try {
    throw;
  } catch (const Error& thrown) {
    return report(thrown.status, thrown.message.c_str(), error);
  } catch (const std::bad_alloc&) {
    return report(QUOIN_OUT_OF_MEMORY, "the C++ heap is exhausted", error);
  } catch (const std::length_error&) {
    return report(QUOIN_OUT_OF_MEMORY, "the C++ heap is exhausted", error);
  } catch (...) {
    return report(QUOIN_INVALID_ARGUMENT, "a callback has thrown an exception", error);
  }
}

void require_given(const void* pointer, const char* name) {
  if (pointer == nullptr) fail(QUOIN_INVALID_ARGUMENT, (std::string(name) + " is NULL").c_str());
}

// These structs have had one size so far.
void read_struct(const void* given, void* into, size_t size, const char* name) {
  require_given(given, name);
  size_t given_size = 0;
  std::memcpy(&given_size, given, sizeof given_size);
  check_size(given_size, size, name);
  std::memcpy(into, given, given_size);
}

Ids read_ids(const quoin_value* ids, size_t count, const char* name) {
  support(count <= QUOIN_GRAPH_MAX_SIZE, "a list has more than 2^24 values");
  if (count != 0) require_given(ids, name);
  return {ids, ids + count};
}

}  // namespace quoin::graph

using quoin::graph::init;

quoin_status quoin_value_desc_init(quoin_value_desc* desc, size_t size, quoin_error* error) {
  return init(desc, size, QUOIN_VALUE_DESC_INIT, "desc", error);
}

quoin_status quoin_operation_init(quoin_operation* operation, size_t size, quoin_error* error) {
  return init(operation, size, QUOIN_OPERATION_INIT, "operation", error);
}

quoin_status quoin_split_desc_init(quoin_split_desc* desc, size_t size, quoin_error* error) {
  return init(desc, size, QUOIN_SPLIT_DESC_INIT, "desc", error);
}

quoin_status quoin_program_desc_init(quoin_program_desc* desc, size_t size, quoin_error* error) {
  return init(desc, size, QUOIN_PROGRAM_DESC_INIT, "desc", error);
}

quoin_status quoin_session_desc_init(quoin_session_desc* desc, size_t size, quoin_error* error) {
  return init(desc, size, QUOIN_SESSION_DESC_INIT, "desc", error);
}

quoin_status quoin_session_buffers_init(quoin_session_buffers* buffers, size_t size,
                                        quoin_error* error) {
  return init(buffers, size, QUOIN_SESSION_BUFFERS_INIT, "buffers", error);
}
