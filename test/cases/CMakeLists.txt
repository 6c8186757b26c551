# The tests and the benchmarks both use this. It is an object library because nothing refers to a
# table by name, so a linker would leave the tables out of an archive.
file(GLOB sources CONFIGURE_DEPENDS *.cc framework/*.cc)
add_library(quoin_cases OBJECT ${sources})
target_include_directories(quoin_cases PUBLIC ..)
target_link_libraries(quoin_cases PUBLIC quoin::quoin)
target_compile_options(quoin_cases PRIVATE -O1)
