quoin_kernels(select.cc ${vector_levels})
