// Which operations are better left with a host that must run some anyway.
#include <numeric>

#include "graph/ir/window.h"
#include "graph/passes/passes.h"
#include "graph/passes/split.h"
#include "graph/steps/tuning.h"

namespace quoin::graph {
namespace {

bool converts_codes(const Operation& operation) {
  return operation.kind == QUOIN_OP_CONVERT &&
         (is_8bit(operation.inputs[0]->type()) || is_8bit(operation.outputs[0]->type()));
}

// Shapes, integers and masks, at which Quoin is no faster.
bool is_bookkeeping(const Operation& operation) {
  return !operation.is_layer() &&
         (!operation.outputs[0]->is_real() ||
          (operation.kind == QUOIN_OP_CONVERT && !operation.inputs[0]->is_real()));
}

// Floats times floats that come at run time, outside attention. With no weights to pack, Quoin ties
// at best. It loses on a matrix times a vector, since it adds each sum in the order of K.
bool is_plain_product(const Operation& operation) {
  const auto is_made_by = [&](size_t input, quoin_op kind) {
    const Operation* producer = operation.inputs[input]->producer;
    return producer != nullptr && producer->kind == kind;
  };
  return operation.kind == QUOIN_OP_PRODUCT && is_float(operation.inputs[kWeights]->type()) &&
         !operation.inputs[kWeights]->is_constant() && !is_made_by(kWeights, QUOIN_OP_CONVERT) &&
         !is_made_by(kInput, QUOIN_OP_SOFTMAX) && !is_made_by(kInput, QUOIN_OP_SELECT);
}

bool may_be_slower(const Operation& operation) {
  return operation.is_binary(QUOIN_BINARY_POWER) || is_plain_product(operation) ||
         (operation.is_elementwise() && is_bookkeeping(operation));
}

bool is_heavy(const Operation& operation) {
  return (operation.is_layer() && !is_plain_product(operation)) ||
         operation.kind == QUOIN_OP_ATTENTION;
}

// Leaves the nodes none of whose operations `stays`.
template <typename Stays>
bool leave_unless(Nodes& nodes, const char* reason, Stays stays) {
  bool has_left = false;
  std::vector<bool> staying(nodes.operations.size());
  for (size_t i = 0; i < nodes.operations.size(); ++i) {
    const Operation& operation = *nodes.operations[i];
    if (!nodes.is_taken(&operation)) continue;
    const size_t node = nodes.index_of(operation);
    if (nodes.of(operation).is_constant || stays(operation)) staying[node] = true;
    const bool is_last =
        i + 1 == nodes.operations.size() || nodes.index_of(*nodes.operations[i + 1]) != node;
    if (is_last && !staying[node]) has_left |= nodes.leave(operation, reason);
  }
  return has_left;
}

bool leave_hosts_neighbours(Nodes& nodes) {
  bool has_left = leave_unless(
      nodes, "it works on the shapes or masks of the host's tensors",
      [&](const Operation& operation) {
        const auto is_quoins = [&](const Value* value) {
          const Operation* source = nodes.producer(value);
          return nodes.is_taken(source) && !nodes.of(*source).is_constant &&
                 nodes.index_of(*source) != nodes.index_of(operation);
        };
        return !is_bookkeeping(operation) ||
               std::any_of(operation.inputs.begin(), operation.inputs.end(), is_quoins);
      });
  const auto computes_on_host = [&](const Operation* operation) {
    return nodes.is_left(operation) && !converts_codes(*operation);
  };
  // Without the conversions at its ends, the host's quantized group would run in float.
  has_left |= leave_unless(
      nodes, "the host can fuse it with its own node", [&](const Operation& operation) {
        // A reinterpretation counts as whatever else its node does.
        if (!converts_codes(operation))
          return operation.kind != QUOIN_OP_REINTERPRET || operation.node == 0;
        const auto& readers = nodes.readers(operation.outputs[0]);
        return is_8bit(operation.outputs[0]->type())
                   ? !computes_on_host(nodes.producer(operation.inputs[0]))
                   : std::none_of(readers.begin(), readers.end(), computes_on_host);
      });
  // There are no weights to pack, and the host folds in the transposes and the scaling.
  has_left |= leave_unless(
      nodes, "it multiplies two of the host's results", [&](const Operation& operation) {
        return operation.kind != QUOIN_OP_PRODUCT || !is_float(operation.inputs[kInput]->type()) ||
               !computes_on_host(nodes.producer(operation.inputs[kInput])) ||
               !computes_on_host(nodes.producer(operation.inputs[kWeights]));
      });
  return has_left;
}

// Sizes that only a run knows are guessed alike everywhere, since only ratios matter.
double guess_elements(const Value& value) {
  double count = 1;
  for (const int64_t size : value.dims) count *= size < 0 ? 32 : static_cast<double>(size);
  return count;
}

// A convolution's multiply-adds for each element of its output. 0 if Quoin gains whatever that is:
// hosts are slow at transposed ones, at raw sums and at zero points that vary, and NHWC needs no
// change of layout.
double depth_of(const Operation& convolution) {
  const Value* weights = convolution.inputs[kWeights];
  if (const Value* codes = coded_source(weights)) weights = codes;
  bool is_slow = convolution.as.convolution.transposed != 0 || !convolution.outputs[0]->is_real() ||
                 convolution.as.convolution.window.layout == QUOIN_LAYOUT_NHWC;
  for (size_t i = 1; i < weights->parameter_count(); ++i) {
    is_slow = is_slow || weights->parameters(i).zero_point != weights->parameters(0).zero_point;
  }
  return is_slow ? 0 : static_cast<double>(weights->count()) / Filter(convolution).output_channels;
}

// Connected operations of one stage.
class Regions {
 public:
  explicit Regions(Nodes& nodes)
      : nodes_(nodes), leaders_(nodes.operations.size()), accounts_(leaders_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    nodes.find_stages();
    for (const Operation* operation : nodes.operations) {
      for (const Value* input : operation->inputs) {
        const Operation* source = nodes.producer(input);
        if (!nodes.is_taken(operation) || !nodes.is_taken(source)) continue;
        // Parts that only their colours keep apart pay or lose together.
        const bool is_coloured = nodes.of(*source).colour == 2 || nodes.of(*operation).colour == 2;
        if (is_coloured || nodes.of(*source).stage == nodes.of(*operation).stage)
          leaders_[leader_of(*source)] = leader_of(*operation);
      }
    }
    for (const Operation* operation : nodes.operations) {
      if (nodes.is_taken(operation)) enter(*operation);
    }
  }

