# The sources of the `quoin` target.
target_sources(quoin PRIVATE
  config/cpu.cc
  config/levels.cc
  core/allocator.cc
  core/arguments.cc
  core/operator.cc
  core/status.cc
  core/threads.cc
  driver/conv/axis.cc
  driver/conv/convolution.cc
  driver/conv/depthwise_weights.cc
  driver/conv/folding.cc
  driver/conv/image.cc
  driver/conv/pass.cc
  driver/conv/run.cc
  driver/conv/schedule.cc
  driver/conv/weights.cc
  driver/gemm.cc
  driver/matmul/format.cc
  driver/matmul/pack.cc
  driver/matmul/run.cc
  driver/matmul/schedule.cc
  driver/matmul/source.cc
  driver/output_stage.cc
  driver/qp8.cc
  driver/short_rows.cc
  operators/conv2d.cc
  operators/conv2d_checks.cc
  operators/elementwise/add.cc
  operators/elementwise/channelwise.cc
  operators/elementwise/convert.cc
  operators/elementwise/feature_map.cc
  operators/elementwise/prelu.cc
  operators/elementwise/requantize.cc
  operators/elementwise/unary.cc
  operators/elementwise/unary_table.cc
  operators/matmul.cc
  operators/matmul_sizes.cc
  operators/matmul_weights.cc
  operators/weighted.cc
)
target_include_directories(quoin PRIVATE .)

# A level's file alone is compiled with the level's instructions.
function(quoin_level source)
  target_sources(quoin PRIVATE ukernels/${source})
  set_source_files_properties(ukernels/${source} TARGET_DIRECTORY quoin
    PROPERTIES COMPILE_OPTIONS "${ARGN};${kernel_options}")
endfunction()

quoin_level(portable/scalar.cc)

# The compiler knows the target better than CMAKE_SYSTEM_PROCESSOR does.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" QUOIN_TARGET_X86_64)
check_cxx_symbol_exists(__aarch64__ "" QUOIN_TARGET_AARCH64)
if(QUOIN_TARGET_X86_64)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Left alone, GCC keeps a tile's addresses in vector registers, and so on the busy ports.
    set(kernel_options -fno-tree-slp-vectorize -mtune-ctrl=^inter_unit_moves_from_vec)
  endif()
  set(avx2 -mavx2 -mfma -mf16c)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  quoin_level(x86/sse2.cc)
  quoin_level(x86/sse41.cc -msse4.1)
  quoin_level(x86/avx2.cc ${avx2})
  quoin_level(x86/avxvnni.cc ${avx2} -mavxvnni)
  quoin_level(x86/avx512.cc ${avx512})
  quoin_level(x86/avx512vnni.cc ${avx512} -mavx512vnni)
elseif(QUOIN_TARGET_AARCH64)
  quoin_level(arm/neon.cc)
  quoin_level(arm/neondot.cc -march=armv8.2-a+dotprod)
  quoin_level(arm/neoni8mm.cc -march=armv8.2-a+dotprod+i8mm)
endif()
