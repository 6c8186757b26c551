quoin_kernels(dense.cc ${all_levels})
quoin_kernels(depthwise.cc ${vector_levels} avx512vnni neondot)
