#pragma once

#include "../../../common/error.h"

namespace quoin_ort {

using quoin_integration::call;
using quoin_integration::Error;
using quoin_integration::require;

}  // namespace quoin_ort
