# The library, its headers, a CMake package and quoin.pc. The installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS quoin EXPORT quoin-targets)
install(DIRECTORY include/quoin TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/quoin)
get_target_property(library_type quoin TYPE)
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
if(NOT BUILD_SHARED_LIBS)
  set(static_dependencies "-lcpuinfo -lm -pthread")
  get_filename_component(cpuinfo_dir "${QUOIN_cpuinfo_LIBRARY}" DIRECTORY)
  if(cpuinfo_dir AND NOT cpuinfo_dir IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    string(PREPEND static_dependencies "-L\"${cpuinfo_dir}\" ")
  endif()
endif()
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
file(RELATIVE_PATH prefix_to_lib "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/quoin.pc.in package/quoin.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/quoin.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
