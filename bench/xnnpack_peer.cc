#include <cpuinfo.h>
#include <xnnpack.h>

#include <cmath>
#include <string_view>

#include "contender.h"

// XNNPACK's fastest entry points on x86 are exported, but declared in a private header only. They
// mirror the public qd8 ones, with unsigned codes.
extern "C" {
decltype(xnn_create_convert_nc_f32_qd8) xnn_create_convert_nc_f32_qdu8;
decltype(xnn_reshape_convert_nc_f32_qd8) xnn_reshape_convert_nc_f32_qdu8;
decltype(xnn_setup_convert_nc_f32_qd8) xnn_setup_convert_nc_f32_qdu8;
decltype(xnn_create_fully_connected_nc_qd8_f32_qc8w) xnn_create_fully_connected_nc_qdu8_f32_qc8w;
decltype(xnn_reshape_fully_connected_nc_qd8_f32_qc8w) xnn_reshape_fully_connected_nc_qdu8_f32_qc8w;
decltype(xnn_setup_fully_connected_nc_qd8_f32_qc8w) xnn_setup_fully_connected_nc_qdu8_f32_qc8w;
decltype(xnn_create_fully_connected_nc_qd8_f32_qb4w) xnn_create_fully_connected_nc_qdu8_f32_qb4w;
decltype(xnn_reshape_fully_connected_nc_qd8_f32_qb4w) xnn_reshape_fully_connected_nc_qdu8_f32_qb4w;
decltype(xnn_setup_fully_connected_nc_qd8_f32_qb4w) xnn_setup_fully_connected_nc_qdu8_f32_qb4w;
}

namespace bench {
namespace {

void check(xnn_status status) {
  if (status != xnn_status_success) throw Refusal("xnn_status " + std::to_string(status));
}

class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { renew(); }

  xnn_operator_t get() const { return op_; }
  xnn_operator_t* renew() {
    if (op_ != nullptr) xnn_delete_operator(op_);
    op_ = nullptr;
    return &op_;
  }

 private:
  xnn_operator_t op_ = nullptr;
};

class XnnContender : public Contender {
 public:
  XnnContender(const Problem& problem, const Machine& machine)
      : problem_(problem),
        layer_(problem.layer),
        machine_(machine),
        output_(problem.output_bytes()) {}

  void run() override { check(xnn_run_operator(op_.get(), machine_.pool())); }
  void rest() override { machine_.rest(); }
  std::vector<float> result() const override { return problem_.decode(output_, true); }
  std::string kernels() const override { return problem_.path == Path::kF32 ? "f32" : "qs8_qc8w"; }

 protected:
  float* output_f32() { return reinterpret_cast<float*>(output_.data()); }
  int8_t* output_s8() { return reinterpret_cast<int8_t*>(output_.data()); }

  const Problem& problem_;
  const Layer& layer_;
  const Machine& machine_;
  Handle op_;
  Tensor<uint8_t> output_;
  Tensor<uint8_t> workspace_;
};

// Per-channel weights come with s8 input only.
class Convolution : public XnnContender {
 public:
  using XnnContender::XnnContender;

  void create() override {
    const auto create_with = [this](auto function, auto... arithmetic) {
      const Axis& y = layer_.y;
      const Axis& x = layer_.x;
      check(function(y.pad, x.pad, y.pad, x.pad, y.kernel, x.kernel, y.stride, x.stride, y.dilation,
                     x.dilation, layer_.groups, layer_.cin / layer_.groups,
                     layer_.cout / layer_.groups, layer_.cin, layer_.cout, arithmetic..., 0,
                     nullptr, op_.renew()));
    };
    if (problem_.path == Path::kF32) {
      create_with(xnn_create_convolution2d_nhwc_f32, problem_.weights_f32.data(),
                  problem_.bias_f32.data(), -INFINITY, INFINITY);
    } else {
      create_with(layer_.op == Op::kConv ? xnn_create_convolution2d_nhwc_qs8_qc8w
                                         : xnn_create_deconvolution2d_nhwc_qs8_qc8w,
                  int8_t{kSignedZeroPoint}, 1.0F, problem_.channel_scales.data(),
                  problem_.weights_s8.data(), problem_.bias_s32.data(), int8_t{0}, 1.0F,
                  int8_t{INT8_MIN}, int8_t{INT8_MAX});
    }
  }

