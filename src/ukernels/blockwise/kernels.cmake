quoin_kernels(by_row.cc ${all_levels})
quoin_kernels(by_block.cc ${all_levels})
# Each level whose registers or layout of weights differ from those of the level that it refines.
quoin_kernels(floats.cc ${vector_levels} sse41 neoni8mm)
