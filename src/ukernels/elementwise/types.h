// The tables and arguments of the elementwise kernels.
#pragma once

#define QUOIN_ELEMENTWISE_FAMILIES(FAMILY)
