// How the delegate fails. While a node is lowered, an Error is the reason to leave it to LiteRT.
#ifndef QUOIN_LITERT_LOWER_ERROR_H
#define QUOIN_LITERT_LOWER_ERROR_H

#include <quoin/base.h>

#include <memory>
#include <new>
#include <stdexcept>

namespace quoin_litert {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(otherwise);
}

// Calls a function of Quoin's, whose last parameter is a quoin_error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  quoin_error error;
  const quoin_status status = function(arguments..., &error);
  if (status == QUOIN_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != QUOIN_OK) throw Error(error.message);
}

// Owns one of Quoin's objects.
template <class Object>
using Owned = std::shared_ptr<Object>;

template <class Object, class Create, class... Arguments>
Owned<Object> make_owned(Create create, void (*destroy)(Object*), Arguments... arguments) {
  Object* object = nullptr;
  call(create, arguments..., &object);
  return Owned<Object>(object, destroy);
}

}  // namespace quoin_litert
#endif
