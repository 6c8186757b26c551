# The delegate needs nothing of LiteRT's: lower/abi.h declares what it uses.
option(QUOIN_LITERT_JNI "Give the shared delegate the entry of QuoinDelegate.java" ${ANDROID})

file(GLOB sources CONFIGURE_DEPENDS lower/*.cc host/*.cc)
list(FILTER sources EXCLUDE REGEX "/host/(api|plugin)[.]cc$")
add_library(quoin_litert_objects OBJECT ${sources})
quoin_compile_in_batches(quoin_litert_objects lower host)
add_library(quoin_litert SHARED host/api.cc host/plugin.cc $<TARGET_OBJECTS:quoin_litert_objects>)
add_library(quoin_litert_static STATIC host/api.cc $<TARGET_OBJECTS:quoin_litert_objects>)
add_library(quoin::litert ALIAS quoin_litert)
add_library(quoin::litert_static ALIAS quoin_litert_static)

# Little of this code runs after loading, so size matters more than speed.
quoin_flags(flags -Wshadow ${quoin_arm_flags} -ffunction-sections -fdata-sections
  $<${optimized}:-Os>)
foreach(target quoin_litert_objects quoin_litert quoin_litert_static)
  target_link_libraries(${target} PRIVATE quoin::graph)
  if(UNIX AND NOT APPLE AND NOT ANDROID)
    target_link_libraries(${target} PRIVATE -pthread)
  endif()
  target_compile_options(${target} PRIVATE ${flags})
  # Its errors are exceptions inside, even if a host's flags turn those off.
  target_compile_options(${target} PRIVATE $<IF:$<BOOL:${MSVC}>,/EHsc,-fexceptions>)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
set_target_properties(quoin_litert PROPERTIES EXPORT_NAME litert)
set_target_properties(quoin_litert_static PROPERTIES EXPORT_NAME litert_static)
target_compile_definitions(quoin_litert_static PRIVATE QUOIN_LITERT_API=)
if(NOT MSVC)  # There the DLL's import library has that name.
  set_target_properties(quoin_litert_static PROPERTIES OUTPUT_NAME quoin_litert)
endif()

if(WIN32)
  target_compile_definitions(quoin_litert PRIVATE "QUOIN_LITERT_API=__declspec(dllexport)")
elseif(APPLE)
  target_link_options(quoin_litert PRIVATE LINKER:-dead_strip)
else()
  # The standard library's templates are visible whatever the preset says. Android needs 16 KB pages.
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_property(TARGET quoin_litert PROPERTY LINK_DEPENDS ${exports})
  target_link_options(quoin_litert PRIVATE
    LINKER:--version-script=${exports} LINKER:-z,max-page-size=16384 LINKER:--gc-sections)
endif()

if(QUOIN_LITERT_JNI)
  target_sources(quoin_litert PRIVATE android/jni.cc)
  if(NOT ANDROID)
    find_package(JNI REQUIRED COMPONENTS JVM)
    target_include_directories(quoin_litert SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
  endif()
endif()

if(SKBUILD)
  install(TARGETS quoin_litert
    LIBRARY DESTINATION quoin_litert COMPONENT wheel
    RUNTIME DESTINATION quoin_litert COMPONENT wheel)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION quoin_litert COMPONENT wheel)
elseif(QUOIN_INSTALL)
  install(TARGETS quoin_litert quoin_litert_static EXPORT quoin-targets)
endif()
