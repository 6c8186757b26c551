// The elementwise operators, beside a memcpy that moves as many bytes.
#include <algorithm>
#include <cstring>

#include "quoin_contender.h"
#include "suite.h"

namespace bench {
namespace {

constexpr size_t kTensorBytes = 1 << 20;  // Of an operator's widest tensor.
constexpr size_t kChannels = 64;
constexpr quoin_quantization kInput = {3, 0.05F};
constexpr quoin_quantization kOutput = {7, 0.08F};

size_t size_of(quoin_type type) {
  return type == QUOIN_TYPE_F32 || type == QUOIN_TYPE_S32 ? sizeof(float) : 1;
}

Tensor<uint8_t> random_tensor(quoin_type type, size_t count, uint32_t seed) {
  Tensor<uint8_t> bytes = random_bytes(count * size_of(type), seed);
  if (type == QUOIN_TYPE_F32) {
    std::memcpy(bytes.data(), random_floats(count, seed).data(), bytes.size());
  }
  return bytes;
}

// An operator with dense [pixels, kChannels] tensors.
struct Subject {
  Subject(const Machine& machine, quoin_type input_type, quoin_type output_type)
      : op(machine),
        pixels(kTensorBytes / kChannels / std::max(size_of(input_type), size_of(output_type))),
        input(random_tensor(input_type, pixels * kChannels, 1)),
        output(pixels * kChannels * size_of(output_type)) {}

  template <typename Setup, typename Buffers>
  void setup(Setup function, Buffers buffers) {
    buffers.input = input.data();
    buffers.output = output.data();
    op.setup(function, buffers);
  }

