// Running convert on guarded tensors.
#ifndef QUOIN_TEST_ELEMENTWISE_CONVERT_H_
#define QUOIN_TEST_ELEMENTWISE_CONVERT_H_

#include "elementwise/reference.h"

namespace quoin_test::elementwise {

inline quoin_convert_desc convert_desc(quoin_type input, quoin_type output, uint32_t flags = 0) {
  quoin_convert_desc desc = QUOIN_CONVERT_DESC_INIT;
  desc.input_type = input;
  desc.output_type = output;
  desc.flags = flags;
  return desc;
}

struct Converted {
  Values output;  // For qp8, its bytes.
  std::vector<quoin_quantization> computed;
};

// With random strides, guards and threads. Fails the test if a call does.
inline Converted convert(const quoin_convert_desc& desc, size_t rows, const Values& values,
                         const std::vector<quoin_quantization>& given = {}) {
  SCOPED_TRACE(format("%s to %s", type_name(desc.input_type), type_name(desc.output_type)));
  const bool qp8 = desc.output_type == kQp8;
  const size_t channels = rows == 0 ? 5 : values.size() / rows;
  const auto stride = [&] { return channels + (rng().one_in(2) ? 0 : rng().size(1, 9)); };
  const quoin_convert_sizes sizes = {sizeof sizes,     rows,     channels,
                                     random_threads(), stride(), qp8 ? 0 : stride()};
  Operator op;
  quoin_plan plan{};
  EXPECT_OK(quoin_convert_create(context(), &desc, op.out(), error()));
  EXPECT_OK(quoin_convert_reshape(op, &sizes, &plan, error()));
  if (!qp8) {
    EXPECT_EQ(to_dims(plan.output_shape), (Dims{rows, channels}));
  }
  const Tensor input(desc.input_type, strided({rows, channels}, {sizes.input_row_stride, 1}),
                     rng().guard(), values);
  const Tensor output(qp8 ? kU8 : desc.output_type,
                      qp8 ? dense(plan.output_shape.dims[0])
                          : strided({rows, channels}, {sizes.output_row_stride, 1}),
                      rng().guard());
  size_t sets = desc.output_type == kQd8 || desc.output_type == kQdu8 ? rows : 0;
  if (desc.flags == QUOIN_FLAG_DYNAMIC) sets = 1;
  const Buffer computed(sets * sizeof(quoin_quantization), rng().guard());
  const Workspace workspace(plan, rng());
  const quoin_convert_buffers buffers = {sizeof buffers,   input.data(),
                                         output.data(),    workspace.data(),
                                         workspace.size(), computed.as<quoin_quantization>(),
                                         given.data(),     given.size()};
  EXPECT_OK(quoin_convert_setup(op, &buffers, error()));
  EXPECT_OK(run(op, sizes.max_threads, error()));
  return {output.get(), computed.to_vector<quoin_quantization>()};
}

inline Values as_values(const std::vector<quoin_quantization>& sets) {
  Values values;
  for (const quoin_quantization& set : sets) {
    values.push_back(set.zero_point);
    values.push_back(set.scale);
  }
  return values;
}

}  // namespace quoin_test::elementwise

#endif  // QUOIN_TEST_ELEMENTWISE_CONVERT_H_
