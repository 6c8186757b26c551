// What all operations need to call Quoin: its options, errors, operators, memory and threads.
#pragma once

#include <ggml.h>
#include <quoin/quoin.h>

#include <memory>
#include <stdexcept>

namespace quoin_ggml {

// Caps the level at the environment's QUOIN_MAX_LEVEL, if that is set.
const quoin_context* options();

// Calls a function of Quoin, and throws if it fails. No exception is let through to ggml.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  const quoin_status status = function(arguments..., &error);
  if (status == QUOIN_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != QUOIN_OK) throw std::runtime_error(error.message);
}

struct DeleteOperator {
  void operator()(quoin_operator* op) const { quoin_delete(op); }
};
using Operator = std::unique_ptr<quoin_operator, DeleteOperator>;

template <class Create, class Desc>
Operator create(Create function, const Desc& desc) {
  quoin_operator* op = nullptr;
  call(function, options(), &desc, &op);
  return Operator(op);
}

// Memory that grows, and keeps nothing when it does.
class Scratch {
 public:
  void* reserve(size_t bytes);

 private:
  std::unique_ptr<uint8_t[]> bytes_;
  size_t size_ = 0;
};

// OpenMP's threads, which are those that ggml's CPU back end runs on.
class Threads {
 public:
  Threads();
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;

  void resize(size_t count) { executor_.width = count; }
  size_t count() const { return executor_.width; }
  const quoin_executor* executor() const { return &executor_; }

  // Calls body(worker) once for each worker. Throws, after all have finished, what one of them did.
  template <class Body>
  void on_each(const Body& body) const {
    run(&body,
        [](const void* erased, size_t worker) { (*static_cast<const Body*>(erased))(worker); });
  }

  Scratch workspace;

 private:
  void run(const void* body, void (*call_body)(const void*, size_t)) const;

  quoin_executor executor_ = QUOIN_EXECUTOR_INIT;
};

// ggml counts axes from the innermost, and strides in bytes.
inline size_t length(const ggml_tensor* tensor, int axis) {
  return static_cast<size_t>(tensor->ne[axis]);
}
inline quoin_shape shape_of(const ggml_tensor* t) {
  return {4, {length(t, 3), length(t, 2), length(t, 1), length(t, 0)}};
}
inline void read_strides(const ggml_tensor* tensor, size_t* strides) {
  for (int axis = 0; axis < 4; ++axis) strides[3 - axis] = tensor->nb[axis] / tensor->nb[0];
}

// Whether it is of `type`, in dense rows that do not overlap. To Quoin a stride of 0 means dense.
inline bool has_plain_rows(const ggml_tensor* tensor, ggml_type type) {
  const size_t size = ggml_type_size(type);
  bool plain = tensor->type == type && tensor->nb[0] == size;
  for (int axis = 1; axis < 4; ++axis) {
    plain = plain && tensor->nb[axis] % size == 0 &&
            (tensor->ne[axis] == 1 || tensor->nb[axis] >= size * length(tensor, 0));
  }
  return plain;
}

}  // namespace quoin_ggml
