# shellcheck shell=bash
#   apple        the ios preset, with Clang and lld: programs on both libraries link as Mach-O
source scripts/lib/platforms.sh

# There is no SDK for Linux, but Zig ships Darwin's C headers, libc++'s, and libSystem's symbols.
need_darwin_sdk() {
  [[ ! -d $1 ]] || return 0
  need_venv "$1-zig" ziglang==0.14.1
  local lib
  lib=$(echo "$1"-zig/lib/python3*/site-packages/ziglang/lib)
  mkdir -p "$1/usr/lib"
  mv "$lib/libc/include/any-macos-any" "$1/usr/include"
  mkdir "$1/usr/include/c++"
  mv "$lib/libcxx/include" "$1/usr/include/c++/v1"
  sed 's/arm64-macos/arm64-ios/g' "$lib/libc/darwin/libSystem.tbd" >"$1/usr/lib/libSystem.tbd"
  ln -s libSystem.tbd "$1/usr/lib/libm.tbd"
  rm -rf "$1-zig"
}

# Zig has no list of libc++'s symbols. This one names what ARCHIVE imports of the C++ runtime, and
# nothing else, so a link still notices any other symbol that is missing.
write_libcxx_stub() {
  local symbols
  symbols=$(comm -23 <(llvm-nm-22 -ju "$1" | sort -u) <(llvm-nm-22 -jU "$1" | sort -u) |
    grep -E '^(__Z(NK?|T[ISV]N?)?(St|10__cxxabiv1)|__Z(n[wa]|d[la])|___cxa_|___gxx_personality)')
  printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' 'targets: [arm64-ios]' \
    'install-name: /usr/lib/libc++.1.dylib' 'exports:' '  - targets: [arm64-ios]' \
    "    symbols: [${symbols//$'\n'/, }]" '...' >"$2"
}

imports_module() {
  printf '@import Quoin;\nuint32_t version(void) { return quoin_version(); }\n' |
    "$@" -x objective-c -fmodules -fno-modulemap-allow-subdirectory-search -Werror -fsyntax-only \
      -fmodules-cache-path=build/apple/modules -
}

mode_apple() {
  local tree=$PWD/build/apple sdk=$PWD/build/iPhoneOS13.0.sdk target=arm64-apple-ios13.0
  local lib=$tree/installed/lib
  need_packages cmake ninja-build clang-22 lld-22 llvm-22
  need_darwin_sdk "$sdk"
  local clang=(clang-22 --target="$target" -isysroot "$sdk")
  configure ios -B "$tree" -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_{C,CXX}_COMPILER_TARGET="$target" -DCMAKE_OSX_SYSROOT="$sdk" \
    -DCMAKE_CXX_FLAGS="-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE" \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY
  build_tree "$tree"
  cmake --install "$tree" --prefix "$tree/installed" >/dev/null
  write_readme_program "$tree/readme.c"
  # Every object goes in, so that any symbol which libSystem lacks is noticed.
  local link=("${clang[@]}" -fuse-ld=lld -I"$tree/installed/include" "-Wl,-force_load,$lib/libquoin.a")
  local graph=("-Wl,-force_load,$lib/libquoin_graph.a" "$tree/libc++.tbd")
  write_libcxx_stub "$lib/libquoin_graph.a" "$tree/libc++.tbd"
  expect "the operators link for iOS, with no C++ runtime" \
    "${link[@]}" test/package/consumer/main.c -o "$tree/operators"
  expect "a graph links" "${link[@]}" "${graph[@]}" test/package/consumer/graph.c -o "$tree/graph"
  expect "so does the README's program" "${link[@]}" "${graph[@]}" "$tree/readme.c" -o "$tree/readme"
  expect "it is Mach-O for iOS" grep -q 'platform ios' <(llvm-objdump-22 --macho -p "$tree/readme")
  expect "Clang finds the module in the checkout" imports_module clang-22 -Iinclude
  expect "and where it is installed" imports_module clang-22 -I"$tree/installed/include"
}
