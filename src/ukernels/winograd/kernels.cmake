quoin_kernels(winograd.cc ${vector_levels})
