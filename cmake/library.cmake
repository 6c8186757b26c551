# How the `quoin` target is compiled and linked.

# The library can do without either package, and gives the same results.
if(QUOIN_USE_PACKAGES)
  quoin_find(cpuinfo)
  quoin_find(fp16 HEADER_ONLY)
endif()
set(uses_cpuinfo OFF)
if(QUOIN_USE_PACKAGES AND TARGET quoin_cpuinfo)
  set(uses_cpuinfo ON)
  target_link_libraries(quoin PRIVATE quoin_cpuinfo)
else()
  message(STATUS "Quoin: building without cpuinfo")
  target_compile_definitions(quoin PRIVATE QUOIN_WITHOUT_CPUINFO)
endif()
if(QUOIN_USE_PACKAGES AND TARGET quoin_fp16)
  target_link_libraries(quoin PRIVATE $<BUILD_INTERFACE:quoin_fp16>)
else()
  message(STATUS "Quoin: building without FP16")
  target_compile_definitions(quoin PRIVATE QUOIN_WITHOUT_FP16)
endif()
if(NOT WIN32)
  target_link_libraries(quoin PRIVATE m)
endif()

quoin_flags(flags
  -Wshadow
  -ffp-contract=off                     # Float epilogues give the same bits on every CPU.
  -fno-builtin-bcmp                     # Clang would import it for memcmp; Android lacks it.
  -ffunction-sections -fdata-sections)  # A static link can drop the operators it does not use.
target_compile_options(quoin PRIVATE ${flags})

# The kernels are unrolled by hand, so -O3 only adds size.
target_compile_options(quoin PRIVATE $<${optimized}:-O2>)
if(MSVC)
  # /Ob2 undoes a Debug build's ban on inlining. The definition keeps algorithms such as std::find
  # out of the C++ runtime.
  target_compile_options(quoin PRIVATE $<${optimized}:/Ob2> /EHs-c- /GR-)
  target_compile_definitions(quoin PRIVATE _USE_STD_VECTOR_ALGORITHMS=0)
else()
  target_compile_options(quoin PRIVATE -fno-exceptions -fno-rtti)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Copy a kernel's arguments field by field: a wide load of fresh, narrow stores stalls.
  target_compile_options(quoin PRIVATE --param=sra-max-scalarization-size-Ospeed=512)
endif()
# libstdc++ 15 turns its assertions on at -O0, and they call the C++ runtime.
target_compile_definitions(quoin PRIVATE _GLIBCXX_NO_ASSERTIONS)
target_compile_options(quoin PRIVATE ${quoin_arm_flags})
set_target_properties(quoin PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINKER_LANGUAGE C
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

quoin_export_c_api(quoin QUOIN_API)
