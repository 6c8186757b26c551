add_library(quoin_bench_support STATIC
  layers.cc machine.cc peak.cc problem.cc quoin_contender.cc timing.cc)
target_link_libraries(quoin_bench_support PUBLIC quoin::quoin quoin_pthreadpool PRIVATE quoin_fp16)
target_include_directories(quoin_bench_support PRIVATE ../test)
target_compile_features(quoin_bench_support PUBLIC cxx_std_17)
# The peak is that of a separate multiply and add, where the level has no fused one.
set_source_files_properties(peak.cc PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")

add_executable(quoin_compare build.cc compare.cc)
target_link_libraries(quoin_compare PRIVATE quoin_bench_support ${CMAKE_DL_LIBS})
include(peers.cmake)

add_executable(quoin_graph_compile graph_compile.cc)
target_link_libraries(quoin_graph_compile PRIVATE quoin::graph)
target_compile_features(quoin_graph_compile PRIVATE cxx_std_17)

if(NOT TARGET benchmark::benchmark)
  find_package(benchmark 1.7 QUIET)
endif()
if(TARGET benchmark::benchmark)
  if(NOT TARGET quoin_cases)
    add_subdirectory(../test/cases cases)
  endif()
  add_executable(quoin_bench case_benchmarks.cc layer_benchmarks.cc suite.cc)
  target_link_libraries(quoin_bench PRIVATE quoin_bench_support quoin_cases benchmark::benchmark)
  set_source_files_properties(suite.cc PROPERTIES
    COMPILE_DEFINITIONS QUOIN_BENCH_LAYERS="${CMAKE_CURRENT_SOURCE_DIR}/layers.tsv")
else()
  message(WARNING "quoin_bench is left out: it needs Google Benchmark 1.7 (libbenchmark-dev).")
endif()
