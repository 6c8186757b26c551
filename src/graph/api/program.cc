// Splitting and compiling a graph.
#include "graph/api/boundary.h"
#include "graph/passes/passes.h"
#include "graph/passes/split.h"
#include "graph/steps/steps.h"

namespace quoin::graph {
namespace {

std::vector<bool> find_constants(const Graph& graph, const Source& source) {
  std::vector<bool> found(source.values.size() + 1);
  for (const Value* value : graph.values()) {
    if (value->id != QUOIN_NO_VALUE && source.value(value->id).is_constant())
      found[value->id] = true;
  }
  return found;
}

std::unique_ptr<quoin_program> compile(const Source& source, const quoin_program_desc& desc) {
  constexpr size_t kFlags = QUOIN_FLAG_F32_WINOGRAD | QUOIN_FLAG_F32_AS_BF16;
  support((desc.flags & ~kFlags) == 0, "a flag is unknown");
  std::unique_ptr<Graph> graph =
      extract(source, read_ids(desc.inputs, desc.input_count, "desc.inputs"),
              read_ids(desc.outputs, desc.output_count, "desc.outputs"));
  auto result = std::make_unique<quoin_program>();
  std::vector<bool>& reads = result->reads = find_constants(*graph, source);
  const auto release = [&](quoin_value id) {
    if (reads[id] && desc.release != nullptr) desc.release(desc.callback_data, id);
    reads[id] = false;
  };

  Settings settings;
  settings.context = &source.context;
  settings.f32_winograd = (desc.flags & QUOIN_FLAG_F32_WINOGRAD) != 0;
  if (quoin_bf16_supported(settings.context) != 0) {
    settings.bf16_flag = desc.flags & QUOIN_FLAG_F32_AS_BF16;
  }
  Print print;
  if (desc.print != nullptr) {
    print = [&](const char* pass, const Graph& now) {
      desc.print(desc.callback_data, pass, to_text(now).c_str());
    };
  }
  run_passes(*graph, settings, desc.skipped_passes, print);
  const std::vector<bool> remaining = find_constants(*graph, source);
  for (const Value& value : source.values) {
    if (!remaining[value.id] || value.own_data != nullptr) release(value.id);
  }
  if (desc.cache != nullptr) settings.shared = &desc.cache->cache;
  result->program = make_program(std::move(graph), settings, release);
  return result;
}

}  // namespace
}  // namespace quoin::graph

using namespace quoin::graph;

quoin_status quoin_graph_split(const quoin_graph* graph, const quoin_split_desc* desc,
                               quoin_error* error) {
  return guarded(error, [&] {
    require_given(graph, "graph");
    const quoin_split_desc given = read_struct(desc, QUOIN_SPLIT_DESC_INIT, "desc");
    require(given.report != nullptr, "desc.report is NULL");
    support((given.flags & ~size_t{QUOIN_SPLIT_TAKE_ALL | QUOIN_SPLIT_LEAVE_FLOAT}) == 0,
            "a flag is unknown");
    const Source& source = graph->source;
    const auto copy =
        extract_all(source, read_ids(given.outputs, given.output_count, "desc.outputs"));
    const std::vector<Verdict> verdicts = split(*copy, {&source.context}, given.flags);
    for (size_t i = 0; i < verdicts.size(); ++i) {
      const std::string& reason = verdicts[i].reason;
      given.report(given.report_data, i, verdicts[i].part,
                   reason.empty() ? nullptr : reason.c_str());
    }
  });
}

quoin_status quoin_weight_cache_create(quoin_weight_cache** cache, quoin_error* error) {
  return guarded(error, [&] {
    require_given(cache, "cache");
    *cache = nullptr;
    *cache = new quoin_weight_cache();
  });
}

void quoin_weight_cache_delete(quoin_weight_cache* cache) { delete cache; }

quoin_status quoin_program_create(const quoin_graph* graph, const quoin_program_desc* desc,
                                  quoin_program** program, quoin_error* error) {
  return guarded(error, [&] {
    require_given(program, "program");
    *program = nullptr;
    require_given(graph, "graph");
    *program = compile(graph->source, read_struct(desc, QUOIN_PROGRAM_DESC_INIT, "desc")).release();
  });
}

int quoin_program_reads(const quoin_program* program, quoin_value constant) {
  return program != nullptr && constant < program->reads.size() && program->reads[constant] ? 1 : 0;
}

int quoin_program_plans_with(const quoin_program* program, size_t input) {
  if (program == nullptr) return 0;
  const std::vector<Value*>& inputs = program->program->graph().inputs;
  return input < inputs.size() && inputs[input]->is_early ? 1 : 0;
}

size_t quoin_program_step_count(const quoin_program* program) {
  return program != nullptr ? program->program->size() : 0;
}

void quoin_program_delete(quoin_program* program) { delete program; }

const char* quoin_pass_name(size_t index) { return pass_name(index); }
