// QUOIN_FLAG_F32_AS_BF16 as an option of a program.
#include "support/bf16.h"

#include "contract/test_allocator.h"
#include "graph/runs.h"

namespace quoin_test {
namespace {

// Each is a little more than a multiple of a quarter, and rounds to that.
Array nearly(Array array) {
  for (double& element : array.elements) element *= 1 + 0x1p-10;
  return array;
}

// Programs with and without the flag share one cache, and each gets weights of its own kind.
TEST(bf16, programs_round_only_with_the_flag) {
  for (const bool convolves : {false, true}) {
    TestAllocator allocator;
    Net net(allocator.context());
    const Array weights = quarters(convolves ? Sizes{128, 256, 1, 1} : Sizes{256, 128});
    const Array input = quarters(convolves ? Sizes{1, 256, 2, 2} : Sizes{3, 256});
    const Id x = net.input(input.sizes);
    const Id w = net.constant(weights, {}, 7);
    const Ids outputs = {convolves ? net.convolve(x, w, QUOIN_LAYOUT_NCHW)
                                   : net.op(QUOIN_OP_PRODUCT, {x, w})};
    quoin_program_desc desc = program_desc(net, outputs);
    ASSERT_OK(quoin_weight_cache_create(&desc.cache, error()));
    const Program plain(desc, net);
    desc.flags |= kAsBf16;
    auto first = std::make_unique<Program>(desc, net);
    const size_t before = allocator.live_bytes();
    const Program second(desc, net);
    EXPECT_LT(allocator.live_bytes() - before, weights.elements.size());
    quoin_weight_cache_delete(desc.cache);
    first.reset();

    const Arrays rounded = Session(plain)({input});
    const Arrays unrounded = Session(plain)({nearly(input)});
    EXPECT_FALSE(agree(rounded, unrounded));
    EXPECT_TRUE(agree(Session(second)({nearly(input)}), has_bf16() ? rounded : unrounded));
  }
}

}  // namespace
}  // namespace quoin_test
