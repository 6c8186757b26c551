# The sources of the `quoin` target.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS config/*.cc core/*.cc driver/*.cc operators/*.cc)
target_sources(quoin PRIVATE ${sources} ukernels/vector.cc)
target_include_directories(quoin PRIVATE .)

# Under the sanitizers, unrolled tiles check nothing more and take four times as long to compile.
target_compile_definitions(quoin PRIVATE $<$<CONFIG:Sanitize>:QUOIN_UNROLL=>)

# Code that checks arguments or makes plans takes no time worth saving.
quoin_flags(for_size $<${optimized}:-Os>)
list(FILTER sources INCLUDE REGEX
  "/src/(operators/|core/arguments|driver/.*(folding|format|formats|plan|source|schedule)[.]cc)")
set_source_files_properties(${sources} TARGET_DIRECTORY quoin PROPERTIES COMPILE_OPTIONS ${for_size})

# The levels of this architecture, lowest first, each with its instructions and the level whose
# kernels it refines.
set(all_levels "")
macro(quoin_level name base)
  list(APPEND all_levels ${name})
  set(base_of_${name} ${base})
  quoin_flags(flags_of_${name} ${ARGN})
endmacro()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  # Kernels call nothing of the host's, so no exception passes through them. Debuggers and
  # profilers get the same tables from -g.
  set(no_unwinding $<${optimized}:-fno-asynchronous-unwind-tables>)
endif()

