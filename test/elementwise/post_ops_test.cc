// Random chains behind a matmul, against the separate operators.
#include <deque>

#include "elementwise/operands.h"

namespace quoin_test::elementwise {
namespace {

constexpr quoin_post_source kPrevious = QUOIN_POST_PREVIOUS;
constexpr quoin_post_source kFirst = QUOIN_POST_FIRST;
constexpr quoin_post_source kTensor = QUOIN_POST_TENSOR;

// A matmul of depth 3, whose results are floats or codes.
class Product {
 public:
  Product(const Dims& dims, quoin_type type)
      : weights_(kS8, rng().guard(), rng().values(kS8, 3 * dims.back())),
        input_(kU8, rng().guard(), rng().values(kU8, 3 * product(dims) / dims.back())) {
    desc.input_type = kU8;
    desc.weight_type = kS8;
    desc.output_type = type;
    desc.k = 3;
    desc.n = static_cast<uint32_t>(dims.back());
    desc.weights = weights_.data();
    desc.input_quantization = {128, 1e-4F};
    desc.output_quantization = {100, 0.03F};
    sizes.input_shape = to_shape(dims);
    sizes.input_shape.dims[dims.size() - 1] = 3;
    sizes.max_threads = random_threads();
  }

  quoin_status run_into(void* output, const quoin_post_tensor* tensors) const {
    Operator op;
    quoin_plan plan{};
    quoin_status status = quoin_matmul_create(context(), &desc, op.out(), error());
    if (status == QUOIN_OK) status = quoin_matmul_reshape(op, &sizes, &plan, error());
    if (status != QUOIN_OK) return status;
    const Workspace workspace(plan, rng());
    quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
    buffers.input = input_.data();
    buffers.output = output;
    buffers.post_tensors = tensors;
    workspace.lend_to(buffers);
    status = quoin_matmul_setup(op, &buffers, error());
    return status == QUOIN_OK ? run(op, sizes.max_threads, error()) : status;
  }

  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;

 private:
  Tensor weights_;
  Tensor input_;
};

struct Operand {
  quoin_type type;
  Dims dims;
  Values values;
};

// Grows by random stages, and runs each by itself as it goes.
struct Chain {
  explicit Chain(const Operand& start) : first(start), last(start) {}

  void add_function() {
    const quoin_post_source source = rng().pick({kPrevious, kPrevious, kPrevious, kFirst});
    const Operand& input = source == kFirst ? first : last;
    const quoin_function_desc desc = random_function(
        rng().size(QUOIN_FUNCTION_ABS, QUOIN_FUNCTION_GELU_TANH), input.type, any_type());
    Operator& op = operators.emplace_back();
    EXPECT_OK(quoin_function_create(context(), &desc, op.out(), error()));
    last = {desc.output_type, first.dims, run_function(op, desc, first.dims, input.values)};
    stages.push_back({op, source, 99});
    tensors.emplace_back();
  }

  void add_binary() {
    const Dims dims = random_part(first.dims);
    add_binary(rng().size(0, QUOIN_BINARY_PRELU), {any_type(), dims, {}},
               rng().pick({kTensor, kTensor, kTensor, kFirst}), any_type());
  }

  // A residual, a bias, a scale or a slope: the stages that run together in one pass.
  void add_float_binary() {
    const Dims dims = rng().one_in(2) ? first.dims : Dims{first.dims.back()};
    add_binary(rng().pick({QUOIN_BINARY_ADD, QUOIN_BINARY_MULTIPLY, QUOIN_BINARY_PRELU}),
               {kF32, dims, {}}, kTensor, kF32);
  }

  void add_binary(quoin_binary_operation operation, Operand second, quoin_post_source source,
                  quoin_type output_type) {
    second.values = rng().values(second.type, product(second.dims));
    quoin_post_source sources[] = {kPrevious, source};
    if (rng().one_in(3)) std::swap(sources[0], sources[1]);
    const Operand* by_source[] = {&last, &first, &second};
    const Operand& a = *by_source[sources[0]];
    const Operand& b = *by_source[sources[1]];
    const quoin_binary_desc desc = random_binary(operation, a.type, b.type, output_type);
    Operator& op = operators.emplace_back();
    EXPECT_OK(quoin_binary_create(context(), &desc, op.out(), error()));
    last = {desc.output_type, first.dims,
            run_binary(op, desc, a.dims, a.values, b.dims, b.values, first.dims)};
    stages.push_back({op, sources[0], sources[1]});
    const Layout layout = random_layout(second.dims);
    quoin_post_tensor& tensor = tensors.emplace_back();
    tensor.data =
        memory.emplace_back(second.type, layout.offsets(), rng().guard(), second.values).data();
    layout.write(&tensor.shape, tensor.strides);
    if (second.dims != first.dims) return;
    residual = second;
    residual_stage = stages.size() - 1;
  }

