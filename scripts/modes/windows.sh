# shellcheck shell=bash
#   windows      cross-built with MinGW's GCC: the DLLs and the static libraries, under Wine
#   windows-clang  the same with Clang; and clang-cl's kernels, which are only compiled
source scripts/lib/platforms.sh

# configure_windows TREE [CMAKE_ARGUMENT...]. QUOIN_LEVELS in the environment narrows the build.
configure_windows() {
  cmake -S test/platforms/windows -B "$1" -G Ninja --log-level=WARNING \
    --toolchain "$PWD/cmake/mingw-cross.cmake" -DQUOIN_TRIPLET=x86_64-w64-mingw32 \
    -DCMAKE_BUILD_TYPE=Release -DQUOIN_USE_PACKAGES=OFF -DQUOIN_WERROR="${CI:-OFF}" \
    -DQUOIN_LEVELS="${QUOIN_LEVELS:-}" "${@:2}" >/dev/null
}

dll_table() { x86_64-w64-mingw32-objdump -p "$1" | sed -nE "$2" | sort; }

# check_dll FILE MACRO "NEEDED_DLL..."
check_dll() {
  expect "${1##*/} exports exactly its API" diff <(declared_functions "$2") \
    <(dll_table "$1" '/Ordinal\/Name Pointer/,/^$/s/^\s+\[ *[0-9]+\] //p')
  expect "it needs only $3" diff <(xargs -n 1 <<<"$3" | sort) <(dll_table "$1" 's/.*DLL Name: //p')
}

# runs_on_windows SOURCE PROGRAM LINK_ARGUMENT...
runs_on_windows() {
  x86_64-w64-mingw32-gcc-posix -std=c99 -Wall -Wextra -Werror -Iinclude "$1" -o "${@:2}" &&
    wine "$2" >/dev/null
}

# check_windows TREE [CMAKE_ARGUMENT...]
check_windows() (
  local tree=$1 graph=test/package/consumer/graph.c
  local static=("$1"-static/quoin/libquoin{_graph,}.a -lstdc++ -static)
  need_packages cmake ninja-build g++-mingw-w64-x86-64-posix wine wine64 googletest \
    libfp16-dev libpthreadpool-dev
  use_ccache # The static library shares the DLL's kernels.
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
  configure_windows "$@" -DBUILD_SHARED_LIBS=ON -DQUOIN_BUILD_TESTS=ON
  build_tree "$tree" quoin_graph quoin_conformance
  configure_windows "$tree-static" "${@:2}"
  build_tree "$tree-static" quoin quoin_graph

  check_dll "$tree/bin/libquoin.dll" QUOIN_API "KERNEL32.dll msvcrt.dll"
  check_dll "$tree/bin/libquoin_graph.dll" QUOIN_GRAPH_API "KERNEL32.dll libquoin.dll msvcrt.dll"
  write_readme_program "$tree/readme.c"
  expect "the README's program runs, linked statically" \
    runs_on_windows "$tree/readme.c" "$tree/readme.exe" "${static[@]}"
  expect "the static operators need no C++ runtime" \
    runs_on_windows test/package/consumer/main.c "$tree/operators.exe" "$tree-static/quoin/libquoin.a"
  expect "a graph runs, linked statically" runs_on_windows "$graph" "$tree/graph.exe" "${static[@]}"
  expect "and on the DLLs" \
    runs_on_windows "$graph" "$tree/bin/graph.exe" "$tree/quoin/libquoin_graph.dll.a"
  QUOIN_TEST_SMALL=1 wine "$tree/bin/quoin_conformance.exe" --gtest_brief=1 | tr -d '\r' |
    without_skips
)

mode_windows() { check_windows build/windows; }

# Microsoft's headers cannot be had on Linux, but kernels need only two, which Clang's own supply.
check_clang_cl() {
  local tree=$PWD/build/clang-cl kernels
  mkdir -p "$tree/include"
  echo '#include <stddef.h>' >"$tree/include/cstddef"
  echo '#include <stdint.h>' >"$tree/include/cstdint"
  : >"$tree/include/math.h" # base.h includes it for macros that kernels do not use.
  cmake --preset standalone -B "$tree" --log-level=WARNING -DCMAKE_SYSTEM_NAME=Windows \
    -DCMAKE_{C,CXX}_COMPILER=clang-cl-14 -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
    -DCMAKE_AR=llvm-lib-14 -DCMAKE_MT=llvm-mt-14 -DCMAKE_RC_COMPILER=llvm-rc-14 \
    -DCMAKE_CXX_FLAGS="/clang:-ffreestanding /imsvc$tree/include" >/dev/null
  # These have a product and then a sum, which must round twice.
  mapfile -t kernels < <(ninja -C "$tree" -t targets all | grep -oE '^[^:]+/channelwise\.avx.*\.obj')
  build_tree "$tree" "${kernels[@]}"
  llvm-objdump-14 -d "${kernels[@]/#/$tree/}" >"$tree/kernels.s"
  expect "clang-cl multiplies" grep -q vmulps "$tree/kernels.s"
  expect "clang-cl fuses nothing" test "$(grep -c vfmadd "$tree/kernels.s")" = 0
}

mode_windows-clang() {
  need_packages clang-14 clang-tools-14 lld-14 llvm-14 g++-mingw-w64-x86-64-posix
  # Clang does not find the folder of Debian's MinGW GCC by itself.
  local gcc
  gcc=$(dirname "$(x86_64-w64-mingw32-gcc-posix -print-libgcc-file-name)")
  check_windows build/windows-clang -DCMAKE_C_COMPILER=clang-14 -DCMAKE_CXX_COMPILER=clang++-14 \
    -DCMAKE_CXX_FLAGS="-isystem $gcc/include/c++ -isystem $gcc/include/c++/x86_64-w64-mingw32" \
    -DCMAKE_{EXE,SHARED}_LINKER_FLAGS="-L$gcc -pthread"
  check_clang_cl
}
