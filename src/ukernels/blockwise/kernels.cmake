quoin_kernels(int4.cc ${all_levels})
