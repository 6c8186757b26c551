// Arbitrary descriptors and call sequences, for every operator. Beyond what the sanitizers see, a
// run must be allowed exactly after a good setup, and integer results must equal the scalar
// level's.
#include "fuzz/elementwise.h"
#include "fuzz/linear.h"

namespace quoin_fuzz {
namespace {

void last_task_first(void* /*data*/, quoin_task task, void* task_data, size_t tasks) {
  while (tasks > 0) task(task_data, --tasks);
}

template <typename Target>
class Driver {
 public:
  Driver(Input& input, Target target) : in_(input), target_(target) {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() { quoin_delete(op_); }

  void drive() {
    if (!create()) return;
    for (int step = 0; step < 12 && (step < 3 || !in_.exhausted()); ++step) {
      // Zero bytes give the calls in their proper order.
      const uint32_t drawn = in_.byte();
      switch (drawn < 160 ? step % 3 : drawn % 4) {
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
  }

 private:
  bool create() {
    const quoin_context context = in_.context();
    target_.draw_desc(in_);
    if (in_.rarely()) target_.desc.struct_size = in_.byte() % (sizeof(target_.desc) + 1);
    const auto check = [&](quoin_error* e) { return target_.check(&context, &target_.desc, e); };
    const bool plausible = succeeds(check);
    if (plausible && target_.desc.struct_size == sizeof(target_.desc)) target_.draw_constants(in_);
    if (in_.too_large || (plausible && target_.desc.struct_size != sizeof(target_.desc))) {
      return false;
    }
    const bool checked = succeeds(check);
    const bool created =
        succeeds([&](quoin_error* e) { return target_.create(&context, &target_.desc, &op_, e); });
    require(checked || !created, "create refuses what check refuses");
    require(created == (op_ != nullptr), "only a good create gives a handle");
    return created;
  }

  void reshape() {
    target_.draw_sizes(in_);
    target_.sizes.max_threads = in_.size(1, 4);
    ready_ = false;
    reshaped_ =
        succeeds([&](quoin_error* e) { return target_.reshape(op_, &target_.sizes, &plan_, e); });
  }

  void setup() {
    in_.too_large = reshaped_ && plan_.workspace_size > 1 << 22;
    if (reshaped_)
      output_bytes_ = static_cast<size_t>(std::min(target_.draw_buffers(in_, plan_), 1e9));
    if (in_.too_large) {
      ready_ = reshaped_ = false;
      target_.reshape(op_, nullptr, &plan_, nullptr);
      return;
    }
    ready_ = lend_workspace_and_setup(op_, plan_, workspace_);
    require(reshaped_ || !ready_, "setup needs a good reshape");
  }

  bool lend_workspace_and_setup(quoin_operator* op, const quoin_plan& plan,
                                std::vector<uint8_t>& workspace) {
    const size_t size = reshaped_ ? plan.workspace_size : 0;
    const size_t offset = in_.byte() % 64;
    workspace = std::vector<uint8_t>(offset + size, 0xFF);
    target_.buffers.workspace = workspace.data() + offset;
    target_.buffers.workspace_size = size;
    return succeeds([&](quoin_error* e) { return target_.setup(op, &target_.buffers, e); });
  }

  void run() {
    const quoin_executor executor = {sizeof(executor), last_task_first, nullptr,
                                     1 + in_.byte() % 5};
    require(succeeds([&](quoin_error* e) { return quoin_run(op_, &executor, e); }) == ready_,
            "run works exactly after a good setup");
    if (ready_ && target_.exact() && output_bytes_ != 0) compare_with_scalar();
  }

  void compare_with_scalar() {
    const auto* output = static_cast<const uint8_t*>(target_.buffers.output);
    const std::vector<uint8_t> first(output, output + output_bytes_);
    const quoin_context context = {sizeof(context), "scalar", nullptr, nullptr, nullptr};
    quoin_operator* scalar = nullptr;
    quoin_plan plan;
    std::vector<uint8_t> workspace;
    if (target_.create(&context, &target_.desc, &scalar, nullptr) == QUOIN_OK &&
        target_.reshape(scalar, &target_.sizes, &plan, nullptr) == QUOIN_OK &&
        lend_workspace_and_setup(scalar, plan, workspace)) {
      quoin_run(scalar, nullptr, nullptr);
      require(std::equal(first.begin(), first.end(), output), "all levels give the same integers");
    }
    quoin_delete(scalar);
  }

  void clone() {
    quoin_operator* copy = nullptr;
    require(succeeds([&](quoin_error* e) { return quoin_clone(op_, &copy, e); }), "clone works");
    quoin_delete(op_);
    op_ = copy;
    ready_ = reshaped_ = false;
  }

  Input& in_;
  Target target_;
  quoin_operator* op_ = nullptr;
  quoin_plan plan_ = {};
  std::vector<uint8_t> workspace_;
  size_t output_bytes_ = 0;
  bool reshaped_ = false;
  bool ready_ = false;
};

}  // namespace
}  // namespace quoin_fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace quoin_fuzz;  // NOLINT(google-build-using-namespace)
  Input input(data, size);
  const uint32_t kind = input.byte() % 11;
  if (kind < 4) Driver(input, Conv2d(kind < 2)).drive();
  if (kind == 4 || kind == 5) Driver(input, Matmul()).drive();
  if (kind == 6) Driver(input, Convert()).drive();
  if (kind == 7) Driver(input, Add()).drive();
  if (kind == 8) Driver(input, Requantize()).drive();
  if (kind == 9) Driver(input, Prelu()).drive();
  if (kind == 10) Driver(input, Unary()).drive();
  return 0;
}
