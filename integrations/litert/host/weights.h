// The packed weights of one loaded model, which all its subgraphs and interpreters share.
#ifndef QUOIN_LITERT_HOST_WEIGHTS_H
#define QUOIN_LITERT_HOST_WEIGHTS_H

#include "../lower/error.h"
#include "../lower/model.h"

namespace quoin_litert {

// The cache knows constants by their addresses, so hold it no longer than the model is loaded.
Owned<quoin_weight_cache> weight_cache_for(const Model& model, const char* level);

}  // namespace quoin_litert
#endif