  Operator op;
  size_t pixels;
  Tensor<uint8_t> input;
  Tensor<uint8_t> addend;
  Tensor<uint8_t> output;
  quoin_quantization computed{};
};

void add(Suite& suite, const std::string& name, quoin_type input_type, quoin_type output_type,
         const std::function<void(Subject&)>& prepare) {
  suite.add("elementwise/" + name, [=, &suite](benchmark::State& state) {
    Subject subject(suite.machine(), input_type, output_type);
    prepare(subject);
    const size_t moved = subject.input.size() + subject.addend.size() + subject.output.size();
    const Tensor<uint8_t> source = random_bytes(moved / 2, 2);
    Tensor<uint8_t> target(source.size());
    const Job copy = {[&] { std::memcpy(target.data(), source.data(), source.size()); }};
    const std::vector<double> seconds =
        suite.race(state, {{[&] { subject.op.run(); }, [&] { subject.op.rest(); }}, copy});
    state.counters["moved_GB_per_s"] = static_cast<double>(moved) / seconds[0] / 1e9;
    state.counters["pct_of_memcpy"] = 100 * seconds[1] / seconds[0];
  });
}

void add_sum(Suite& suite, const std::string& name, quoin_type type, bool per_channel) {
  add(suite, "add/" + name, type, type, [=](Subject& subject) {
    quoin_add_desc desc = QUOIN_ADD_DESC_INIT;
    desc.type = type;
    desc.a_quantization = desc.b_quantization = kInput;
    desc.output_quantization = kOutput;
    subject.op.create(quoin_add_create, desc);
    const size_t addend_pixels = per_channel ? 1 : subject.pixels;
    subject.addend = random_tensor(type, addend_pixels * kChannels, 3);
    quoin_add_sizes sizes = QUOIN_ADD_SIZES_INIT;
    sizes.a_shape = {2, {subject.pixels, kChannels}};
    sizes.b_shape = {2, {addend_pixels, kChannels}};
    subject.op.reshape(quoin_add_reshape, sizes);
    quoin_add_buffers buffers = QUOIN_ADD_BUFFERS_INIT;
    buffers.a = subject.input.data();
    buffers.b = subject.addend.data();
    buffers.output = subject.output.data();
    subject.op.setup(quoin_add_setup, buffers);
  });
}

void add_requantize(Suite& suite, const std::string& name, quoin_rounding rounding) {
  add(suite, "requantize/" + name, QUOIN_TYPE_S32, QUOIN_TYPE_S8, [=](Subject& subject) {
    const Tensor<float> scales = random_floats(kChannels, 3);
    quoin_requantize_desc desc = QUOIN_REQUANTIZE_DESC_INIT;
    desc.output_type = QUOIN_TYPE_S8;
    desc.rounding = rounding;
    desc.input_scale = kOutput.scale * 0x1p-24F;  // Brings any int32 into the output's range.
    desc.output_quantization = kOutput;
    desc.channel_scales = scales.data();
    desc.channel_scale_count = scales.size();
    subject.op.create(quoin_requantize_create, desc);
    quoin_requantize_sizes sizes = QUOIN_REQUANTIZE_SIZES_INIT;
    sizes.outer = subject.pixels;
    sizes.channels = kChannels;
    subject.op.reshape(quoin_requantize_reshape, sizes);
    subject.setup(quoin_requantize_setup, quoin_requantize_buffers QUOIN_REQUANTIZE_BUFFERS_INIT);
  });
}

void add_unary(Suite& suite, const std::string& name, quoin_unary_function function,
               quoin_layout output_layout = QUOIN_LAYOUT_NHWC) {
  const quoin_type type = function == QUOIN_UNARY_CLZ ? QUOIN_TYPE_S32 : QUOIN_TYPE_S8;
  add(suite, "unary/" + name, type, type, [=](Subject& subject) {
    quoin_unary_desc desc = QUOIN_UNARY_DESC_INIT;
    desc.function = function;
    desc.input_type = desc.output_type = type;
    if (function != QUOIN_UNARY_CLZ) {
      desc.input_quantization = kInput;
      desc.output_quantization = kOutput;
    }
    subject.op.create(quoin_unary_create, desc);
    const auto dense = [&](quoin_layout layout) {
      constexpr size_t kWidth = 128;
      quoin_feature_map map;
      quoin_error error;
      if (quoin_feature_map_dense(layout, subject.pixels / kWidth, kWidth, kChannels, &map,
                                  &error) != QUOIN_OK) {
        throw std::runtime_error(error.message);
      }
      return map;
    };
    quoin_unary_sizes sizes = QUOIN_UNARY_SIZES_INIT;
    sizes.input = dense(QUOIN_LAYOUT_NHWC);
    sizes.output = dense(output_layout);
    subject.op.reshape(quoin_unary_reshape, sizes);
    subject.setup(quoin_unary_setup, quoin_unary_buffers QUOIN_UNARY_BUFFERS_INIT);
  });
}

void add_prelu(Suite& suite, const std::string& name, bool nchw) {
  add(suite, "prelu/" + name, QUOIN_TYPE_S8, QUOIN_TYPE_S8, [=](Subject& subject) {
    const Tensor<float> slopes = random_floats(kChannels, 3);
    quoin_prelu_desc desc = QUOIN_PRELU_DESC_INIT;
    desc.type = QUOIN_TYPE_S8;
    desc.input_quantization = kInput;
    desc.output_quantization = kOutput;
    desc.slopes = slopes.data();
    desc.slope_count = slopes.size();
    subject.op.create(quoin_prelu_create, desc);
    quoin_prelu_sizes sizes = QUOIN_PRELU_SIZES_INIT;
    (nchw ? sizes.inner : sizes.outer) = subject.pixels;
    sizes.channels = kChannels;
    subject.op.reshape(quoin_prelu_reshape, sizes);
    subject.setup(quoin_prelu_setup, quoin_prelu_buffers QUOIN_PRELU_BUFFERS_INIT);
  });
}

void add_convert(Suite& suite, const std::string& name, quoin_type from, quoin_type to,
                 uint32_t flags = 0) {
  add(suite, "convert/" + name, from, to, [=](Subject& subject) {
    quoin_convert_desc desc = QUOIN_CONVERT_DESC_INIT;
    desc.input_type = from;
    desc.output_type = to;
    desc.quantization = kInput;
    desc.flags = flags;
    subject.op.create(quoin_convert_create, desc);
    quoin_convert_sizes sizes = QUOIN_CONVERT_SIZES_INIT;
    sizes.rows = subject.pixels;
    sizes.channels = kChannels;
    subject.op.reshape(quoin_convert_reshape, sizes);
    quoin_convert_buffers buffers = QUOIN_CONVERT_BUFFERS_INIT;
    buffers.computed = &subject.computed;
    subject.setup(quoin_convert_setup, buffers);
  });
}

}  // namespace

void add_elementwise_benchmarks(Suite& suite) {
  add_sum(suite, "f32", QUOIN_TYPE_F32, false);
  add_sum(suite, "f32_per_channel", QUOIN_TYPE_F32, true);
  add_sum(suite, "s32", QUOIN_TYPE_S32, false);
  add_sum(suite, "s8", QUOIN_TYPE_S8, false);
  add_sum(suite, "u8_per_channel", QUOIN_TYPE_U8, true);
  add_requantize(suite, "f32", QUOIN_ROUNDING_F32);
  add_requantize(suite, "tfl", QUOIN_ROUNDING_TFL);
  add_requantize(suite, "natural", QUOIN_ROUNDING_NATURAL);
  add_requantize(suite, "truncate", QUOIN_ROUNDING_TRUNCATE);
  add_unary(suite, "abs", QUOIN_UNARY_ABS);
  add_unary(suite, "abs_to_nhcwb16", QUOIN_UNARY_ABS, QUOIN_LAYOUT_NHCWB16);
  add_unary(suite, "leaky_relu", QUOIN_UNARY_LEAKY_RELU);
  add_unary(suite, "gelu", QUOIN_UNARY_GELU);
  add_unary(suite, "clz", QUOIN_UNARY_CLZ);
  add_prelu(suite, "nhwc", false);
  add_prelu(suite, "nchw", true);
  add_convert(suite, "f32_s8", QUOIN_TYPE_F32, QUOIN_TYPE_S8);
  add_convert(suite, "s8_f32", QUOIN_TYPE_S8, QUOIN_TYPE_F32);
  add_convert(suite, "f32_u8_dynamic", QUOIN_TYPE_F32, QUOIN_TYPE_U8, QUOIN_FLAG_DYNAMIC);
}

}  // namespace bench
