# The plugin needs ONNX Runtime's headers only: the host hands it every function at load time.
find_path(QUOIN_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder with the headers of ONNX Runtime 1.24 or later"
  REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
add_library(quoin_onnxruntime MODULE ${sources})
target_include_directories(quoin_onnxruntime SYSTEM PRIVATE ${QUOIN_ONNXRUNTIME_INCLUDE})
target_include_directories(quoin_onnxruntime PRIVATE src)
target_link_libraries(quoin_onnxruntime PRIVATE quoin::graph)
target_compile_features(quoin_onnxruntime PRIVATE cxx_std_17)
target_compile_definitions(quoin_onnxruntime PRIVATE QUOIN_ORT_VERSION="${PROJECT_VERSION}")
target_compile_options(quoin_onnxruntime PRIVATE $<${optimized}:-Os> -Wshadow)
quoin_compile_in_batches(quoin_onnxruntime src/host src/lower)
# The standard library's templates are visible whatever the preset says. Android needs 16 KB pages.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(quoin_onnxruntime PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
    LINKER:-z,max-page-size=16384
    LINKER:--gc-sections)
elseif(APPLE)
  target_link_options(quoin_onnxruntime PRIVATE
    LINKER:-exported_symbol,_CreateEpFactories LINKER:-exported_symbol,_ReleaseEpFactory)
endif()
set_target_properties(quoin_onnxruntime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
install(TARGETS quoin_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
