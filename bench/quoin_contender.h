// A problem on Quoin's public API.
#ifndef QUOIN_BENCH_QUOIN_CONTENDER_H
#define QUOIN_BENCH_QUOIN_CONTENDER_H

#include <quoin/quoin.h>

#include <memory>

#include "build.h"
#include "contender.h"

namespace bench {

// Owns an operator and its workspace, and throws when a call on it fails.
class Operator {
 public:
  Operator(const Machine& machine, const Build& build)
      : machine_(machine), build_(build), op_(nullptr, build.quoin_delete) {}

  template <typename Create, typename Desc>
  void create(Create function, const Desc& desc) {
    op_.reset();
    quoin_operator* op = nullptr;
    check(function(machine_.context(), &desc, &op, &error_));
    op_.reset(op);
  }

  template <typename Reshape, typename Sizes>
  void reshape(Reshape function, Sizes sizes) {
    sizes.max_threads = machine_.threads();
    check(function(op_.get(), &sizes, &plan_, &error_));
  }

  template <typename Setup, typename Buffers>
  void setup(Setup function, Buffers buffers) {
    workspace_.resize(plan_.workspace_size);
    buffers.workspace = workspace_.data();
    buffers.workspace_size = workspace_.size();
    check(function(op_.get(), &buffers, &error_));
  }

  void run() { check(build_.quoin_run(op_.get(), machine_.executor(), &error_)); }
  void rest() const { machine_.rest(); }
  size_t workspace_size() const { return plan_.workspace_size; }
  const char* kernels() const { return build_.quoin_operator_kernels(op_.get()); }

 private:
  void check(quoin_status status) const {
    if (status != QUOIN_OK) throw std::runtime_error(error_.message);
  }

  const Machine& machine_;
  const Build& build_;
  std::unique_ptr<quoin_operator, decltype(&quoin_delete)> op_;
  quoin_plan plan_{};
  quoin_error error_{};
  Tensor<uint8_t> workspace_;
};

// Departures from the defined work of a convolution, for measuring what they cost.
struct ConvOptions {
#if defined(__aarch64__) || defined(__arm__)
  bool is_signed = true;
#else
  bool is_signed = false;
#endif
  bool nchw = false;
  bool weight_zero_points = false;
};

class QuoinContender : public Contender {
 public:
  QuoinContender(const Problem& problem, const Machine& machine, ConvOptions options = {},
                 const Build& build = kThisBuild);

  void create() override;
  void reshape();
  void prepare() override;
  void run() override { op_.run(); }
  void rest() override { op_.rest(); }
  std::vector<float> result() const override;
  std::string kernels() const override { return op_.kernels(); }
  size_t workspace_size() const { return op_.workspace_size(); }

 private:
  quoin_conv2d_desc conv_desc() const;
  quoin_matmul_desc matmul_desc() const;

  const Problem& problem_;
  const Layer& layer_;
  ConvOptions options_;
  const Build& build_;
  uint32_t conv_flags_ = 0;
  Operator op_;
  Tensor<int8_t> regrouped_weights_;
  Tensor<uint8_t> weight_zero_points_;
  Tensor<uint8_t> output_;
  Tensor<quoin_quantization> row_quantization_;
};

}  // namespace bench

#endif
