quoin_kernels(dense.cc ${all_levels})
quoin_kernels(finish.cc ${vector_levels})
quoin_kernels(small_groups.cc avx512 avx512vnni)
quoin_kernels(byte_pairs.cc avx2 avx512)
