// What every function of the C API does: read growable structs, and let no exception out.
#pragma once

#include <new>

#include "graph/ir/extract.h"
#include "graph/plan/program.h"
#include "graph/steps/weight_cache.h"

struct quoin_graph {
  quoin::graph::Source source;
};

struct quoin_weight_cache {
  quoin::graph::WeightCache cache;
};

struct quoin_program {
  std::unique_ptr<quoin::graph::Program> program;
  std::vector<bool> reads;  // By the id of a value.
};

namespace quoin::graph {

// Returns the status of the exception that is being handled, and fills `error` unless it is null.
quoin_status report_exception(quoin_error* error) noexcept;

template <typename Body>
quoin_status guarded(quoin_error* error, Body body) noexcept {
  try {
    body();
    return QUOIN_OK;
  } catch (...) {
    return report_exception(error);
  }
}

// Throws if `pointer` is null.
void require_given(const void* pointer, const char* name);

// Copies the caller's struct over `into`, which holds the defaults.
void read_struct(const void* given, void* into, size_t size, const char* name);

template <typename Struct>
Struct read_struct(const Struct* given, Struct defaults, const char* name) {
  read_struct(given, &defaults, sizeof defaults, name);
  return defaults;
}

Ids read_ids(const quoin_value* ids, size_t count, const char* name);

}  // namespace quoin::graph
