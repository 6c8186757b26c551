// The quoin_*_init functions of convert and matmul.
#include "core/init.h"

#include <quoin/convert.h>
#include <quoin/matmul.h>

QUOIN_DEFINE_INIT(quoin_convert_desc, desc, QUOIN_CONVERT_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_convert_sizes, sizes, QUOIN_CONVERT_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_convert_buffers, buffers, QUOIN_CONVERT_BUFFERS_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_desc, desc, QUOIN_MATMUL_DESC_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_sizes, sizes, QUOIN_MATMUL_SIZES_INIT)
QUOIN_DEFINE_INIT(quoin_matmul_buffers, buffers, QUOIN_MATMUL_BUFFERS_INIT)
