# quoin_device_bench, as one static file. bench/arm/build-for-device gives this its toolchain.
cmake_minimum_required(VERSION 3.21)
project(quoin_device_bench LANGUAGES C CXX)

set(QUOIN_USE_PACKAGES OFF)
add_subdirectory(../../.. quoin EXCLUDE_FROM_ALL)

add_executable(quoin_device_bench main.cc network.cc ../../layers.cc ../../timing.cc)
target_include_directories(quoin_device_bench PRIVATE ../..)
target_compile_features(quoin_device_bench PRIVATE cxx_std_17)
target_link_libraries(quoin_device_bench PRIVATE quoin::graph)
# Android's own C library is on every device, and its C++ library is static by default.
if(NOT ANDROID)
  target_link_options(quoin_device_bench PRIVATE -static)
endif()
