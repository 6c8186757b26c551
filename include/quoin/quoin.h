/* Quoin: quantized inference operators. Start with base.h. */
#ifndef QUOIN_QUOIN_H
#define QUOIN_QUOIN_H

#include "add.h"
#include "base.h"
#include "conv2d.h"
#include "convert.h"
#include "matmul.h"
#include "prelu.h"
#include "requantize.h"
#include "unary.h"

#endif
