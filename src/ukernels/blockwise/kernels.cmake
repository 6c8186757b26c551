quoin_kernels(by_row.cc ${all_levels})
