#include "fuzz/calls.h"

#include <algorithm>
#include <cstring>

#include "support/vector_state.h"

namespace quoin_fuzz {
namespace {

using quoin_cases::Api;
using quoin_cases::Array;

void last_task_first(void* /*data*/, quoin_task task, void* task_data, size_t tasks) {
  while (tasks > 0) task(task_data, --tasks);
}

template <typename Call>
bool succeeds_cleanly(Call call) {
  return succeeds([&](quoin_error* error) {
    const quoin_test::VectorState state;
    const quoin_status status = call(error);
    require(!state.dirtied(), "a call leaves the upper halves of the vector registers clean");
    return status;
  });
}

class Driver {
 public:
  Driver(Input& input, const quoin_cases::Case& start)
      : in_(input), api_(*start.api), instance_(start, kLimits) {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() { quoin_delete(op_); }

  size_t drive() {
    if (!create()) return 0;
    for (int step = 0; step < 12 && (step < 3 || !in_.exhausted()); ++step) {
      // Most bytes give the calls in their proper order.
      const uint32_t drawn = in_.byte();
      switch (drawn < 208 ? step % 3 : drawn % 4) {
        case 0:
          reshape();
          break;
        case 1:
          setup();
          break;
        case 2:
          run();
          break;
        default:
          clone();
      }
    }
    return runs_;
  }

 private:
  // The case's own copy gets the defaults that the library will assume.
  void shorten_desc() {
    const size_t size = in_.byte() % (api_.desc.size / sizeof size + 1) * sizeof size;
    const auto* defaults = static_cast<const uint8_t*>(api_.defaults) + api_.desc.offset;
    std::copy(defaults + size, defaults + api_.desc.size, instance_.desc() + size);
    std::memcpy(instance_.desc(), &size, sizeof size);
  }

  bool create() {
    const quoin_context context = in_.context();
    in_.mutate(instance_, 0, api_.size);
    if (in_.rarely()) shorten_desc();
    in_.choose_values(instance_);
    const bool fits = instance_.make_constants();
    if (instance_.discarded()) return false;
    const bool checked =
        succeeds_cleanly([&](quoin_error* e) { return api_.check(&context, instance_.desc(), e); });
    if (checked && !fits) return false;
    const bool created = succeeds_cleanly(
        [&](quoin_error* e) { return api_.create(&context, instance_.desc(), &op_, e); });
    require(checked || !created, "create refuses what check refuses");
    require(created == (op_ != nullptr), "only a good create gives a handle");
    good_sizes_.assign(instance_.sizes(), instance_.sizes() + api_.sizes.size);
    return created;
  }

  void reshape() {
    std::copy(good_sizes_.begin(), good_sizes_.end(), instance_.sizes());
    instance_.set_max_threads(1 + in_.byte() % 4);
    in_.mutate(instance_, api_.sizes.offset, api_.sizes.size);
    ready_ = false;
    reshaped_ = succeeds_cleanly(
        [&](quoin_error* e) { return api_.reshape(op_, instance_.sizes(), &plan_, e); });
    if (reshaped_) good_sizes_.assign(instance_.sizes(), instance_.sizes() + api_.sizes.size);
  }

  void setup() {
    if (in_.rarely()) in_.mutate(instance_, api_.buffers.offset, api_.buffers.size);
    in_.choose_values(instance_);
    if (reshaped_ && (plan_.workspace_size > kMostAllocated || !instance_.make_tensors(plan_))) {
      ready_ = reshaped_ = false;
      api_.reshape(op_, nullptr, &plan_, nullptr);
      return;
    }
    ready_ = set_up(op_, reshaped_ ? plan_.workspace_size : 0);
    require(reshaped_ || !ready_, "setup needs a good reshape");
  }

  bool set_up(quoin_operator* op, size_t workspace_size) {
    instance_.make_workspace(workspace_size, in_.byte() % 64);
    return succeeds_cleanly([&](quoin_error* e) { return api_.setup(op, instance_.buffers(), e); });
  }

  void run() {
    const quoin_executor executor = {sizeof(executor), last_task_first, nullptr,
                                     1 + in_.byte() % 5};
    const bool ran = succeeds_cleanly([&](quoin_error* e) { return quoin_run(op_, &executor, e); });
    require(ran == ready_, "run works exactly after a good setup");
    if (!ran) return;
    ++runs_;
    if (instance_.exact()) compare_with_scalar();
  }

  // Leaves zeros in their place.
  std::vector<uint8_t> take_outputs() {
    std::vector<uint8_t> all;
    for (const Array& array : instance_.tensors()) {
      if (!array.is_output) continue;
      all.insert(all.end(), array.block.data(), array.block.data() + array.block.size());
      std::fill_n(array.block.data(), array.block.size(), 0);
    }
    return all;
  }

  void compare_with_scalar() {
    const std::vector<uint8_t> first = take_outputs();
    const quoin_context context = {sizeof(context), "scalar", nullptr, nullptr, nullptr};
    quoin_operator* scalar = nullptr;
    quoin_plan plan;
    const bool accepted = api_.create(&context, instance_.desc(), &scalar, nullptr) == QUOIN_OK &&
                          api_.reshape(scalar, instance_.sizes(), &plan, nullptr) == QUOIN_OK &&
                          set_up(scalar, plan.workspace_size) &&
                          quoin_run(scalar, nullptr, nullptr) == QUOIN_OK;
    require(accepted, "the scalar level accepts what another does");
    require(!accepted || take_outputs() == first, "all levels give the same integers");
    quoin_delete(scalar);
    ready_ = set_up(op_, plan_.workspace_size);  // The scalar operator replaced its workspace.
  }

  void clone() {
    quoin_operator* copy = nullptr;
    require(succeeds([&](quoin_error* e) { return quoin_clone(op_, &copy, e); }), "clone works");
    quoin_delete(op_);
    op_ = copy;
    ready_ = reshaped_ = false;
  }

  Input& in_;
  const Api& api_;
  Instance instance_;
  std::vector<uint8_t> good_sizes_;  // The last that reshape accepted.
  quoin_operator* op_ = nullptr;
  quoin_plan plan_ = {};
  size_t runs_ = 0;
  bool reshaped_ = false;
  bool ready_ = false;
};

}  // namespace

size_t fuzz_calls(Input& input, const quoin_cases::Case& start) {
  return Driver(input, start).drive();
}

}  // namespace quoin_fuzz
