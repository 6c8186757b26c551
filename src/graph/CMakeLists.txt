# libquoin_graph. Unlike libquoin it uses the C++ runtime, and it calls only that library's C API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(quoin_graph ${sources})
add_library(quoin::graph ALIAS quoin_graph)
target_include_directories(quoin_graph PRIVATE ..)
target_link_libraries(quoin_graph PUBLIC quoin)

# It only plans, so size matters more than speed. Its few loops over elements are the exception.
quoin_flags(flags -Wshadow -ffp-contract=off -ffunction-sections -fdata-sections $<${optimized}:-Os>)
target_compile_options(quoin_graph PRIVATE ${flags})
quoin_flags(for_speed $<${optimized}:-O3>)
set(loops ir/interpret_elementwise.cc ir/numbers.cc ir/value.cc ir/dims.cc ir/tensor.cc)
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS "${for_speed}")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND QUOIN_ARCHITECTURE STREQUAL armv7)
  target_compile_options(quoin_graph PRIVATE -Wno-psabi)
endif()

quoin_compile_in_batches(quoin_graph api ir passes plan steps)

set_target_properties(quoin_graph PROPERTIES
  EXPORT_NAME graph
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
quoin_export_c_api(quoin_graph QUOIN_GRAPH_API)
if(NOT BUILD_SHARED_LIBS)
  # So that a program in C can link it.
  target_link_libraries(quoin_graph INTERFACE ${quoin_cxx_runtime})
endif()
