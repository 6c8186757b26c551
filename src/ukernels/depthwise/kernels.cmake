quoin_kernels(depthwise.cc ${vector_levels} avx512vnni neondot)