  Operand first;
  Operand last;
  Operand residual{};  // The last second tensor that is not broadcast.
  size_t residual_stage = 0;
  std::vector<quoin_post_op> stages;
  std::vector<quoin_post_tensor> tensors;
  std::deque<Operator> operators;
  std::deque<Tensor> memory;
};

void check_chain(const Dims& dims, size_t stages, bool of_floats = false) {
  SCOPED_TRACE(to_string(dims) + format(", %zu stages", stages));
  Product layer(dims, of_floats ? kF32 : any_type());
  const Tensor plain(layer.desc.output_type, dense(product(dims)), rng().guard());
  ASSERT_OK(layer.run_into(plain.data(), nullptr));
  Chain chain({layer.desc.output_type, dims, plain.get()});
  while (of_floats && chain.stages.size() < stages) chain.add_float_binary();
  while (chain.stages.size() < stages) rng().one_in(3) ? chain.add_function() : chain.add_binary();
  layer.desc.post_ops = chain.stages.data();
  layer.desc.post_op_count = stages;

  const size_t stride = dims.back() + rng().pick({0, 0, 5});
  layer.sizes.output_row_stride = stride;
  Tensor output(chain.last.type, strided({product(dims) / dims.back(), dims.back()}, {stride, 1}),
                rng().guard());
  if (chain.residual.type == chain.last.type) {
    output.set(chain.residual.values);
    quoin_post_tensor& tensor = chain.tensors[chain.residual_stage];
    tensor = {output.data(), to_shape(dims), {}};
    tensor.strides[dims.size() - 2] = stride;
  }
  ASSERT_OK(layer.run_into(output.data(), chain.tensors.data()));
  EXPECT_TRUE(same(output.get(), chain.last.values));
}

LEVEL_TEST(post_ops, chains_have_the_bits_of_separate_operators) {
  for (int i = 0; i < draws(40) && !failed(); ++i) {
    Dims dims = {rng().log_size(1, 20), rng().log_size(1, 70)};
    while (dims.size() < 4 && rng().one_in(2)) dims.insert(dims.begin(), rng().size(1, 3));
    check_chain(dims, rng().size(1, QUOIN_MAX_POST_OPS));
  }
}

LEVEL_TEST(post_ops, chains_of_floats_have_those_bits_too) {
  for (int i = 0; i < draws(60) && !failed(); ++i) {
    const size_t columns = rng().one_in(3) ? rng().size(1, 150) : 8 * rng().size(1, 36);
    check_chain({rng().size(1, 2), rng().size(1, 40), columns}, rng().size(1, 3), true);
  }
}

LEVEL_TEST(post_ops, blocks_larger_than_a_tile) {
  SKIP_IF_SMALL();
  check_chain({2, 9001}, 3);
  check_chain({2, 700, 13}, 3);
}

TEST(post_ops, bad_arguments) {
  Product layer({2, 4}, kF32);
  const quoin_binary_desc desc = random_binary(QUOIN_BINARY_ADD, kF32, kU8, kF32);
  Operator add;
  Operator other;
  ASSERT_OK(quoin_binary_create(nullptr, &desc, add.out(), error()));
  ASSERT_OK(quoin_matmul_create(nullptr, &layer.desc, other.out(), error()));
  float output[8] = {};
  const auto run_stage = [&](const quoin_post_op& stage, const quoin_post_tensor* tensor) {
    layer.desc.post_ops = &stage;
    const quoin_status status = layer.run_into(output, tensor);
    layer.desc.post_ops = nullptr;
    return status;
  };
  layer.desc.post_op_count = QUOIN_MAX_POST_OPS + 1;
  EXPECT_UNSUPPORTED(layer.run_into(output, nullptr), "post_op_count");
  layer.desc.post_op_count = 1;
  EXPECT_INVALID(layer.run_into(output, nullptr), "post_ops is NULL");
  EXPECT_INVALID(run_stage({nullptr, kPrevious, kTensor}, nullptr), "post_ops[0].op");
  EXPECT_INVALID(run_stage({other, kPrevious, kTensor}, nullptr), "matmul");
  EXPECT_INVALID(run_stage({add, kTensor, kTensor}, nullptr), "QUOIN_POST_TENSOR");
  EXPECT_INVALID(run_stage({add, 3, kTensor}, nullptr), "post_ops[0].a");
  EXPECT_INVALID(run_stage({add, kPrevious, kFirst}, nullptr), "takes U8");

  const quoin_post_op stage = {add, kPrevious, kTensor};
  EXPECT_INVALID(run_stage(stage, nullptr), "post_tensors");
  quoin_post_tensor tensor = {nullptr, {1, {4}}, {}};
  EXPECT_INVALID(run_stage(stage, &tensor), "post_tensors[0] is NULL");
  tensor.data = output;
  EXPECT_INVALID(run_stage(stage, &tensor), "output is post_tensors[0]");
  tensor.shape = {3, {2, 2, 4}};
  EXPECT_INVALID(run_stage(stage, &tensor), "post_tensors[0].shape");
}

}  // namespace
}  // namespace quoin_test::elementwise
