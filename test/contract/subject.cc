#include "contract/subject.h"

namespace quoin_test {
namespace {

constexpr size_t kRows = 96;
constexpr size_t kChannels = 64;

// Positive floats, whose bytes also serve as integers.
const float* data(size_t skipped = 0) {
  static const std::vector<float> values = [] {
    Random random(0, "data");
    std::vector<float> drawn(size_t{1} << 16);
    for (float& value : drawn) value = random.real(0.01, 1);
    return drawn;
  }();
  return values.data() + skipped;
}

template <typename T>
Bytes to_bytes(const T& value) {
  const auto* start = reinterpret_cast<const uint8_t*>(&value);
  return {start, start + sizeof(T)};
}

// Starts from the three structs' defaults, and lets `fill` change them.
template <typename Desc, typename Sizes, typename Buffers, typename Fill>
Subject make_subject(const char* name, size_t output_element_size,
                     quoin_status (*check)(const quoin_context*, const Desc*, quoin_error*),
                     quoin_status (*create)(const quoin_context*, const Desc*, quoin_operator**,
                                            quoin_error*),
                     quoin_status (*reshape)(quoin_operator*, const Sizes*, quoin_plan*,
                                             quoin_error*),
                     quoin_status (*setup)(quoin_operator*, const Buffers*, quoin_error*),
                     Desc desc, Sizes sizes, Buffers buffers, Fill fill) {
  Subject subject = {name,
                     {{}, to_bytes(desc)},
                     {{}, to_bytes(sizes)},
                     {{}, to_bytes(buffers)},
                     offsetof(Sizes, max_threads),
                     offsetof(Buffers, output),
                     offsetof(Buffers, workspace),
                     output_element_size,
                     [=](auto* context, const void* given, auto* error) {
                       return check(context, static_cast<const Desc*>(given), error);
                     },
                     [=](auto* context, const void* given, auto** op, auto* error) {
                       return create(context, static_cast<const Desc*>(given), op, error);
                     },
                     [=](auto* op, const void* given, auto* plan, auto* error) {
                       return reshape(op, static_cast<const Sizes*>(given), plan, error);
                     },
                     [=](auto* op, const void* given, auto* error) {
                       return setup(op, static_cast<const Buffers*>(given), error);
                     }};
  fill(desc, sizes, buffers);
  subject.desc.value = to_bytes(desc);
  subject.sizes.value = to_bytes(sizes);
  subject.buffers.value = to_bytes(buffers);
  return subject;
}

Subject conv2d(const char* name, bool transposed, quoin_type type, uint32_t groups) {
  return make_subject(name, 4, transposed ? quoin_conv2d_transpose_check : quoin_conv2d_check,
                      transposed ? quoin_conv2d_transpose_create : quoin_conv2d_create,
                      quoin_conv2d_reshape, quoin_conv2d_setup, QUOIN_CONV2D_DESC_INIT,
                      QUOIN_CONV2D_SIZES_INIT, QUOIN_CONV2D_BUFFERS_INIT,
                      [&](auto& desc, auto& sizes, auto& buffers) {
                        desc.input_type = desc.weight_type = type;
                        desc.output_type = type == kF32 ? kF32 : kS32;
                        desc.input_channels = desc.output_channels = 24;
                        desc.kernel_height = desc.kernel_width = 3;
                        desc.weights = data(1);
                        desc.stride_width = 2;
                        desc.groups = groups;
                        sizes.height = sizes.width = 24;
                        sizes.pad_top = 1;
                        buffers.input = data();
                      });
}

Subject matmul(const char* name, quoin_type weight_type, uint32_t flags) {
  return make_subject(name, 4, quoin_matmul_check, quoin_matmul_create, quoin_matmul_reshape,
                      quoin_matmul_setup, QUOIN_MATMUL_DESC_INIT, QUOIN_MATMUL_SIZES_INIT,
                      QUOIN_MATMUL_BUFFERS_INIT, [&](auto& desc, auto& sizes, auto& buffers) {
                        desc.input_type = desc.output_type = kF32;
                        desc.weight_type = weight_type;
                        desc.flags = flags;
                        sizes.input_shape = to_shape({kRows, 256});
                        buffers.input = data();
                        if (flags != 0) {
                          sizes.weight_shape = to_shape({kChannels, 256});
                          buffers.weights = data(1);
                          return;
                        }
                        desc.k = 256;
                        desc.n = kChannels;
                        desc.weights = data(1);
                        if (weight_type != kU4) return;
                        desc.weight_quantization = {data(2), nullptr, kChannels, 0};
                      });
}

Subject convert() {
  return make_subject("convert", 1, quoin_convert_check, quoin_convert_create,
                      quoin_convert_reshape, quoin_convert_setup, QUOIN_CONVERT_DESC_INIT,
                      QUOIN_CONVERT_SIZES_INIT, QUOIN_CONVERT_BUFFERS_INIT,
                      [](auto& desc, auto& sizes, auto& buffers) {
                        desc.input_type = kF32;
                        desc.output_type = kQp8;
                        sizes.rows = kRows;
                        sizes.channels = kChannels;
                        buffers.input = data();
                      });
}

Subject add() {
  return make_subject("add", 4, quoin_add_check, quoin_add_create, quoin_add_reshape,
                      quoin_add_setup, QUOIN_ADD_DESC_INIT, QUOIN_ADD_SIZES_INIT,
                      QUOIN_ADD_BUFFERS_INIT, [](auto& desc, auto& sizes, auto& buffers) {
                        desc.type = kF32;
                        sizes.a_shape = to_shape({kRows, kChannels});
                        sizes.b_shape = to_shape({kChannels});
                        buffers.a = data();
                        buffers.b = data(1);
                      });
}

Subject requantize() {
  return make_subject("requantize", 1, quoin_requantize_check, quoin_requantize_create,
                      quoin_requantize_reshape, quoin_requantize_setup, QUOIN_REQUANTIZE_DESC_INIT,
                      QUOIN_REQUANTIZE_SIZES_INIT, QUOIN_REQUANTIZE_BUFFERS_INIT,
                      [](auto& desc, auto& sizes, auto& buffers) {
                        desc.output_type = kU8;
                        desc.input_scale = 0x1p-22F;
                        desc.channel_scales = data(1);
                        desc.channel_scale_count = sizes.channels = kChannels;
                        sizes.outer = kRows;
                        buffers.input = data();
                      });
}

Subject prelu() {
  return make_subject("prelu", 1, quoin_prelu_check, quoin_prelu_create, quoin_prelu_reshape,
                      quoin_prelu_setup, QUOIN_PRELU_DESC_INIT, QUOIN_PRELU_SIZES_INIT,
                      QUOIN_PRELU_BUFFERS_INIT, [](auto& desc, auto& sizes, auto& buffers) {
                        desc.type = kS8;
                        desc.slopes = data(1);
                        desc.slope_count = sizes.channels = kChannels;
                        sizes.outer = kRows;
                        buffers.input = data();
                      });
}

Subject unary() {
  return make_subject("unary", 1, quoin_unary_check, quoin_unary_create, quoin_unary_reshape,
                      quoin_unary_setup, QUOIN_UNARY_DESC_INIT, QUOIN_UNARY_SIZES_INIT,
                      QUOIN_UNARY_BUFFERS_INIT, [](auto& desc, auto& sizes, auto& buffers) {
                        desc.input_type = desc.output_type = kS8;
                        quoin_feature_map_dense(QUOIN_LAYOUT_NHWC, 2, kRows, kChannels,
                                                &sizes.input, nullptr);
                        sizes.output = sizes.input;
                        buffers.input = data();
                      });
}

}  // namespace

const std::vector<Subject>& subjects() {
  static const std::vector<Subject> all = {
      conv2d("conv2d", false, kU8, 1),
      conv2d("conv2d_depthwise", false, kF32, 24),
      conv2d("conv2d_transpose", true, kS8, 1),
      matmul("matmul_f32", kF32, 0),
      matmul("matmul_u4", kU4, 0),
      matmul("matmul_at_setup", kS8, QUOIN_FLAG_WEIGHTS_AT_SETUP),
      convert(),
      add(),
      requantize(),
      prelu(),
      unary()};
  return all;
}

quoin_status Session::reshape(size_t max_threads) {
  quoin_plan plan;
  const Struct sizes = subject_.sizes.with(subject_.max_threads_offset, max_threads);
  const quoin_status status = subject_.reshape(op_, sizes.get(), &plan, error());
  if (status != QUOIN_OK) return status;
  output.assign(product(to_dims(plan.output_shape)) * subject_.output_element_size, 0xA5);
  workspace.assign(plan.workspace_size, 0xFF);
  return status;
}

Struct Session::buffers() {
  return subject_.buffers.with(subject_.output_offset, output.data())
      .with(subject_.workspace_offset, workspace.data())
      .with(subject_.workspace_offset + sizeof(void*), workspace.size());
}

Bytes Session::compute(const quoin_executor* executor) {
  EXPECT_OK(reshape(executor == nullptr ? 1 : executor->width));
  EXPECT_OK(setup());
  EXPECT_OK(quoin_run(op_, executor, error()));
  return output;
}

Bytes untroubled_output(const Subject& subject) {
  Operator op;
  EXPECT_OK(subject.create(nullptr, subject.desc.get(), op.out(), error()));
  Bytes output = Session(subject, op).compute();
  EXPECT_NE(std::count(output.begin(), output.end(), output.at(0)), output.size());
  return output;
}

bool add_subject_test(const char* name, const char* file, int line, void (*body)(const Subject&)) {
  for (const Subject& subject : subjects()) {
    add_test("contract", name + ("/" + subject.name), file, line,
             [body, &subject] { body(subject); });
  }
  return true;
}

}  // namespace quoin_test
