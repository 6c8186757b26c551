// Checks a convolution's descriptor and sizes, and puts them in the driver's terms.
#pragma once

#include <quoin/conv2d.h>

#include "driver/conv/filter.h"
#include "driver/conv/schedule.h"
#include "operators/weighted.h"

namespace quoin {

quoin_status check_conv2d(const quoin_conv2d_desc& desc, bool transposed, Data data,
                          ChannelSummary& summary, quoin_error* error);

// Both take a checked descriptor.
ConvLayer layer_of(const quoin_conv2d_desc& desc, bool transposed);
Filter filter_of(const quoin_conv2d_desc& desc, bool transposed);

// How the caller's tensors are stored. Post-operations may change the output's type.
struct ConvFormats {
  quoin_layout input_layout;
  quoin_layout output_layout;
  quoin_type output_type;
};

// Works out the output's size, and the strides in bytes.
quoin_status resolve_conv2d_sizes(const quoin_conv2d_sizes& given, const ConvLayer& layer,
                                  const ConvFormats& formats, ConvSizes& sizes, quoin_error* error);

}  // namespace quoin
