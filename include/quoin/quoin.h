/* Quoin: quantized inference operators. Start with base.h. */
#ifndef QUOIN_QUOIN_H
#define QUOIN_QUOIN_H

#include "add.h"
#include "attention.h"
#include "base.h"
#include "binary.h"
#include "conv2d.h"
#include "convert.h"
#include "copy.h"
#include "export.h"
#include "function.h"
#include "gather.h"
#include "group_norm.h"
#include "matmul.h"
#include "norm.h"
#include "pool.h"
#include "post_ops.h"
#include "prelu.h"
#include "reduce.h"
#include "requantize.h"
#include "resize.h"
#include "rotary.h"
#include "select.h"
#include "softmax.h"
#include "unary.h"

#endif