  void prepare() override {
    if (layer_.op == Op::kConvTranspose) {
      check(xnn_reshape_deconvolution2d_nhwc_qs8_qc8w(op_.get(), 1, layer_.y.size, layer_.x.size,
                                                      layer_.y.output_pad, layer_.x.output_pad,
                                                      nullptr, nullptr, machine_.pool()));
      check(xnn_setup_deconvolution2d_nhwc_qs8_qc8w(op_.get(), problem_.input_s8.data(),
                                                    output_s8()));
    } else if (problem_.path == Path::kF32) {
      prepare_forward(xnn_reshape_convolution2d_nhwc_f32, xnn_setup_convolution2d_nhwc_f32,
                      problem_.input_f32.data(), output_f32());
    } else {
      prepare_forward(xnn_reshape_convolution2d_nhwc_qs8_qc8w,
                      xnn_setup_convolution2d_nhwc_qs8_qc8w, problem_.input_s8.data(), output_s8());
    }
  }

 private:
  template <typename Reshape, typename Setup, typename T>
  void prepare_forward(Reshape reshape, Setup setup, const T* input, T* output) {
    size_t size = 0;
    check(reshape(op_.get(), 1, layer_.y.size, layer_.x.size, &size, nullptr, nullptr,
                  machine_.pool()));
    workspace_.resize(size);
    check(setup(op_.get(), workspace_.data(), input, output));
  }
};

class FloatMatmul : public XnnContender {
 public:
  using XnnContender::XnnContender;

  void create() override {
    check(xnn_create_fully_connected_nc_f32(layer_.cin, layer_.cout, layer_.cin, layer_.cout,
                                            problem_.weights_f32.data(), problem_.bias_f32.data(),
                                            -INFINITY, INFINITY, 0, nullptr, op_.renew()));
  }

  void prepare() override {
    check(xnn_reshape_fully_connected_nc_f32(op_.get(), layer_.y.size, machine_.pool()));
    check(xnn_setup_fully_connected_nc_f32(op_.get(), problem_.input_f32.data(), output_f32()));
  }
};

// The qd8 or the qdu8 form of an entry point.
#define ENTRY(PREFIX, SUFFIX) (is_signed_ ? PREFIX##_qd8##SUFFIX : PREFIX##_qdu8##SUFFIX)

class Convert : public XnnContender {
 public:
  Convert(const Problem& problem, const Machine& machine, bool is_signed)
      : XnnContender(problem, machine),
        is_signed_(is_signed),
        codes_(layer_.input_elements()),
        rows_(layer_.y.size + XNN_EXTRA_QUANTIZATION_PARAMS) {}

  void create() override { check(ENTRY(xnn_create_convert_nc_f32, )(0, op_.renew())); }

  void prepare() override {
    check(ENTRY(xnn_reshape_convert_nc_f32, )(op_.get(), layer_.y.size, layer_.cin, layer_.cin,
                                              layer_.cin, machine_.pool()));
    check(ENTRY(xnn_setup_convert_nc_f32, )(op_.get(), problem_.input_f32.data(), codes(), nullptr,
                                            rows_.data()));
  }

  std::vector<float> result() const override {
    return dequantize_rows(layer_, codes_, is_signed_, rows_.data());
  }
  std::string kernels() const override { return is_signed_ ? "qd8" : "qdu8"; }

 protected:
  int8_t* codes() { return reinterpret_cast<int8_t*>(codes_.data()); }

  bool is_signed_;
  Tensor<uint8_t> codes_;
  Tensor<xnn_quantization_params> rows_;
};

// A convert and then a fully connected operator, or one that quantizes tile by tile as it goes.
class DynamicMatmul : public Convert {
 public:
  DynamicMatmul(const Problem& problem, const Machine& machine, bool is_signed, bool is_fused)
      : Convert(problem, machine, is_signed), is_fused_(is_fused) {}