if(QUOIN_ARCHITECTURE STREQUAL x86_64)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Left alone, GCC keeps a tile's addresses in vector registers, and so on the busy ports.
    set(x86 -fno-tree-slp-vectorize -mtune-ctrl=^inter_unit_moves_from_vec)
    list(APPEND x86 -fno-align-jumps)  # Loops stay aligned. The rest is 1% of the library.
    if(WIN32)
      # There GCC aligns its stack to 16 bytes only, yet spills with moves that need more.
      list(APPEND x86 -Wa,-muse-unaligned-vector-move)
    endif()
  endif()
  list(APPEND x86 ${no_unwinding})
  set(ymm ${x86} -mavx2 -mfma -mf16c)
  set(zmm ${ymm} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  quoin_level(sse2 scalar ${x86})
  quoin_level(sse41 sse2 ${x86} -msse4.1)
  quoin_level(avx2 scalar ${ymm})
  quoin_level(avxvnni avx2 ${ymm} -mavxvnni)
  quoin_level(avx512 scalar ${zmm})
  quoin_level(avx512vnni avx512 ${zmm} -mavx512vnni)
elseif(QUOIN_ARCHITECTURE STREQUAL aarch64)
  if(no_unwinding)
    list(APPEND no_unwinding $<${optimized}:-fno-unwind-tables>)
  endif()
  quoin_level(neon scalar ${no_unwinding})
  quoin_level(neondot neon ${no_unwinding} -march=armv8.2-a+dotprod)
  quoin_level(neoni8mm neondot ${no_unwinding} -march=armv8.2-a+dotprod+i8mm)
elseif(QUOIN_ARCHITECTURE STREQUAL armv7)
  set(armv7 -mfpu=neon)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # This NEON flushes subnormals, so GCC uses it for + and * of vectors only under the first flag.
    # The others take back the rest of what that flag allows, and keep scalar loops off NEON.
    list(APPEND armv7 -funsafe-math-optimizations -fno-associative-math -fno-reciprocal-math
      -fsigned-zeros -ftrapping-math -fno-tree-vectorize)
    list(APPEND armv7 -fira-region=one)  # Otherwise the 8-bit tile spills.
  endif()
  quoin_level(neon scalar ${armv7})
  target_compile_definitions(quoin PRIVATE QUOIN_ARMV7)
endif()
# One level for each kind of register, for kernels that are written once over the SIMD wrappers.
set(vector_levels sse2 avx2 avx512 neon)

set(QUOIN_LEVELS "" CACHE STRING "The levels to build, such as avx2;avx512vnni. Empty: all")
set(built scalar)
if(NOT QUOIN_LEVELS)
  list(APPEND built ${all_levels})
endif()
foreach(level IN LISTS QUOIN_LEVELS)
  while(NOT level IN_LIST built)
    if(NOT level IN_LIST all_levels)
      list(JOIN all_levels ", " names)
      message(FATAL_ERROR "QUOIN_LEVELS: ${level} is not one of this target's: scalar, ${names}")
    endif()
    list(APPEND built ${level})
    set(level ${base_of_${level}})
  endwhile()
endforeach()
if(sse2 IN_LIST built OR (neon IN_LIST built AND QUOIN_ARCHITECTURE STREQUAL aarch64))
  # Every CPU has a better level.
  set(flags_of_scalar ${for_size} ${no_unwinding} -DQUOIN_UNROLL=)
endif()
list(JOIN built , names)
set_source_files_properties(config/levels.cc TARGET_DIRECTORY quoin
  PROPERTIES COMPILE_DEFINITIONS QUOIN_BUILT_LEVELS=${names})

# quoin_kernels(SOURCE LEVEL...) compiles a kernel source for the scalar level and for each named
# one. A file has one set of flags, so each level gets a file of its own that includes the source.
function(quoin_kernels source)
  file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_LIST_DIR}/${source})
  string(REGEX REPLACE "\\.cc$" "" stem ${CMAKE_CURRENT_BINARY_DIR}/${path})
  set(overlays "")
  foreach(level IN LISTS all_levels ITEMS scalar)
    if(NOT level IN_LIST built OR NOT (level IN_LIST ARGN OR level STREQUAL scalar))
      continue()
    endif()
    string(TOUPPER ${level} upper)
    # Kernels export nothing, so this lets ccache share them between static and shared builds.
    set(text "#undef QUOIN_API\n#define QUOIN_API\n")
    string(APPEND text "#define QUOIN_LEVEL ${level}\n#define QUOIN_LEVEL_${upper}\n")
    if(level STREQUAL scalar)
      string(APPEND text "#define QUOIN_OVERLAYS(EACH, Family)${overlays}\n")
    endif()
    string(APPEND overlays " EACH(${level}, Family)")
    string(APPEND text "#include \"${path}\"  // NOLINT(bugprone-suspicious-include)\n")
    file(CONFIGURE OUTPUT ${stem}.${level}.cc CONTENT "${text}" @ONLY)
    target_sources(quoin PRIVATE ${stem}.${level}.cc)
    set(flags ${flags_of_${level}})
    # On CPUs this old, these folders take nearly all of a model's time, so the rest may be smaller.
    # Of blockwise kernels, only CPUs from before SSE4.1 run those of sse2.
    if(level MATCHES "^sse" AND NOT path MATCHES "/(depthwise|gemm|winograd)/"
        AND NOT (level STREQUAL sse41 AND path MATCHES "/blockwise/"))
      list(APPEND flags ${for_size})
    endif()
    set_source_files_properties(${stem}.${level}.cc TARGET_DIRECTORY quoin
      PROPERTIES COMPILE_OPTIONS "${flags}")
  endforeach()
endfunction()

# The same for the levels that may have bf16, with those instructions too. Such a source has a family
# of its own, which is selected only where has_bf16() allows.
function(quoin_bf16_kernels source)
  quoin_flags(x86_flags -mavx512bf16)
  quoin_flags(arm_flags -march=armv8.2-a+dotprod+i8mm+bf16)
  list(APPEND flags_of_avx512vnni ${x86_flags})
  list(APPEND flags_of_neoni8mm ${arm_flags})
  quoin_kernels(${source} ${ARGN})
endfunction()

file(GLOB kernel_lists CONFIGURE_DEPENDS ukernels/*/kernels.cmake)
foreach(kernel_list IN LISTS kernel_lists)
  include(${kernel_list})
endforeach()
