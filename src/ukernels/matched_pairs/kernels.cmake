quoin_kernels(matched_pairs.cc avx2)
