# libquoin_graph. Unlike libquoin it uses the C++ runtime, and it calls only that library's C API.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(quoin_graph ${sources})
add_library(quoin::graph ALIAS quoin_graph)
target_include_directories(quoin_graph PRIVATE ..)
target_link_libraries(quoin_graph PUBLIC quoin)

# It only plans, so size matters more than speed. Its few loops over elements are the exception.
quoin_flags(flags -Wshadow -ffp-contract=off -ffunction-sections -fdata-sections $<${optimized}:-Os>)
target_compile_options(quoin_graph PRIVATE ${flags} ${quoin_arm_flags})
# Its errors are exceptions inside, even if a host's flags turn those off.
target_compile_options(quoin_graph PRIVATE $<IF:$<BOOL:${MSVC}>,/EHsc,-fexceptions>)
quoin_flags(for_speed $<${optimized}:-O3> -fno-trapping-math)
set(loops ir/interpret_elementwise.cc ir/numbers.cc ir/value.cc ir/dims.cc ir/tensor.cc
  steps/argmax.cc)
set_source_files_properties(${loops} PROPERTIES COMPILE_OPTIONS "${for_speed}")

quoin_compile_in_batches(quoin_graph api ir passes plan steps)

set_target_properties(quoin_graph PROPERTIES
  EXPORT_NAME graph
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)
# It lies beside libquoin, which follows a host's choice of folders.
foreach(kind IN ITEMS ARCHIVE LIBRARY RUNTIME)
  if(NOT CMAKE_${kind}_OUTPUT_DIRECTORY)
    set_target_properties(quoin_graph PROPERTIES ${kind}_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endforeach()
quoin_export_c_api(quoin_graph QUOIN_GRAPH_API)

if(NOT BUILD_SHARED_LIBS)
  # A C++ driver adds the runtime itself, and knows whether the host wants it static.
  foreach(library IN LISTS quoin_cxx_runtime)
    target_link_libraries(quoin_graph INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
elseif(MINGW)
  target_link_options(quoin_graph PRIVATE -static)  # Windows does not have MinGW's runtime.
elseif(APPLE)
  set_property(TARGET quoin_graph APPEND PROPERTY INSTALL_RPATH @loader_path)
else()
  # A program's own run path does not help this library to find libquoin.
  set_property(TARGET quoin_graph APPEND PROPERTY INSTALL_RPATH $ORIGIN)
endif()

# A host that embeds Quoin compiles this library only if it links it.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT QUOIN_INSTALL)
  set_target_properties(quoin_graph PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
