# Quoin and its tests, for a target that Debian builds no libraries for. The tests' packages are
# made here from what the host has: GoogleTest's sources, and the other two's headers.
cmake_minimum_required(VERSION 3.21)
project(quoin_for_windows LANGUAGES C CXX)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)  # A DLL is found beside its program.

set(googletest /usr/src/googletest/googletest)
add_library(gtest STATIC ${googletest}/src/gtest-all.cc)
add_library(GTest::gtest ALIAS gtest)
target_include_directories(gtest SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})
target_compile_options(gtest PRIVATE -O0)
target_link_options(gtest INTERFACE -static)

set(headers ${PROJECT_BINARY_DIR}/include)
file(COPY /usr/include/fp16.h /usr/include/fp16 /usr/include/pthreadpool.h DESTINATION ${headers})
add_library(fp16 INTERFACE)
target_include_directories(fp16 SYSTEM INTERFACE ${headers})
add_library(pthreadpool STATIC thread_pool.cc)
target_include_directories(pthreadpool SYSTEM PUBLIC ${headers})

add_subdirectory(../../.. quoin)
