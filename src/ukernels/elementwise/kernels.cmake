quoin_kernels(add.cc ${vector_levels})
quoin_kernels(channelwise.cc ${vector_levels})
quoin_kernels(convert.cc ${vector_levels} sse41)
quoin_kernels(unary.cc ${vector_levels} avx512vnni)
