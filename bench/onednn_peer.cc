#include <dnnl.hpp>
#include <map>
#include <string_view>

#include "contender.h"

// From the OpenMP runtime that oneDNN uses, whose header this compiler may lack.
extern "C" void omp_set_num_threads(int count);
extern "C" int omp_pause_resource_all(int kind);

namespace bench {
namespace {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

constexpr int kOmpPauseSoft = 1;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

// Data is NHWC, as for the others; oneDNN chooses the layout of the weights. 8-bit output is s8
// with no zero point, and all scales are folded into the weights', which is its least work.
class DnnlContender : public Contender {
 public:
  DnnlContender(const Problem& problem, Type input_type, bool as_inner_product)
      : problem_(problem),
        layer_(problem.layer),
        input_type_(input_type),
        as_inner_product_(as_inner_product),
        zero_point_(kSignedZeroPoint + (input_type == Type::u8 ? kUnsignedOffset : 0)),
        output_(problem.output_bytes()) {}

  void create() override {
    try {
      plan_ = layer_.is_convolution() ? plan_convolution() : plan_matmul();
    } catch (const dnnl::error& error) {
      throw Refusal(error.what());
    }
    // This fallback takes the zero point off in scalar code, which needs minutes for one run.
    if (!is_f32() && std::string_view(plan_.impl_info_str()).substr(0, 8) == "conv:any") {
      throw Refusal("only its reference code takes this layer");
    }
    primitive_ = dnnl::primitive(plan_);
    const void* weights = problem_.weights_s8.data();
    if (is_f32()) weights = problem_.weights_f32.data();
    dnnl::memory plain = wrap(plain_weights(), weights);
    packed_weights_ = dnnl::memory();
    packed_weights_ = dnnl::memory(plan_.weights_desc(), engine_);
    dnnl::reorder(plain, packed_weights_).execute(stream_, plain, packed_weights_);
    stream_.wait();
  }

  void prepare() override {
    const void* input = problem_.input_f32.data();
    if (input_type_ == Type::u8) input = problem_.input_u8.data();
    if (input_type_ == Type::s8) input = problem_.input_s8.data();
    memories_ = {{DNNL_ARG_SRC, wrap(plan_.src_desc(), input)},
                 {DNNL_ARG_WEIGHTS, packed_weights_},
                 {DNNL_ARG_BIAS, wrap(plan_.weights_desc(1), problem_.bias_f32.data())},
                 {DNNL_ARG_DST, wrap(plan_.dst_desc(), output_.data())},
                 {DNNL_ARG_SCRATCHPAD, dnnl::memory(plan_.scratchpad_desc(), engine_)}};
    if (!is_f32()) {
      memories_[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] =
          wrap(channel_vector(), problem_.channel_scales.data());
      memories_[DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC] =
          wrap(Desc({1}, Type::s32, Tag::a), &zero_point_);
    }
    arguments_.clear();
    for (const auto& [role, memory] : memories_) arguments_.push_back({role, memory.get()});
  }

