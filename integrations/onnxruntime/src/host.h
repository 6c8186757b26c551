// What a run needs from the runtime that calls it.
#ifndef QUOIN_ORT_HOST_H
#define QUOIN_ORT_HOST_H

#include "tensor.h"

namespace quoin_ort {

// Dense, in ONNX's order.
struct HostTensor {
  const int64_t* dims;
  size_t rank;
  const void* data;
};

class Host {
 public:
  virtual HostTensor input(size_t index) = 0;
  virtual void* output(size_t index, const Dims& dims) = 0;
  // Memory that lasts until the run ends. Called at most once.
  virtual void* borrow(size_t bytes) = 0;
  virtual const quoin_executor* executor() = 0;

 protected:
  ~Host() = default;
};

}  // namespace quoin_ort
#endif
