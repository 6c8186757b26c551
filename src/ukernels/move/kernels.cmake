quoin_kernels(move.cc ${vector_levels})
