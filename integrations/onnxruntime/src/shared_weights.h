// Packs a constant once for all the nodes of a session that read it.
#ifndef QUOIN_ORT_SHARED_WEIGHTS_H
#define QUOIN_ORT_SHARED_WEIGHTS_H

#include <quoin/conv2d.h>
#include <quoin/matmul.h>

#include <memory>
#include <mutex>

#include "step.h"

namespace quoin_ort {

// Must outlive the operators that use it. Safe to call from several threads.
class SharedWeights {
 public:
  // Makes `desc` name a blob in place of `weights`, which it describes.
  void use_packed(const Value& weights, const quoin_context* context, quoin_matmul_desc& desc);

  // Calls `create`, which returns its operator, with `desc.same_weights` set if an earlier
  // convolution has packed `weights` in the same way.
  void share_convolution(
      const Value& weights, bool transposed, quoin_conv2d_desc desc,
      const std::function<const quoin_operator*(const quoin_conv2d_desc&)>& create);

 private:
  struct Blob {
    std::unique_ptr<char[]> memory;
    char* start = nullptr;
    size_t size = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Blob> blobs_;
  std::map<std::string, Operator> convolutions_;
};

}  // namespace quoin_ort
#endif
