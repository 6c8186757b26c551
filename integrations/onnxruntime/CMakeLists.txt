# The plugin needs ONNX Runtime's headers only: the host hands it every function at load time.
find_path(QUOIN_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder with the headers of ONNX Runtime 1.24 or later"
  REQUIRED)

add_library(quoin_onnxruntime MODULE
  src/conv_step.cc
  src/convert_step.cc
  src/elementwise_step.cc
  src/frame.cc
  src/graph.cc
  src/layer.cc
  src/matmul_step.cc
  src/partition.cc
  src/pattern.cc
  src/plugin.cc
  src/program.cc
  src/window.cc
)
target_include_directories(quoin_onnxruntime SYSTEM PRIVATE ${QUOIN_ONNXRUNTIME_INCLUDE})
target_link_libraries(quoin_onnxruntime PRIVATE quoin::quoin)
target_compile_features(quoin_onnxruntime PRIVATE cxx_std_17)
target_compile_definitions(quoin_onnxruntime PRIVATE
  ORT_API_MANUAL_INIT QUOIN_ORT_VERSION="${PROJECT_VERSION}")
# Without contraction, activation tables round as ONNX's separate operations do.
target_compile_options(quoin_onnxruntime PRIVATE -O2 -ffp-contract=off -Wshadow)
set_target_properties(quoin_onnxruntime PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
install(TARGETS quoin_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
