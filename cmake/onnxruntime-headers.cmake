# Finds the headers that the plugin needs, before anything is compiled.
find_path(QUOIN_ONNXRUNTIME_INCLUDE onnxruntime_ep_c_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder with the headers of ONNX Runtime 1.24 or later")

set(how_to_get_them [[
Its Python package has none. Get them with

  micromamba create -y -p build/ort -c conda-forge --no-deps 'onnxruntime-cpp=1.24.2=*_cpu'

or unpack one of ONNX Runtime's release archives as build/ort. Then run the same command with

  CMAKE_PREFIX_PATH="$PWD/build/ort"

in its environment.]])
set(header ${QUOIN_ONNXRUNTIME_INCLUDE}/onnxruntime_c_api.h)
if(NOT EXISTS "${header}")
  message(FATAL_ERROR "Quoin's plugin needs the headers of ONNX Runtime 1.24 or later, and found "
    "none under CMAKE_PREFIX_PATH. ${how_to_get_them}")
endif()
file(STRINGS "${header}" api_version REGEX "^#define ORT_API_VERSION ")
string(REGEX MATCH "[0-9]+" api_version "${api_version}")
if(api_version LESS 24)
  unset(QUOIN_ONNXRUNTIME_INCLUDE CACHE)  # So that the next run looks again.
  message(FATAL_ERROR "Quoin's plugin needs the headers of ONNX Runtime 1.24 or later, but "
    "${header} is of 1.${api_version}. ${how_to_get_them}")
endif()
