// A convolution with post-operations gives the bits of the separate operators.
#include "linear/conv2d_case.h"

namespace quoin_test {
namespace {

// result = hard_swish(convolution + addend), which may change the type.
class FusedLayer {
 public:
  FusedLayer(const ConvCase& conv, quoin_type last_type) : conv_(conv), last_type_(last_type) {
    const quoin_type type = conv.layer.output_type;
    quoin_binary_desc add = QUOIN_BINARY_DESC_INIT;
    add.a_type = add.b_type = add.output_type = type;
    add.a_quantization = conv.layer.output_quantization;
    add.b_quantization = add.output_quantization = {9, conv.layer.output_quantization.scale * 1.5F};
    EXPECT_OK(quoin_binary_create(context(), &add, add_.out(), error()));
    quoin_function_desc swish = QUOIN_FUNCTION_DESC_INIT;
    swish.function = QUOIN_FUNCTION_HARD_SWISH;
    swish.input_type = type;
    swish.output_type = last_type;
    swish.input_quantization = swish.output_quantization = add.output_quantization;
    EXPECT_OK(quoin_function_create(context(), &swish, swish_.out(), error()));
  }

  // With `stages` of them, each either fused or run by itself. Tensors are in the output's layout.
  Values run(bool fused, size_t stages, const Dims& addend_dims, const Values& addend) const {
    const quoin_post_op chain[] = {{add_, QUOIN_POST_PREVIOUS, QUOIN_POST_TENSOR},
                                   {swish_, QUOIN_POST_PREVIOUS, QUOIN_POST_PREVIOUS}};
    ConvCase conv = conv_;
    conv.desc.post_ops = fused ? chain : nullptr;
    conv.desc.post_op_count = fused ? 2 : 0;
    conv.sizes.max_post_ops = stages;
    conv.sizes.max_threads = rng().pick({1, 2, 7});
    Operator op;
    quoin_plan plan{};
    EXPECT_OK(create(conv, op));
    EXPECT_OK(quoin_conv2d_reshape(op, &conv.sizes, &plan, error()));
    if (failed()) return {};

    const quoin_type type = conv.layer.output_type;
    const size_t count = product(conv.output_dims());
    const Tensor input(conv.layer.input_type, rng().guard(), conv.input);
    Tensor second(type, dense(addend.size()), rng().guard());
    second.set(addend);
    const Tensor first(type, dense(count), rng().guard());
    const Tensor last(last_type_, dense(count), rng().guard());
    const bool in_place = fused && stages != 0 && addend.size() == count &&
                          (stages == 1 || last_type_ == type) && rng().one_in(2);
    const Tensor& unfused_result = stages == 2 ? last : first;
    const Tensor& result = in_place ? second : unfused_result;
    const quoin_post_tensor tensors[2] = {{second.data(), to_shape(addend_dims), {}}};
    const Workspace workspace(plan, rng());
    quoin_conv2d_buffers buffers = QUOIN_CONV2D_BUFFERS_INIT;
    buffers.input = input.data();
    buffers.output = fused ? result.data() : first.data();
    buffers.input_quantization = conv.layer.input_quantization;
    buffers.post_tensors = fused ? tensors : nullptr;
    workspace.lend_to(buffers);
    EXPECT_OK(quoin_conv2d_setup(op, &buffers, error()));
    EXPECT_OK(quoin_test::run(op, conv.sizes.max_threads, error()));
    if (!fused && stages >= 1) add(plan.output_shape, tensors[0], first);
    if (!fused && stages == 2) swish(plan.output_shape, first, last);
    return result.get();
  }

