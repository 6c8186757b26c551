// The quoin_*_init functions of the operators of release 1.0.
#include "core/init.h"

#include <quoin/add.h>
#include <quoin/conv2d.h>
#include <quoin/convert.h>
#include <quoin/matmul.h>
#include <quoin/prelu.h>
#include <quoin/requantize.h>
#include <quoin/unary.h>

QUOIN_DEFINE_INIT(quoin_add_desc, desc, QUOIN_ADD_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_add_sizes, sizes, QUOIN_ADD_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_add_buffers, buffers, QUOIN_ADD_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_conv2d_desc, desc, QUOIN_CONV2D_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_conv2d_sizes, sizes, QUOIN_CONV2D_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_conv2d_buffers, buffers, QUOIN_CONV2D_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_convert_desc, desc, QUOIN_CONVERT_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_convert_sizes, sizes, QUOIN_CONVERT_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_convert_buffers, buffers, QUOIN_CONVERT_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_desc, desc, QUOIN_MATMUL_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_sizes, sizes, QUOIN_MATMUL_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_buffers, buffers, QUOIN_MATMUL_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_prelu_desc, desc, QUOIN_PRELU_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_prelu_sizes, sizes, QUOIN_PRELU_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_prelu_buffers, buffers, QUOIN_PRELU_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_requantize_desc, desc, QUOIN_REQUANTIZE_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_requantize_sizes, sizes, QUOIN_REQUANTIZE_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_requantize_buffers, buffers, QUOIN_REQUANTIZE_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_unary_desc, desc, QUOIN_UNARY_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_unary_sizes, sizes, QUOIN_UNARY_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_unary_buffers, buffers, QUOIN_UNARY_BUFFERS_INIT)
