# Builds the tests of an older release, with its own headers, against another build of the library.
#   RELEASE  the release's source tree
#   LIBRARY  the libquoin.so to link with
cmake_minimum_required(VERSION 3.21)
project(quoin_release_tests LANGUAGES C CXX)

include(${RELEASE}/cmake/quoin-dependencies.cmake)
quoin_require(cpuinfo)
quoin_require(fp16 HEADER_ONLY)
quoin_require(pthreadpool)
find_package(GTest REQUIRED)

add_library(quoin::quoin SHARED IMPORTED)
set_target_properties(quoin::quoin PROPERTIES
  IMPORTED_LOCATION ${LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${RELEASE}/include)
add_subdirectory(${RELEASE}/test test)

# The program runs once, so compiling is most of its cost.
get_directory_property(targets DIRECTORY ${RELEASE}/test BUILDSYSTEM_TARGETS)
set_property(TARGET ${targets} APPEND PROPERTY COMPILE_OPTIONS -O0)