 private:
  void add(const quoin_shape& shape, const quoin_post_tensor& addend, const Tensor& sum) const {
    quoin_binary_sizes sizes = QUOIN_BINARY_SIZES_INIT;
    sizes.a_shape = shape;
    sizes.b_shape = addend.shape;
    const quoin_binary_buffers buffers = {sizeof buffers, sum.data(), addend.data,
                                          sum.data(),     nullptr,    0};
    EXPECT_OK(quoin_binary_reshape(add_, &sizes, nullptr, error()));
    EXPECT_OK(quoin_binary_setup(add_, &buffers, error()));
    EXPECT_OK(quoin_run(add_, nullptr, error()));
  }
  void swish(const quoin_shape& shape, const Tensor& input, const Tensor& output) const {
    quoin_function_sizes sizes = QUOIN_FUNCTION_SIZES_INIT;
    sizes.shape = shape;
    const quoin_function_buffers buffers = {sizeof buffers, input.data(), output.data(), nullptr,
                                            0};
    EXPECT_OK(quoin_function_reshape(swish_, &sizes, nullptr, error()));
    EXPECT_OK(quoin_function_setup(swish_, &buffers, error()));
    EXPECT_OK(quoin_run(swish_, nullptr, error()));
  }

  const ConvCase& conv_;
  quoin_type last_type_;
  Operator add_;
  Operator swish_;
};

void expect_same_bits(ConvCase conv) {
  const quoin_type type = rng().pick({kF32, kU8, kS8});
  conv.layer = random_layer(type, type, conv.desc.output_channels);
  if (type == kF32) conv.layer.flags = QUOIN_FLAG_F32_WINOGRAD;
  if (conv.layer.output_type == kS32) conv.layer.output_type = type;
  draw_values(conv);
  draw_output_range(conv.layer, reference(conv));
  SCOPED_TRACE(to_string(conv));

  Dims dims = conv.output_dims();
  if (conv.desc.output_layout == QUOIN_LAYOUT_NCHW) dims = {dims[0], dims[3], dims[1], dims[2]};
  const bool broadcasts = rng().one_in(2);
  for (size_t& size : dims) size = broadcasts && rng().one_in(2) ? 1 : size;
  const Values addend = rng().values(conv.layer.output_type, product(dims));
  const FusedLayer layer(conv, rng().one_in(3) ? rng().pick({kF32, kU8}) : conv.layer.output_type);
  const size_t stages = rng().pick({0, 1, 2, 2, 2});
  EXPECT_TRUE(same(layer.run(true, stages, dims, addend), layer.run(false, stages, dims, addend)))
      << stages << " stages, addend " << to_string(dims);
}

ConvCase draw_case(size_t height, size_t width) {
  ConvCase conv;
  conv.transposed = rng().one_in(4);
  conv.desc.groups = rng().pick({1, 1, 3, 21});
  const bool depthwise = conv.desc.groups == 21;
  conv.set_input(rng().size(1, 3), height, width,
                 conv.desc.groups * (depthwise ? 1 : rng().pick({2, 16})));
  conv.set_kernel(3, 3, conv.desc.groups * (depthwise ? 1 : rng().pick({1, 3, 16})));
  conv.set_stride(rng().pick({1, 1, 2}));
  conv.set_padding(1, 1, 1, 1);
  if (rng().one_in(2)) conv.sizes.winograd = QUOIN_WINOGRAD_ALWAYS;
  if (rng().one_in(3)) conv.desc.output_layout = QUOIN_LAYOUT_NCHW;
  return conv;
}

LEVEL_TEST(conv2d, post_ops_give_the_separate_operators_bits) {
  for (int i = 0; i < draws(48) && !failed(); ++i) {
    expect_same_bits(draw_case(rng().size(1, 9), rng().size(1, 12)));
  }
}

LEVEL_TEST(conv2d, post_ops_on_many_bands) {
  SKIP_IF_SMALL();
  for (int i = 0; i < 3 && !failed(); ++i) {
    ConvCase conv = i == 0 ? draw_case(2, 2000) : draw_case(70, 60);
    conv.sizes.batch = 1;
    conv.transposed = false;
    expect_same_bits(conv);
  }
}

}  // namespace
}  // namespace quoin_test
