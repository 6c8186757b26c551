// Who allocates what, and what happens when that fails.
#include <atomic>

#include "contract/subject.h"
#include "contract/test_allocator.h"
#include "linear/matmul_case.h"

namespace {
std::atomic<size_t> malloc_calls{0};
}  // namespace

// Counts calls of malloc: through a sanitizer's hook, or else by standing in front of glibc.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define QUOIN_TEST_SANITIZED
#endif
#endif
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#if defined(QUOIN_TEST_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t),
                                                         void (*)(const volatile void*));
const bool malloc_is_counted =
    __sanitizer_install_malloc_and_free_hooks(
        [](const volatile void*, size_t) { malloc_calls.fetch_add(1, std::memory_order_relaxed); },
        [](const volatile void*) {}) != 0;
#elif defined(__GLIBC__)
extern "C" void* __libc_malloc(size_t size);
extern "C" __attribute__((visibility("default"))) void* malloc(size_t size) noexcept {
  malloc_calls.fetch_add(1, std::memory_order_relaxed);
  return __libc_malloc(size);
}
const bool malloc_is_counted = true;
#else
const bool malloc_is_counted = false;
#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace quoin_test {
namespace {

SUBJECT_TEST(only_create_and_clone_call_malloc) {
  if (!malloc_is_counted) GTEST_SKIP() << "no way to count calls of malloc here";
  Operator op;
  size_t before = malloc_calls;
  subject.create(nullptr, subject.desc.get(), op.out(), nullptr);
  ASSERT_GT(malloc_calls, before) << "the counter does not see the library's calls";

  Session session(subject, op);
  ASSERT_OK(session.reshape(2));
  const Struct sizes = subject.sizes.with(subject.api.max_threads_offset, size_t{2});
  const Struct buffers = session.buffers();
  const quoin_executor executor = pool_executor(2);
  quoin_plan plan;
  before = malloc_calls;
  const quoin_status statuses[] = {
      subject.check(nullptr, subject.desc.get(), nullptr),
      subject.reshape(op, sizes.get(), &plan, nullptr), subject.setup(op, buffers.get(), nullptr),
      quoin_run(op, nullptr, nullptr), quoin_run(op, &executor, nullptr)};
  const size_t after = malloc_calls;
  EXPECT_EQ(after, before);
  for (const quoin_status status : statuses) EXPECT_EQ(status, QUOIN_OK);
}

SUBJECT_TEST(only_create_and_clone_call_the_allocator) {
  TestAllocator allocator;
  EXPECT_OK(subject.check(allocator.context(), subject.desc.get(), error()));
  EXPECT_EQ(allocator.calls, 0U);
  Operator op;
  ASSERT_OK(subject.create(allocator.context(), subject.desc.get(), op.out(), error()));
  const size_t calls = allocator.calls;
  EXPECT_GT(calls, 0U);
  EXPECT_TRUE(Session(subject, op).compute() == untroubled_output(subject));
  EXPECT_EQ(allocator.calls, calls);

  const size_t bytes = allocator.live_bytes();
  Operator clone;
  ASSERT_OK(quoin_clone(op, clone.out(), error()));
  EXPECT_GT(allocator.calls, calls);
  EXPECT_LT(allocator.live_bytes() - bytes, 4096U) << "a clone must share the weights";
}

// Returns with a good operator, once `make` has got past the failing call.
void fail_each_allocation(TestAllocator& allocator, Operator& op,
                          const std::function<quoin_status(quoin_operator**)>& make) {
  const size_t bytes = allocator.live_bytes();
  for (size_t spared = 0; !failed(); ++spared) {
    allocator.failing_call = allocator.calls + spared;
    const quoin_status status = make(op.out());
    if (allocator.calls <= allocator.failing_call) {
      EXPECT_OK(status);
      EXPECT_GT(spared, 0U);
      break;
    }
    EXPECT_REFUSED(status, QUOIN_OUT_OF_MEMORY, "allocator");
    EXPECT_EQ(static_cast<quoin_operator*>(op), nullptr);
    EXPECT_EQ(allocator.live_bytes(), bytes);
  }
  allocator.failing_call = SIZE_MAX;
}

SUBJECT_TEST(each_allocation_fails_in_turn) {
  TestAllocator allocator;
  Operator op;
  fail_each_allocation(allocator, op, [&](quoin_operator** out) {
    return subject.create(allocator.context(), subject.desc.get(), out, error());
  });
  Operator clone;
  fail_each_allocation(allocator, clone,
                       [&](quoin_operator** out) { return quoin_clone(op, out, error()); });
  EXPECT_TRUE(Session(subject, op).compute() == untroubled_output(subject));
  op.reset();
  EXPECT_TRUE(Session(subject, clone).compute() == untroubled_output(subject));
}

TEST(contract, a_blob_in_place_is_not_copied) {
  const MatmulCase matmul = random_matmul(kF32, kS8, 1, 2048, 64);
  const Blob bytes = pack(matmul, nullptr);
  for (const size_t offset : {0, 1}) {
    const Buffer blob(offset + bytes.size(), Guard::kBefore);
    std::memcpy(blob.data() + offset, bytes.data(), bytes.size());
    quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
    desc.input_type = desc.output_type = kF32;
    ASSERT_OK(quoin_matmul_describe_packed(blob.data() + offset, bytes.size(), &desc, error()));
    TestAllocator allocator;
    Operator op;
    fail_each_allocation(allocator, op, [&](quoin_operator** out) {
      return quoin_matmul_create(allocator.context(), &desc, out, error());
    });
    EXPECT_EQ(allocator.live_bytes() < bytes.size() / 8, offset == 0) << allocator.live_bytes();
  }
}

TEST(contract, packed_4_bit_weights_stay_small) {
  // 4.5 bits a weight with f16 scales. The rest allows for column sums and the header.
  const MatmulCase matmul = random_matmul(kF32, kQ40, 1, 1024, 64);
  for (const char* name : supported_levels()) {
    const quoin_context capped = context_for(name);
    EXPECT_LT(pack(matmul, &capped).size(), 1024 * 64 * 48 / 80) << name;
  }
}

constexpr size_t kWorkspacePerThread = size_t{2} << 20;

LEVEL_TEST(contract, conv2d_workspace_does_not_grow_with_the_image) {
  for (const quoin_type type : {kS8, kF32}) {
    const std::vector<float> weights(size_t{64} * 64 * 4 * 4);
    quoin_conv2d_desc desc = QUOIN_CONV2D_DESC_INIT;
    desc.input_type = desc.weight_type = desc.output_type = type;
    desc.input_channels = desc.output_channels = 64;
    desc.kernel_height = desc.kernel_width = 4;
    desc.stride_height = desc.stride_width = 2;
    desc.weights = weights.data();
    for (int variant = 0; variant < 8; ++variant) {
      desc.groups = (variant & 2) == 0 ? 1 : 64;
      desc.input_layout = desc.output_layout = variant < 4 ? QUOIN_LAYOUT_NHWC : QUOIN_LAYOUT_NCHW;
      TestAllocator allocator;
      quoin_context capped = *allocator.context();
      capped.max_level = level();
      Operator op;
      ASSERT_OK((variant % 2 == 0 ? quoin_conv2d_transpose_create : quoin_conv2d_create)(
          &capped, &desc, op.out(), error()));
      const size_t calls = allocator.calls;
      quoin_conv2d_sizes sizes = QUOIN_CONV2D_SIZES_INIT;
      sizes.height = sizes.width = 512;
      sizes.pad_top = sizes.pad_left = sizes.pad_bottom = sizes.pad_right = 1;
      for (int i = 0; i <= draws(1000); ++i) {
        quoin_plan plan;
        ASSERT_OK(quoin_conv2d_reshape(op, &sizes, &plan, error()));
        ASSERT_LT(plan.workspace_size, sizes.max_threads * kWorkspacePerThread)
            << sizes.height << "x" << sizes.width << ", " << quoin_operator_kernels(op);
        sizes.height = rng().log_size(2, 100'000);
        sizes.width = rng().log_size(2, 1'000'000 / sizes.height);
        sizes.max_threads = rng().size(1, 8);
      }
      EXPECT_EQ(allocator.calls, calls);
    }
  }
}

// Only quantizing on the fly may add M * K bytes; weights at setup are packed a panel at a time.
LEVEL_TEST(contract, matmul_workspace_does_not_grow_with_the_matrices) {
  for (const Dims& types : {Dims{kF32, kF32}, Dims{kU8, kS8}, Dims{kQp8, kS8}, Dims{kF32, kS8}}) {
    quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
    desc.input_type = types[0];
    desc.weight_type = types[1];
    desc.output_type = kF32;
    desc.flags = QUOIN_FLAG_WEIGHTS_AT_SETUP;
    Operator op;
    ASSERT_OK(quoin_matmul_create(context(), &desc, op.out(), error()));
    const size_t m = 5000;
    const size_t k = 2048;
    quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
    sizes.input_shape = to_shape({m, k});
    sizes.weight_shape = to_shape({20000, k});
    quoin_plan plan;
    ASSERT_OK(quoin_matmul_reshape(op, &sizes, &plan, error()));
    const bool on_the_fly = types == Dims{kF32, kS8};
    EXPECT_LT(plan.workspace_size, kWorkspacePerThread + (on_the_fly ? m * k : 0))
        << quoin_operator_kernels(op);
  }
}

}  // namespace
}  // namespace quoin_test
