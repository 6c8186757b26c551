# All levels read one layout, so `avx512` without VNNI can keep the kernels of `avx2`.
quoin_kernels(gguf.cc sse41 avx2 avxvnni avx512vnni neon neondot neoni8mm)
