// Shape inference beyond shapes.h's `infer`.
#pragma once

#include "graph/ir/shapes.h"

namespace quoin::graph {

// Of a layer's own result, before any post-operation stretches it.
Dims layer_dims(const Operation& layer, const Shapes& shapes);

// Gives the outputs what can be known of their shapes before a run. Throws if fixed shapes do not
// fit, but for guessed ones only if it `heeds_guesses`.
void infer_ahead(const Operation& operation, Shapes& shapes, bool heeds_guesses);

}  // namespace quoin::graph
