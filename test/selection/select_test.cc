#include "elementwise/operands.h"

namespace quoin_test::elementwise {
namespace {

// Where in a tensor of shape `from` lies the element that goes to `index` of `to`.
size_t source_of(size_t index, const Dims& from, const Dims& to) {
  size_t source = 0;
  for (size_t back = 1, stride = 1; back <= from.size(); stride *= from[from.size() - back++]) {
    source += index % to[to.size() - back] % from[from.size() - back] * stride;
    index /= to[to.size() - back];
  }
  return source;
}

Dims common_shape(const std::vector<Dims>& shapes) {
  Dims common;
  for (const Dims& dims : shapes) {
    if (dims.size() > common.size()) common.insert(common.begin(), dims.size() - common.size(), 1);
    for (size_t back = 1; back <= dims.size(); ++back) {
      if (dims[dims.size() - back] != 1) common[common.size() - back] = dims[dims.size() - back];
    }
  }
  return common;
}

void check_select(quoin_type type, const Dims& condition_dims, const Dims& a_dims,
                  const Dims& b_dims) {
  SCOPED_TRACE(type_name(type) + to_string(condition_dims) + to_string(a_dims) + to_string(b_dims));
  const Dims dims = common_shape({condition_dims, a_dims, b_dims});
  Values truths(product(condition_dims));
  for (double& truth : truths) truth = rng().one_in(2) ? 0 : rng().size(1, 255);
  const Values a_values = rng().values(type, product(a_dims));
  const Values b_values = rng().values(type, product(b_dims));
  const bool in_place = b_dims == dims && rng().one_in(2);
  const Layout layouts[] = {random_layout(condition_dims), random_layout(a_dims),
                            random_layout(b_dims)};
  const Layout to = in_place ? layouts[2] : random_layout(dims);
  quoin_select_sizes sizes = QUOIN_SELECT_SIZES_INIT;
  sizes.max_threads = random_threads();
  layouts[0].write(&sizes.condition_shape, sizes.condition_strides);
  layouts[1].write(&sizes.a_shape, sizes.a_strides);
  layouts[2].write(&sizes.b_shape, sizes.b_strides);
  to.write(nullptr, sizes.output_strides);
  const Tensor condition(kU8, layouts[0].offsets(), rng().guard(), truths);
  const Tensor a(type, layouts[1].offsets(), rng().guard(), a_values);
  const Tensor b(type, layouts[2].offsets(), rng().guard(), b_values);
  Tensor output(type, to.offsets(), rng().guard());
  if (in_place) output.set(b_values);

  const quoin_select_desc desc = {sizeof desc, static_cast<uint32_t>(type_size(type)), 0};
  const quoin_select_buffers buffers = {
      sizeof buffers, condition.data(), a.data(), (in_place ? output : b).data(),
      output.data(),  nullptr,          0};
  Operator op;
  quoin_plan plan{};
  ASSERT_OK(quoin_select_create(context(), &desc, op.out(), error()));
  ASSERT_OK(quoin_select_reshape(op, &sizes, &plan, error()));
  ASSERT_EQ(to_dims(plan.output_shape), dims);
  ASSERT_OK(quoin_select_setup(op, &buffers, error()));
  ASSERT_OK(run(op, sizes.max_threads, error()));
  Values expected;
  for (size_t i = 0; i < product(dims); ++i) {
    expected.push_back(truths[source_of(i, condition_dims, dims)] != 0
                           ? a_values[source_of(i, a_dims, dims)]
                           : b_values[source_of(i, b_dims, dims)]);
  }
  EXPECT_TRUE(same(output.get(), expected));
}

LEVEL_TEST(select, random) {
  for (int i = 0; i < draws(300) && !failed(); ++i) {
    const Dims dims = random_dims(3000);
    check_select(rng().pick({kU8, kF16, kS32}), random_part(dims), random_part(dims),
                 random_part(dims));
  }
}

LEVEL_TEST(select, scalars_and_long_rows) {
  const Dims dims = {small_run() ? 3U : 101U, 1001};
  for (const quoin_type type : {kU8, kF16, kS32}) {
    check_select(type, dims, {}, {});
    check_select(type, {dims[1]}, {}, dims);
    check_select(type, {dims[0], 1}, dims, {dims[0], 1});
  }
}

TEST(select, refuses_bad_arguments) {
  quoin_select_desc desc = {sizeof desc, 3, 0};
  EXPECT_UNSUPPORTED(quoin_select_check(nullptr, &desc, error()), "element_size");
  desc.element_size = 1;
  Operator op;
  ASSERT_OK(quoin_select_create(nullptr, &desc, op.out(), error()));
  quoin_select_sizes sizes = QUOIN_SELECT_SIZES_INIT;
  sizes.condition_shape = to_shape({3});
  sizes.b_shape = to_shape({2});
  EXPECT_INVALID(quoin_select_reshape(op, &sizes, nullptr, error()), "b_shape");
  sizes.b_shape = to_shape({1});
  ASSERT_OK(quoin_select_reshape(op, &sizes, nullptr, error()));
  uint8_t data[8] = {};
  const quoin_select_buffers buffers = {sizeof buffers, data, data, data + 4, data + 4, nullptr, 0};
  EXPECT_INVALID(quoin_select_setup(op, &buffers, error()), "in place");
}

}  // namespace
}  // namespace quoin_test::elementwise
