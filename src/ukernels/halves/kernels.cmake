quoin_kernels(halves.cc ${vector_levels})