  void create() override {
    constexpr uint32_t kInlineLhsPacking = 0x200;  // Private; XNNPACK's graph runtime sets it.
    const auto create_with = [this](auto function, auto... weights) {
      check(function(layer_.cin, layer_.cout, layer_.cin, layer_.cout, weights...,
                     problem_.bias_f32.data(), -INFINITY, INFINITY,
                     is_fused_ ? kInlineLhsPacking : 0, nullptr, matmul_.renew()));
    };
    if (!is_fused_) Convert::create();
    if (problem_.path == Path::kDynInt8) {
      create_with(ENTRY(xnn_create_fully_connected_nc, _f32_qc8w), problem_.channel_scales.data(),
                  problem_.weights_s8.data());
    } else {
      // Its kernels read bf16 scales; the f16 entry point only converts to those first.
      create_with(ENTRY(xnn_create_fully_connected_nc, _f32_qb4w), kBlockSize, uint8_t{8},
                  problem_.block_scales_bf16.data(), problem_.weights_u4.data());
    }
  }

  void prepare() override {
    const bool is_8bit = problem_.path == Path::kDynInt8;
    const auto reshape = is_8bit ? ENTRY(xnn_reshape_fully_connected_nc, _f32_qc8w)
                                 : ENTRY(xnn_reshape_fully_connected_nc, _f32_qb4w);
    const auto setup = is_8bit ? ENTRY(xnn_setup_fully_connected_nc, _f32_qc8w)
                               : ENTRY(xnn_setup_fully_connected_nc, _f32_qb4w);
    if (!is_fused_) Convert::prepare();
    size_t size = 0;
    check(reshape(matmul_.get(), layer_.y.size, &size, machine_.pool()));
    workspace_.resize(size);
    const auto* floats = reinterpret_cast<const int8_t*>(problem_.input_f32.data());
    check(setup(matmul_.get(), is_fused_ ? floats : codes(), output_f32(), workspace_.data(),
                is_fused_ ? nullptr : rows_.data()));
  }

  void run() override {
    if (!is_fused_) Convert::run();
    check(xnn_run_operator(matmul_.get(), machine_.pool()));
  }

  std::vector<float> result() const override { return problem_.decode(output_, true); }
  std::string kernels() const override { return Convert::kernels() + (is_fused_ ? " fused" : ""); }

 private:
  bool is_fused_;
  Handle matmul_;
};

// XNNPACK has no cap of its own, so this hides features from cpuinfo. Returns the resulting level.
std::string hide_features_above([[maybe_unused]] std::string_view level) {
#if defined(__x86_64__)
  auto& isa = cpuinfo_isa;
  isa.amx_int8 = isa.avx512bf16 = isa.avx512fp16 = isa.avx_vnni_int8 = false;
  if (level == "avx512vnni") return "avx512vnni";
  isa.avx512vnni = false;
  if (level != "avxvnni") isa.avxvnni = false;
  if (level == "avx512") return "avx512";
  isa.avx512f = false;
  if (level == "avxvnni" || level == "avx2") return std::string(level);
  isa.avx2 = isa.fma3 = isa.f16c = isa.avx = false;
  if (level == "sse41") return "sse41";
  isa.sse4_1 = isa.ssse3 = false;
  return "sse2";
#else
  return "none";
#endif
}

std::string start(const Machine& machine, bool capped) {
  if (!cpuinfo_initialize()) throw std::runtime_error("XNNPACK's cpuinfo failed to start");
  const auto features = cpuinfo_isa;
  const std::string cap = capped ? hide_features_above(machine.level()) : "none";
  check(xnn_initialize(nullptr));
  cpuinfo_isa = features;
  return "cap " + cap;
}

Contenders contenders(const Problem& problem, const Machine& machine) {
  Contenders all;
  if (problem.layer.is_convolution()) {
    all.push_back(std::make_unique<Convolution>(problem, machine));
  } else if (problem.path == Path::kF32) {
    all.push_back(std::make_unique<FloatMatmul>(problem, machine));
  } else {
    for (bool is_signed : {false, true}) {
      if (problem.layer.op == Op::kConvert) {
        all.push_back(std::make_unique<Convert>(problem, machine, is_signed));
      } else {
        all.push_back(std::make_unique<DynamicMatmul>(problem, machine, is_signed, false));
        all.push_back(std::make_unique<DynamicMatmul>(problem, machine, is_signed, true));
      }
    }
  }
  return all;
}

}  // namespace

const Peer kXnnpack = {start, contenders};

}  // namespace bench
