// Calls to Quoin, which throw when they fail.
#ifndef QUOIN_LITERT_LOWER_ERROR_H
#define QUOIN_LITERT_LOWER_ERROR_H

#include <memory>

#include "../../common/error.h"

namespace quoin_litert {

using quoin_integration::call;
using quoin_integration::Error;
using quoin_integration::require;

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
