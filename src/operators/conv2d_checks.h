// The rules for a convolution's descriptor and sizes.
#pragma once

#include <quoin/conv2d.h>

#include "driver/conv/schedule.h"
#include "operators/weighted.h"

namespace quoin {

quoin_status check_conv2d(const quoin_conv2d_desc& desc, bool transposed, Data data,
                          ChannelSummary& summary, quoin_error* error);

// Works out the output's size, and the strides in bytes.
quoin_status resolve_conv2d_sizes(const quoin_conv2d_sizes& given, const Convolution& conv,
                                  ConvSizes& sizes, quoin_error* error);

}  // namespace quoin
