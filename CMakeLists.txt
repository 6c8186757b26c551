cmake_minimum_required(VERSION 3.21)

file(STRINGS include/quoin/base.h version_lines REGEX "^#define QUOIN_VERSION_[A-Z]+ ")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version . version)
project(quoin VERSION ${version} LANGUAGES C CXX
  DESCRIPTION "Quantized inference operators behind a plain C ABI")

option(QUOIN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(QUOIN_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(QUOIN_BUILD_EXAMPLES "Build the examples" OFF)
option(QUOIN_BUILD_ONNXRUNTIME "Build the ONNX Runtime plugin" OFF)
option(QUOIN_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(QUOIN_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-Wall -Wextra $<$<BOOL:${QUOIN_WERROR}>:-Werror>)
# Otherwise CMake adds the C++ runtime when the C driver links C++ objects.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

include(GNUInstallDirs)
include(cmake/quoin-dependencies.cmake)
quoin_require(cpuinfo)
quoin_require(fp16 HEADER_ONLY)
if(QUOIN_BUILD_TESTS OR QUOIN_BUILD_BENCHMARKS OR QUOIN_BUILD_EXAMPLES)
  quoin_require(pthreadpool)
endif()

add_library(quoin)
add_library(quoin::quoin ALIAS quoin)
add_subdirectory(src)
target_include_directories(quoin PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(quoin PRIVATE quoin_cpuinfo $<BUILD_INTERFACE:quoin_fp16> m)
target_compile_options(quoin PRIVATE
  -Wshadow -fno-exceptions -fno-rtti
  -ffp-contract=off                    # Float epilogues give the same bits on every CPU.
  -fno-builtin-bcmp                    # Clang would import it for memcmp; Android lacks it.
  -ffunction-sections -fdata-sections  # A static link can drop the operators it does not use.
  $<$<CONFIG:Release>:-O2>)            # The kernels are unrolled by hand; -O3 only adds size.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Copy a kernel's arguments field by field: a wide load of fresh, narrow stores stalls.
  target_compile_options(quoin PRIVATE --param=sra-max-scalarization-size-Ospeed=512)
endif()
# libstdc++ 15 turns its assertions on at -O0, and they call the C++ runtime.
target_compile_definitions(quoin PRIVATE _GLIBCXX_NO_ASSERTIONS)
if(QUOIN_TARGET_AARCH64 AND NOT APPLE)
  # Outline atomics bring a static initializer from the compiler's runtime.
  target_compile_options(quoin PRIVATE -mno-outline-atomics)
endif()
set_target_properties(quoin PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINKER_LANGUAGE C
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

if(NOT BUILD_SHARED_LIBS)
  target_compile_definitions(quoin PRIVATE QUOIN_API=)
elseif(APPLE)
  target_link_options(quoin PRIVATE "LINKER:-exported_symbol,_quoin_*" LINKER:-dead_strip)
else()
  # Hidden visibility alone would still export a static cpuinfo.
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_property(TARGET quoin PROPERTY LINK_DEPENDS ${exports})
  target_link_options(quoin PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
    LINKER:--as-needed LINKER:-z,max-page-size=16384)
endif()

if(QUOIN_INSTALL)
  include(cmake/install.cmake)
endif()
if(QUOIN_BUILD_TESTS)
  enable_testing()
  if(NOT TARGET GTest::gtest)
    find_package(GTest REQUIRED)
  endif()
  add_subdirectory(test)
endif()
if(QUOIN_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(QUOIN_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(QUOIN_BUILD_ONNXRUNTIME)
  add_subdirectory(integrations/onnxruntime)
endif()
