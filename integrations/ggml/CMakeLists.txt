# The back end needs ggml's headers only: the host has loaded its libraries already. One of those
# headers is not installed, so they come from its source.
set(QUOIN_GGML_SOURCE "" CACHE PATH "The source of the host's ggml, such as llama.cpp/ggml")
if(NOT EXISTS "${QUOIN_GGML_SOURCE}/src/ggml-backend-impl.h")
  message(FATAL_ERROR "QUOIN_GGML_SOURCE must be the source of ggml, such as llama.cpp/ggml, but "
    "there is no ${QUOIN_GGML_SOURCE}/src/ggml-backend-impl.h")
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  message(FATAL_ERROR "The ggml back end is for Linux")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${QUOIN_GGML_SOURCE}/CMakeLists.txt)
file(STRINGS ${QUOIN_GGML_SOURCE}/CMakeLists.txt lines REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" ggml_version "${lines}")
list(JOIN ggml_version . ggml_version)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
add_library(quoin_ggml MODULE ${sources})
target_include_directories(quoin_ggml SYSTEM PRIVATE
  ${QUOIN_GGML_SOURCE}/include ${QUOIN_GGML_SOURCE}/src)
target_link_libraries(quoin_ggml PRIVATE quoin::quoin OpenMP::OpenMP_CXX)
target_compile_features(quoin_ggml PRIVATE cxx_std_17)
target_compile_definitions(quoin_ggml PRIVATE QUOIN_GGML_VERSION="${ggml_version}")
target_compile_options(quoin_ggml PRIVATE -O2 -Wshadow)
target_link_options(quoin_ggml PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections)
set_target_properties(quoin_ggml PROPERTIES
  OUTPUT_NAME ggml-quoin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS quoin_ggml LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# The race and the tests run inside llama.cpp, so they need its headers and libraries too.
set(QUOIN_LLAMA_PREFIX "" CACHE PATH "Where llama.cpp is installed, for the race and the tests")
if(NOT QUOIN_LLAMA_PREFIX)
  return()
endif()
add_library(quoin_llama INTERFACE)
target_compile_features(quoin_llama INTERFACE cxx_std_17)
target_include_directories(quoin_llama INTERFACE tools)
# The prefix may hold another C library, whose headers must not come first.
target_compile_options(quoin_llama INTERFACE -O1 -idirafter ${QUOIN_LLAMA_PREFIX}/include)
target_link_options(quoin_llama INTERFACE LINKER:--allow-shlib-undefined)
foreach(name llama ggml ggml-base)
  find_library(QUOIN_LLAMA_LIBRARY_${name} ${name} REQUIRED NO_DEFAULT_PATH
    PATHS ${QUOIN_LLAMA_PREFIX} PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib)
  target_link_libraries(quoin_llama INTERFACE ${QUOIN_LLAMA_LIBRARY_${name}})
endforeach()

add_executable(quoin_ggml_race tools/race.cc)
target_link_libraries(quoin_ggml_race PRIVATE quoin_llama)

find_package(GTest QUIET)
find_package(Threads REQUIRED)
if(TARGET GTest::gtest)
  file(GLOB tests CONFIGURE_DEPENDS test/*.cc)
  add_executable(quoin_ggml_test ${tests})
  target_link_libraries(quoin_ggml_test PRIVATE quoin_llama GTest::gtest Threads::Threads)
  # So that a test can stand in for ggml_version.
  set_target_properties(quoin_ggml_test PROPERTIES ENABLE_EXPORTS ON)
endif()
