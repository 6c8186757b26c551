quoin_kernels(half.cc ${vector_levels})
quoin_kernels(thin.cc ${vector_levels})
