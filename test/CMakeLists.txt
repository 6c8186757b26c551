option(QUOIN_BUILD_FUZZERS "Build the libFuzzer targets (Clang only)" OFF)

find_package(Threads REQUIRED)
include(GNUInstallDirs)

# The references fix the order of float operations, as the library does.
add_compile_options(-O1 -ffp-contract=off)
set(CMAKE_CXX_STANDARD 17)
# Libraries and programs can share one precompiled header only if their flags agree.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

# Sources are found by name. A *_test.cc holds tests, and any other file holds what they share.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cc)
list(FILTER sources EXCLUDE REGEX "^(cases|fuzz|package|platforms)/|^fixtures/save")
function(quoin_take_sources name pattern)
  set(taken ${sources})
  list(FILTER taken INCLUDE REGEX "${pattern}")
  list(FILTER sources EXCLUDE REGEX "${pattern}")
  set(${name} ${taken} PARENT_SCOPE)
  set(sources ${sources} PARENT_SCOPE)
endfunction()
quoin_take_sources(own_program_tests "^contract/(process|large|heap)_test")
quoin_take_sources(contract_tests "^contract/.*_test[.]cc")
quoin_take_sources(conformance_tests "_test[.]cc")
quoin_take_sources(subjects "^contract/subject[.]cc")
quoin_take_sources(support "^support/")

add_library(quoin_test_support STATIC ${support})
target_include_directories(quoin_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(quoin_test_support
  PUBLIC quoin::quoin GTest::gtest quoin_pthreadpool quoin_fp16 Threads::Threads)
target_precompile_headers(quoin_test_support PRIVATE <gtest/gtest.h>)
# Emulated runs spend half of their time filling and comparing tensors.
set_source_files_properties(support/random.cc support/tensor.cc PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)  # GCC 12 crashes on a header built with -O1.

function(quoin_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE quoin_test_cases)
  target_precompile_headers(${name} REUSE_FROM quoin_test_support)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_library(quoin_test_cases STATIC ${sources})
target_link_libraries(quoin_test_cases PUBLIC quoin_test_support quoin::graph)
target_precompile_headers(quoin_test_cases REUSE_FROM quoin_test_support)

file(GLOB blobs CONFIGURE_DEPENDS fixtures/*.blob)
set(rows "")
foreach(blob IN LISTS blobs)
  cmake_path(GET blob STEM name)
  file(READ "${blob}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "{\"${name}\", \"${escaped}\"sv},\n")
endforeach()
file(CONFIGURE OUTPUT saved_blobs.inc CONTENT "${rows}" @ONLY)
file(GLOB blob_readers CONFIGURE_DEPENDS fixtures/*_test.cc)
set_property(SOURCE ${blob_readers} PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")
add_executable(quoin_save_fixtures EXCLUDE_FROM_ALL fixtures/save.cc)
target_link_libraries(quoin_save_fixtures PRIVATE quoin_test_cases)

quoin_add_test(quoin_conformance ${conformance_tests})
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(quoin_conformance PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS quoin_conformance RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")

add_subdirectory(cases)
add_library(quoin_test_subjects STATIC ${subjects})
target_link_libraries(quoin_test_subjects PUBLIC quoin_test_support)
target_precompile_headers(quoin_test_subjects REUSE_FROM quoin_test_support)

quoin_add_test(quoin_contract_test ${contract_tests} fuzz/calls.cc fuzz/input.cc)
target_link_libraries(quoin_contract_test PRIVATE quoin_test_subjects quoin_cases)

# TSan has an operator new that cannot be replaced.
if(NOT WIN32 AND NOT CMAKE_CXX_FLAGS MATCHES sanitize=thread)
  quoin_add_test(quoin_heap_test contract/heap_test.cc)
endif()

# These two need fork and mmap.
if(NOT WIN32)
  quoin_add_test(quoin_process_test contract/process_test.cc)
  target_link_libraries(quoin_process_test PRIVATE
    quoin_test_subjects quoin_cases $<TARGET_NAME_IF_EXISTS:quoin_cpuinfo> ${CMAKE_DL_LIBS})
endif()
if(NOT WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  quoin_add_test(quoin_large_test contract/large_test.cc)
endif()

if(QUOIN_BUILD_FUZZERS)
  target_compile_options(quoin PRIVATE -fsanitize=fuzzer-no-link)
  # Unrolled and fully instrumented, the kernels take ten minutes to compile. They keep ASan.
  get_target_property(kernels quoin SOURCES)
  list(FILTER kernels INCLUDE REGEX /ukernels/)
  set_property(SOURCE ${kernels} TARGET_DIRECTORY quoin
    APPEND PROPERTY COMPILE_OPTIONS -O0 -fno-sanitize=fuzzer-no-link,undefined)
  foreach(name calls packed)
    add_executable(quoin_${name}_fuzzer fuzz/${name}_fuzzer.cc fuzz/abort.cc fuzz/input.cc)
    target_compile_options(quoin_${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    target_link_libraries(quoin_${name}_fuzzer PRIVATE quoin_cases -fsanitize=fuzzer)
  endforeach()
  target_sources(quoin_calls_fuzzer PRIVATE fuzz/calls.cc)
endif()
