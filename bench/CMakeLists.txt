add_library(quoin_bench_support STATIC
  layers.cc machine.cc peak.cc problem.cc quoin_contender.cc timing.cc)
target_link_libraries(quoin_bench_support PUBLIC quoin::quoin quoin_pthreadpool PRIVATE quoin_fp16)
target_compile_features(quoin_bench_support PUBLIC cxx_std_17)
# The peak is that of a separate multiply and add, where the level has no fused one.
set_source_files_properties(peak.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")

add_executable(quoin_compare compare.cc)
target_link_libraries(quoin_compare PRIVATE quoin_bench_support)
include(peers.cmake)
