#include "delegate.h"

#include "placement.h"

namespace quoin_litert {
namespace {

struct Delegate {
  abi::Delegate base;  // First, so that LiteRT's pointer is one to the whole.
  std::shared_ptr<Shared> shared;
};

// LiteRT makes the kernels inside `apply`, and gives them no way to its data but the delegate,
// which other threads may be applying too.
thread_local Placement* being_applied = nullptr;

template <class Body>
abi::Status report_failure(abi::Context* context, Body body) {
  quoin_error error;
  if (guard(error, body)) return abi::kOk;
  context->ReportError(context, "Quoin: %s. ", error.message);
  return abi::kError;
}

template <void (Part::*method)(abi::Context&)>
abi::Status call_part(abi::Context* context, abi::Node* node) {
  if (node->user_data == nullptr) return abi::kOk;
  return report_failure(context, [&] { (static_cast<Part*>(node->user_data)->*method)(*context); });
}

abi::Registration kernel() {
  abi::Registration registration{};
  registration.init = [](abi::Context*, const char* partition, size_t) -> void* {
    return being_applied->take_part(*reinterpret_cast<const abi::DelegateParams*>(partition))
        .release();
  };
  registration.free = [](abi::Context*, void* data) {
    const std::unique_ptr<Part> part(static_cast<Part*>(data));
    quoin_error unheard;  // The interpreter's error reporter may be gone by now.
    if (part != nullptr) guard(unheard, [&] { part->write_profile(); });
  };
  registration.prepare = call_part<&Part::prepare>;
  registration.invoke = call_part<&Part::invoke>;
  registration.custom_name = "Quoin";
  registration.version = 1;
  return registration;
}

void complete_nodes(abi::Context& context, const abi::Delegate* delegate) {
  abi::Ints* plan = nullptr;
  require(context.GetExecutionPlan(&context, &plan) == abi::kOk, "LiteRT does not list its nodes");
  for (const int index : *plan) {
    abi::Node* node = nullptr;
    abi::Registration* registration = nullptr;
    require(context.GetNodeAndRegistration(&context, index, &node, &registration) == abi::kOk,
            "LiteRT does not describe a node");
    if (node->delegate != delegate || node->user_data == nullptr) continue;
    static_cast<const Part*>(node->user_data)->complete(*node);
  }
}

// Called for each subgraph.
abi::Status apply(abi::Context* context, abi::Delegate* base) {
  return report_failure(context, [&] {
    const std::shared_ptr<Shared>& shared = reinterpret_cast<Delegate*>(base)->shared;
    Placement placement(shared, *context);
    const std::string& path = shared->options.placement_file;
    if (!path.empty()) append(path, placement.describe());
    const std::vector<int> nodes = placement.taken();
    being_applied = &placement;
    const abi::Status status = context->ReplaceNodeSubsetsWithDelegateKernels(
        context, kernel(), reinterpret_cast<const abi::Ints*>(nodes.data()), base);
    being_applied = nullptr;
    require(status == abi::kOk, "LiteRT does not accept the parts");
    complete_nodes(*context, base);
  });
}

}  // namespace

TfLiteDelegate* create_delegate(const quoin_litert_options* options) {
  abi::Delegate base{};
  base.Prepare = apply;
  // Otherwise each resize would apply the delegate again, and pack the weights again.
  base.flags = abi::kAllowDynamicTensors;
  return reinterpret_cast<TfLiteDelegate*>(new Delegate{base, std::make_shared<Shared>(options)});
}

TfLiteDelegate* create_delegate(const char* const* names, const char* const* texts, size_t count) {
  quoin_litert_options options = QUOIN_LITERT_OPTIONS_INIT;
  for (size_t i = 0; i < count; ++i) {
    require(names != nullptr && texts != nullptr && names[i] != nullptr && texts[i] != nullptr,
            "an option's name or value is null");
    set_option(options, names[i], texts[i]);
  }
  return create_delegate(&options);
}

void delete_delegate(TfLiteDelegate* delegate) { delete reinterpret_cast<Delegate*>(delegate); }

}  // namespace quoin_litert
