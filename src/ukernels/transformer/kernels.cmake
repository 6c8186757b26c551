quoin_kernels(attention.cc ${vector_levels})
quoin_kernels(norm.cc ${vector_levels})
quoin_kernels(rotary.cc ${vector_levels})
quoin_kernels(softmax.cc ${vector_levels})
