# Both libraries, their headers, a CMake package and .pc files. The installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS quoin quoin_graph EXPORT quoin-targets)
install(DIRECTORY include/quoin TYPE INCLUDE)
if(NOT WIN32 AND NOT CMAKE_HOST_WIN32)
  # Clang looks for the module Quoin in a folder of just that name. A module map at the top of the
  # include folder would serve too, but other packages may have one there.
  install(CODE "set(quoin_include \"${CMAKE_INSTALL_INCLUDEDIR}\")" CODE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    cmake_path(ABSOLUTE_PATH quoin_include BASE_DIRECTORY "${prefix}")
    if(NOT EXISTS "$ENV{DESTDIR}${quoin_include}/Quoin")
      file(CREATE_LINK quoin "$ENV{DESTDIR}${quoin_include}/Quoin" RESULT optional SYMBOLIC)
    endif()]])
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/quoin)
set(host_links_cpuinfo OFF)
if(uses_cpuinfo AND NOT BUILD_SHARED_LIBS)
  set(host_links_cpuinfo ON)
endif()
configure_file(cmake/quoin-config.cmake.in package/quoin-config.cmake @ONLY)
write_basic_package_version_file(package/quoin-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT quoin-targets NAMESPACE quoin:: DESTINATION ${package_dir})
install(FILES
  cmake/quoin-dependencies.cmake
  ${PROJECT_BINARY_DIR}/package/quoin-config.cmake
  ${PROJECT_BINARY_DIR}/package/quoin-config-version.cmake
  DESTINATION ${package_dir})

# Only one kind of library is installed, so a static one lists its dependencies under Libs.
set(static_dependencies "")
if(host_links_cpuinfo)
  set(static_dependencies "-lcpuinfo -lm -pthread")
  get_filename_component(cpuinfo_dir "${QUOIN_cpuinfo_LIBRARY}" DIRECTORY)
  if(cpuinfo_dir AND NOT cpuinfo_dir IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(PREPEND static_dependencies "-L\"${cpuinfo_dir}\" ")
  endif()
elseif(NOT BUILD_SHARED_LIBS AND NOT WIN32)
  set(static_dependencies -lm)
endif()
set(graph_dependencies "")
if(NOT BUILD_SHARED_LIBS)
  set(graph_dependencies ${quoin_cxx_runtime})
  list(TRANSFORM graph_dependencies PREPEND -l)
  list(JOIN graph_dependencies " " graph_dependencies)
endif()
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
file(RELATIVE_PATH prefix_to_lib "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(pc IN ITEMS quoin.pc quoin-graph.pc)
  configure_file(cmake/${pc}.in package/${pc} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${pc} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/quoin)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  if(WIN32)
    set(CPACK_GENERATOR ZIP)
  endif()
  set(CPACK_PACKAGE_FILE_NAME quoin-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${QUOIN_ARCHITECTURE})
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build/|[.]git(/|$))")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
