quoin_kernels(resize.cc ${vector_levels})
quoin_kernels(windows.cc ${vector_levels})
