# What the compiler is, what it compiles for, and the settings that all of Quoin's targets share.
if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC)
  message(FATAL_ERROR "Quoin's kernels use the vector types of GCC and Clang. Build it with "
    "clang-cl (in Visual Studio: cmake -T ClangCL). MSVC can then link the result.")
endif()
if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
  message(FATAL_ERROR "Each architecture has its own kernels, so a build of Quoin holds one. "
    "Join several with lipo, as scripts/xcframework does.")
endif()

# quoin_flags(VARIABLE FLAG...) spells GCC's flags for this compiler. clang-cl ignores some of them,
# and reads others differently, unless they come through /clang:.
function(quoin_flags variable)
  set(flags ${ARGN})
  if(MSVC)
    list(TRANSFORM flags PREPEND /clang:)
  endif()
  set(${variable} ${flags} PARENT_SCOPE)
endfunction()

# The compiler knows the target better than CMAKE_SYSTEM_PROCESSOR does.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" QUOIN_TARGET_X86_64)
check_cxx_symbol_exists(__aarch64__ "" QUOIN_TARGET_AARCH64)
# NEON needs the A profile, and an ABI that allows floating-point instructions.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__arm__) || __ARM_ARCH < 7 || __ARM_ARCH_PROFILE != 'A' || !defined(__ARM_FP)
  #error
  #endif
  int main() {}" QUOIN_TARGET_ARMV7)
if(QUOIN_TARGET_X86_64)
  set(QUOIN_ARCHITECTURE x86_64)
elseif(QUOIN_TARGET_AARCH64)
  set(QUOIN_ARCHITECTURE aarch64)
elseif(QUOIN_TARGET_ARMV7)
  set(QUOIN_ARCHITECTURE armv7)
else()
  set(QUOIN_ARCHITECTURE "${CMAKE_SYSTEM_PROCESSOR}-scalar")
endif()

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
quoin_flags(warnings -Wall -Wextra)
add_compile_options(${warnings} $<$<BOOL:${QUOIN_WERROR}>:-Werror>)
# CMake would add the C++ runtime wherever the C driver links C++ objects, but only the graph library
# needs it.
set(quoin_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER quoin_cxx_runtime INCLUDE REGEX "^((std)?c[+][+].*|m)$")
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")

set(quoin_arm_flags "")
if(QUOIN_ARCHITECTURE STREQUAL armv7 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(quoin_arm_flags -Wno-psabi)  # Notes on how GCC 6 passed arguments.
elseif(QUOIN_ARCHITECTURE STREQUAL aarch64 AND NOT APPLE AND NOT WIN32)
  # Outline atomics bring a static initializer from the compiler's runtime.
  set(quoin_arm_flags -mno-outline-atomics)
endif()

# The builds in which the library chooses its own optimization. Without any, the kernels are too slow
# for a host to debug its own code around them.
set(optimized $<CONFIG:Release>)
if(QUOIN_OPTIMIZE)
  set(optimized $<OR:$<CONFIG:Release,Debug>,$<STREQUAL:$<CONFIG>,>>)
endif()

# quoin_export_c_api(TARGET MACRO): a shared library exports the functions that MACRO marks, and a
# static one leaves that to its host.
function(quoin_export_c_api target macro)
  if(NOT BUILD_SHARED_LIBS)
    target_compile_definitions(${target} PRIVATE ${macro}=)
  elseif(WIN32)
    target_compile_definitions(${target} PRIVATE "${macro}=__declspec(dllexport)")
  elseif(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_quoin_*" LINKER:-dead_strip)
  else()
    # Hidden visibility alone would still export a static cpuinfo, and the standard templates.
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${exports})
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections
      LINKER:--as-needed LINKER:-z,max-page-size=16384
      LINKER:-z,noseparate-code  # As on AArch64. Padding each segment to such a page costs 30 KiB.
      LINKER:-Bsymbolic-functions)  # Calls to its own API stay here if another copy is loaded.
  endif()
endfunction()

# quoin_compile_in_batches(TARGET FOLDER...) compiles each folder's sources as one. Where the files
# are short and their headers long, that takes a third of the time. CMAKE_UNITY_BUILD=OFF undoes it.
function(quoin_compile_in_batches target)
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB group ${folder}/*.cc)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${group} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()
