# Adds to quoin_compare the peers that are installed under CMAKE_PREFIX_PATH. The system's copies
# are passed over, because those of Linux distributions are years old.
set(prefix_path_only NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)

# Old releases have no separate library of microkernels.
find_library(QUOIN_XNNPACK_KERNELS xnnpack-microkernels-prod ${prefix_path_only})
if(QUOIN_XNNPACK_KERNELS)
  find_library(QUOIN_XNNPACK_LIBRARY XNNPACK ${prefix_path_only} REQUIRED)
  find_path(QUOIN_XNNPACK_INCLUDE xnnpack.h ${prefix_path_only} REQUIRED)
  find_library(QUOIN_XNNPACK_KLEIDIAI kleidiai ${prefix_path_only})
  # Two copies of cpuinfo or pthreadpool have the same symbols, but not the same layouts.
  foreach(name cpuinfo pthreadpool)
    set(header ${QUOIN_XNNPACK_INCLUDE}/${name}.h)
    if(EXISTS ${header} AND NOT QUOIN_${name}_INCLUDE STREQUAL QUOIN_XNNPACK_INCLUDE)
      message(FATAL_ERROR "XNNPACK brings ${header}, but Quoin uses another copy. Configure a new "
        "build folder, with XNNPACK's prefix first in CMAKE_PREFIX_PATH.")
    endif()
  endforeach()
  target_sources(quoin_compare PRIVATE xnnpack_peer.cc)
  target_compile_definitions(quoin_compare PRIVATE QUOIN_BENCH_XNNPACK)
  target_include_directories(quoin_compare SYSTEM PRIVATE ${QUOIN_XNNPACK_INCLUDE})
  target_link_libraries(quoin_compare PRIVATE
    ${QUOIN_XNNPACK_LIBRARY} ${QUOIN_XNNPACK_KERNELS}
    $<$<BOOL:${QUOIN_XNNPACK_KLEIDIAI}>:${QUOIN_XNNPACK_KLEIDIAI}>
    quoin_cpuinfo quoin_pthreadpool)
  message(STATUS "quoin_compare: with XNNPACK from ${QUOIN_XNNPACK_LIBRARY}")
else()
  message(STATUS "quoin_compare: without XNNPACK, which is not under CMAKE_PREFIX_PATH")
endif()

find_package(dnnl 3 CONFIG QUIET ${prefix_path_only} NO_CMAKE_PACKAGE_REGISTRY)
if(dnnl_FOUND AND DNNL_CPU_THREADING_RUNTIME STREQUAL "OMP")
  # A conda prefix brings the OpenMP and C++ runtimes that its oneDNN was linked against.
  file(GLOB runtimes ${dnnl_DIR}/../../libgomp.so ${dnnl_DIR}/../../libstdc++.so)
  if(NOT runtimes MATCHES libgomp)
    find_package(OpenMP REQUIRED COMPONENTS CXX)
    list(APPEND runtimes OpenMP::OpenMP_CXX)
  endif()
  target_sources(quoin_compare PRIVATE onednn_peer.cc)
  target_compile_definitions(quoin_compare PRIVATE QUOIN_BENCH_ONEDNN)
  target_link_libraries(quoin_compare PRIVATE DNNL::dnnl ${runtimes})
  message(STATUS "quoin_compare: with oneDNN ${dnnl_VERSION} from ${dnnl_DIR}")
else()
  message(STATUS "quoin_compare: without oneDNN; CMAKE_PREFIX_PATH has no 3.x built with OpenMP")
endif()
