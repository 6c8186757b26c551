// The rewrites of a graph. Each has a file of its name, which states its conditions. list.cc gives
// their order.
#pragma once

#include "graph/plan/step.h"

namespace quoin::graph {

// It gets a graph that has just been refreshed.
using Rewrite = void(Graph& graph, const Settings& settings);

Rewrite fold_constants;
Rewrite widen_halves;
Rewrite remove_identities;
Rewrite make_tables;
Rewrite fold_clamps;
Rewrite find_activations;
Rewrite find_norms;
Rewrite find_group_norms;
Rewrite find_attention;
Rewrite fold_dynamic_scales;
Rewrite fold_biases;
Rewrite absorb_conversions;
Rewrite fold_pads;
Rewrite nest_concats;
Rewrite legalize;
Rewrite mark_many_rows;
Rewrite group_siblings;
Rewrite make_post_operations;
Rewrite choose_layouts;
Rewrite form_bands;

// Of the optional passes, or null past the last.
const char* pass_name(size_t index);

using Print = std::function<void(const char* pass, const Graph& graph)>;

// Checks a graph, and makes it one whose operations all have steps. `skipped` is as in
// quoin_program_desc. `print` may be empty.
void run_passes(Graph& graph, const Settings& settings, const char* skipped, const Print& print);

// Throws unless `legalize` can find a step for the operation.
void check_legal(const Operation& operation, const Settings& settings);

// Makes the outputs of an operation on constants constant too, or returns false. A conversion from
// codes to floats is better left to its readers; see `coded_source`.
bool fold(Graph& graph, const Operation& operation, const Settings& settings);

// The constant of codes or halves that `value` is a conversion of, or null.
Value* coded_source(const Value* value);

}  // namespace quoin::graph