  const char* verdict(const Operation& operation) {
    const Account& account = accounts_[leader_of(operation)];
    if (account.always_pays) return nullptr;
    if (account.multiplies == 0) return "its region has no layer with weights, and no attention";
    if (account.multiplies >= kMultipliesPerCrossing * account.crossings) return nullptr;
    return "its region would gain less than the changes of layout around it cost";
  }

 private:
  struct Account {
    bool always_pays = false;
    double multiplies = 0;
    double crossings = 0;  // Elements that come from or go to the host.
  };

  size_t leader_of(const Operation& operation) {
    size_t i = nodes_.index_of(operation);
    while (leaders_[i] != i) i = leaders_[i] = leaders_[leaders_[i]];
    return i;
  }

  void enter(const Operation& operation) {
    Account& account = accounts_[leader_of(operation)];
    const bool convolves = operation.kind == QUOIN_OP_CONVOLUTION;
    const double depth = convolves ? depth_of(operation) : 0;
    account.always_pays |= depth == 0 && is_heavy(operation);
    account.multiplies += depth * guess_elements(*operation.outputs[0]);
    for (const Value* input : operation.inputs) {
      if (nodes_.is_left(nodes_.producer(input))) account.crossings += guess_elements(*input);
    }
    const auto is_hosts = [&](const Operation* reader) { return nodes_.is_left(reader); };
    for (const Value* output : operation.outputs) {
      if (output != nullptr &&
          std::any_of(nodes_.readers(output).begin(), nodes_.readers(output).end(), is_hosts)) {
        account.crossings += guess_elements(*output);
      }
    }
  }

  Nodes& nodes_;
  std::vector<size_t> leaders_;
  std::vector<Account> accounts_;
};

}  // namespace

void leave_floats(Nodes& nodes) {
  // By node: it is a quantized layer, or the scaling, bias or clamp of one.
  std::vector<bool> is_tail(nodes.operations.size());
  leave_unless(
      nodes, "it has no quantized input, weight or output", [&](const Operation& operation) {
        const auto has_codes = [&](const Value* value) {
          const Operation* source = nodes.producer(value);
          if (source != nullptr && source->kind == QUOIN_OP_CONVERT &&
              value != operation.outputs[0])
            value = source->inputs[0];
          return value != nullptr && (is_8bit(value->type()) || is_4bit(value->type()));
        };
        const auto is_in_tail = [&](const Value* value) {
          return nodes.producer(value) != nullptr &&
                 is_tail[nodes.index_of(*nodes.producer(value))];
        };
        const bool is_quantized =
            has_codes(operation.outputs[0]) ||
            std::any_of(operation.inputs.begin(), operation.inputs.end(), has_codes);
        const bool ends_a_layer =
            (operation.kind == QUOIN_OP_CONVERT || operation.is_binary(QUOIN_BINARY_MULTIPLY) ||
             operation.is_binary(QUOIN_BINARY_ADD) ||
             operation.is_function(QUOIN_FUNCTION_IDENTITY)) &&
            !is_quantized &&
            std::any_of(operation.inputs.begin(), operation.inputs.end(), is_in_tail);
        if (ends_a_layer || (is_quantized && (operation.is_layer() ||
                                              operation.kind == QUOIN_OP_QUANTIZE_DYNAMIC))) {
          is_tail[nodes.index_of(operation)] = true;
        }
        return is_quantized || ends_a_layer || is_bookkeeping(operation);
      });
}

void leave_losses(Nodes& nodes) {
  const auto is_taken = [&](const Operation* operation) { return nodes.is_taken(operation); };
  const auto any_of = [&](auto test) {
    return std::any_of(nodes.operations.begin(), nodes.operations.end(), test);
  };
  // With nothing on the host there are no crossings to pay for, and Quoin's kernels are no slower.
  if (std::all_of(nodes.operations.begin(), nodes.operations.end(), is_taken) &&
      (any_of([](const Operation* each) { return is_heavy(*each); }) ||
       !any_of([](const Operation* each) { return may_be_slower(*each); }))) {
    return;
  }
  // What is left makes new neighbours of the host. A few rounds find nearly all of those.
  constexpr int kMostRounds = 8;
  bool has_left = true;
  for (int round = 0; has_left && round < kMostRounds; ++round) {
    has_left = leave_hosts_neighbours(nodes);
    nodes.leave_unread_constants();
    Regions regions(nodes);
    for (const Operation* operation : nodes.operations) {
      const char* reason = nodes.is_taken(operation) ? regions.verdict(*operation) : nullptr;
      if (reason != nullptr && !nodes.of(*operation).is_constant)
        has_left |= nodes.leave(*operation, reason);
    }
  }
}

}  // namespace quoin::graph
