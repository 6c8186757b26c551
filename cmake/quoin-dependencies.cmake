# Used by the build, and by the installed package of a static library.

# Defines the target quoin_<name> from a parent project's target, else from CMAKE_PREFIX_PATH or the
# system. It looks for files, because most releases of these libraries have no CMake package.
function(quoin_require name)
  cmake_parse_arguments(arg HEADER_ONLY "" "" ${ARGN})
  set(target quoin_${name})
  if(TARGET ${target})
    return()
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  foreach(parent_target ${name}::${name} ${name})
    if(TARGET ${parent_target})
      target_link_libraries(${target} INTERFACE ${parent_target})
      return()
    endif()
  endforeach()

  find_path(QUOIN_${name}_INCLUDE ${name}.h)
  if(NOT arg_HEADER_ONLY)
    find_library(QUOIN_${name}_LIBRARY ${name})
  endif()
  if(NOT QUOIN_${name}_INCLUDE OR NOT (arg_HEADER_ONLY OR QUOIN_${name}_LIBRARY))
    message(FATAL_ERROR "Quoin needs ${name}. Install it (lib${name}-dev on Debian and Ubuntu), "
      "add its prefix to CMAKE_PREFIX_PATH, or define a target named ${name} before adding Quoin.")
  endif()
  target_include_directories(${target} INTERFACE ${QUOIN_${name}_INCLUDE})
  if(NOT arg_HEADER_ONLY)
    target_link_libraries(${target} INTERFACE ${QUOIN_${name}_LIBRARY} -pthread)
    if(ANDROID)
      target_link_libraries(${target} INTERFACE log)  # A static cpuinfo writes to logcat.
    endif()
  endif()
endfunction()