  // Through the C API, since the C++ one builds its argument list anew on every call.
  void run() override {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()),
                               arguments_.data()),
        "oneDNN failed to run");
    stream_.wait();
  }

  void rest() override { omp_pause_resource_all(kOmpPauseSoft); }
  std::vector<float> result() const override { return problem_.decode(output_, true); }

  std::string kernels() const override {
    const char* type = input_type_ == Type::u8 ? "u8 " : "s8 ";
    if (is_f32()) type = as_inner_product_ ? "inner product " : "";
    return std::string(type) + plan_.impl_info_str();
  }

 private:
  bool is_f32() const { return input_type_ == Type::f32; }
  Type weight_and_output_type() const { return is_f32() ? Type::f32 : Type::s8; }
  Desc channel_vector() const { return {{layer_.cout}, Type::f32, Tag::a}; }
  Desc any_weights() const {
    return {plain_weights().get_dims(), weight_and_output_type(), Tag::any};
  }

  dnnl::memory wrap(const Desc& desc, const void* data) const {
    return {desc, engine_, const_cast<void*>(data)};
  }

  Desc plain_weights() const {
    const Type type = weight_and_output_type();
    if (as_inner_product_) return {{layer_.cout, layer_.cin}, type, Tag::ab};
    if (layer_.op == Op::kMatmul) return {{layer_.cin, layer_.cout}, type, Tag::ba};
    const uint32_t groups = layer_.groups;
    Dims dims = {layer_.cout / groups, layer_.cin / groups, layer_.y.kernel, layer_.x.kernel};
    if (groups == 1) return {dims, type, Tag::ohwi};
    dims.insert(dims.begin(), groups);
    return {dims, type, Tag::gohwi};
  }

  dnnl::primitive_attr attributes() const {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (!is_f32()) {
      attributes.set_scales_mask(DNNL_ARG_WEIGHTS, layer_.groups == 1 ? 0b1 : 0b11);
      attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    }
    return attributes;
  }

  dnnl::primitive_desc plan_convolution() const {
    const Axis& y = layer_.y;
    const Axis& x = layer_.x;
    const Desc input({1, layer_.cin, y.size, x.size}, input_type_, Tag::nhwc);
    const Desc output({1, layer_.cout, layer_.output_size(y), layer_.output_size(x)},
                      weight_and_output_type(), Tag::nhwc);
    const Dims strides = {y.stride, x.stride};
    const Dims gaps = {y.dilation - 1, x.dilation - 1};
    const Dims before = {y.pad, x.pad};
    const Dims after = {int64_t{y.pad} - y.output_pad, int64_t{x.pad} - x.output_pad};
    if (layer_.op == Op::kConv) {
      return dnnl::convolution_forward::primitive_desc(
          engine_, kInference, dnnl::algorithm::convolution_auto, input, any_weights(),
          channel_vector(), output, strides, gaps, before, after, attributes());
    }
    return dnnl::deconvolution_forward::primitive_desc(
        engine_, kInference, dnnl::algorithm::deconvolution_direct, input, any_weights(),
        channel_vector(), output, strides, gaps, before, after, attributes());
  }

  dnnl::primitive_desc plan_matmul() const {
    const Desc input({layer_.y.size, layer_.cin}, Type::f32, Tag::ab);
    const Desc output({layer_.y.size, layer_.cout}, Type::f32, Tag::ab);
    if (as_inner_product_) {
      return dnnl::inner_product_forward::primitive_desc(engine_, kInference, input, any_weights(),
                                                         channel_vector(), output, attributes());
    }
    const Desc bias({1, layer_.cout}, Type::f32, Tag::ab);
    return dnnl::matmul::primitive_desc(engine_, input, any_weights(), bias, output, attributes());
  }

  const Problem& problem_;
  const Layer& layer_;
  Type input_type_;
  bool as_inner_product_;
  int32_t zero_point_;
  Tensor<uint8_t> output_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive_desc plan_;
  dnnl::primitive primitive_;
  dnnl::memory packed_weights_;
  std::map<int, dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

std::string cap_at(std::string level) {
  const std::map<std::string, dnnl::cpu_isa> caps = {
      {"sse41", dnnl::cpu_isa::sse41},
      {"avx2", dnnl::cpu_isa::avx2},
      {"avxvnni", dnnl::cpu_isa::avx2_vnni},
      {"avx512", dnnl::cpu_isa::avx512_core},
      {"avx512vnni", dnnl::cpu_isa::avx512_core_vnni}};
  if (level == "scalar" || level == "sse2") level = "sse41";  // Its lowest.
  const auto cap = caps.find(level);
  if (cap == caps.end() || dnnl::set_max_cpu_isa(cap->second) != dnnl::status::success) {
    return "none";
  }
  return level;
}

std::string start(const Machine& machine, bool capped) {
  omp_set_num_threads(static_cast<int>(machine.threads()));
  const dnnl_version_t& version = *dnnl_version();
  return std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + ", cap " + (capped ? cap_at(machine.level()) : "none");
}

// It has no per-row dynamic quantization, so those paths get no contender.
Contenders contenders(const Problem& problem, const Machine& /*machine*/) {
  Contenders all;
  const auto add = [&](Type input_type, bool as_inner_product) {
    all.push_back(std::make_unique<DnnlContender>(problem, input_type, as_inner_product));
  };
  if (problem.path == Path::kInt8) {
    add(Type::u8, false);
    add(Type::s8, false);
  } else if (problem.path == Path::kF32) {
    add(Type::f32, false);
    if (problem.layer.op == Op::kMatmul) add(Type::f32, true);
  }
  return all;
}

}  // namespace

const Peer kOnednn = {start, contenders};

}  // namespace bench
