find_package(Threads REQUIRED)
include(GNUInstallDirs)

# The references fix the order of float operations, as the library does.
add_compile_options(-O1 -ffp-contract=off)
set(CMAKE_CXX_STANDARD 17)

add_library(quoin_test_support STATIC
  support/buffer.cc
  support/random.cc
  support/runner.cc
  support/tensor.cc
  support/test.cc
  support/types.cc)
target_include_directories(quoin_test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(quoin_test_support
  PUBLIC quoin::quoin GTest::gtest quoin_pthreadpool quoin_fp16 Threads::Threads)
target_precompile_headers(quoin_test_support PRIVATE <gtest/gtest.h>)

function(quoin_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE quoin_test_support)
  target_precompile_headers(${name} PRIVATE <gtest/gtest.h>)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

set(conformance_sources
  support/support_test.cc)
include(elementwise/sources.cmake OPTIONAL)
quoin_add_test(quoin_conformance ${conformance_sources})
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(quoin_conformance PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS quoin_conformance RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
