#include <string_view>

#include "graph/ir/check.h"
#include "graph/ir/early.h"
#include "graph/ir/infer.h"
#include "graph/passes/passes.h"

namespace quoin::graph {
namespace {

struct Pass {
  const char* name;
  Rewrite* rewrite;
  bool is_optional;
};

// Patterns come before conversions are absorbed, so that they need to know only floats.
constexpr Pass kPasses[] = {
    {"constants", fold_constants, false},
    {"halves", widen_halves, false},
    {"early", [](Graph& graph, const Settings& /*settings*/) { find_early_values(graph); }, false},
    {"identities", remove_identities, true},
    {"tables", make_tables, true},
    {"clamps", fold_clamps, true},
    {"activations", find_activations, true},
    {"norms", find_norms, true},
    {"group_norms", find_group_norms, true},
    {"attention", find_attention, true},
    {"dynamic_scales", fold_dynamic_scales, true},
    {"biases", fold_biases, true},
    {"conversions", absorb_conversions, true},
    {"pads", fold_pads, true},
    {"concats", nest_concats, true},
    {"legalize", legalize, false},
    {"many_rows", mark_many_rows, true},
    {"siblings", group_siblings, true},
    {"post_operations", make_post_operations, true},
    {"layouts", choose_layouts, true},
    {"bands", form_bands, true},
};

// A bit for each pass.
uint32_t read_skipped(std::string_view names) {
  uint32_t skipped = 0;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    uint32_t named = 0;
    for (const Pass& pass : kPasses) {
      if (pass.is_optional && (name == pass.name || name == "all"))
        named |= 1U << (&pass - kPasses);
    }
    if (named == 0) {
      const std::string message =
          "there is no optional pass '" + shortened(std::string(name).c_str());
      fail(QUOIN_INVALID_ARGUMENT, (message + "'").c_str());
    }
    skipped |= named;
  }
  return skipped;
}

void check_graph(const Graph& graph) {
  Shapes shapes(graph);
  for (const Operation& operation : graph.list()) {
    on_behalf_of(operation, [&] {
      check_types(operation);
      infer_ahead(operation, shapes, false);
    });
  }
}

}  // namespace

const char* pass_name(size_t index) {
  for (const Pass& pass : kPasses) {
    if (pass.is_optional && index-- == 0) return pass.name;
  }
  return nullptr;
}

void run_passes(Graph& graph, const Settings& settings, const char* skipped, const Print& print) {
  const uint32_t skips = read_skipped(skipped != nullptr ? skipped : "");
  check_graph(graph);
  if (print) print("", graph);
  for (const Pass& pass : kPasses) {
    if ((skips >> (&pass - kPasses) & 1) != 0) continue;
    pass.rewrite(graph, settings);
    graph.refresh();
    if (print) print(pass.name, graph);
  }
}

}  // namespace quoin::graph
