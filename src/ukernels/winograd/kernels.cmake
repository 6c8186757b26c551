quoin_kernels(winograd.cc ${vector_levels} avx512vnni)
