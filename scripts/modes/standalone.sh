# shellcheck shell=bash
#   standalone   with no packages: cpack's archives, two loaded copies, a host's debug build
source scripts/lib/platforms.sh

# Unpacks the archive of a build that finds no package, and builds the README's program from it.
check_archive() {
  local tree=build/standalone-$1 out=$2/$1 flags
  # The baseline level is enough here, and compiles quickly.
  cmake -S . -B "$tree" -G Ninja --log-level=WARNING -DQUOIN_WERROR="${CI:-OFF}" \
    -DQUOIN_LEVELS=scalar -DBUILD_SHARED_LIBS="$([[ $1 == shared ]] && echo ON)" \
    -DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
    >/dev/null
  build_tree "$tree"
  cpack --config "$tree/CPackConfig.cmake" -B "$out" >/dev/null
  tar -xf "$out"/quoin-*.tar.gz -C "$out" --strip-components=1
  read -ra flags <<<"$(PKG_CONFIG_PATH=$out/lib/pkgconfig pkg-config --cflags --libs quoin-graph)"
  expect "$1: the archive needs no cpuinfo" test "${flags[*]/cpuinfo/}" = "${flags[*]}"
  cc -std=c99 "$2/readme.c" "${flags[@]}" -Wl,-rpath,"$out/lib" -o "$out/readme"
  expect "$1: the README's program runs" "$out/readme" | tail -1
  cmake -S test/package/consumer -B "$out/consumer" -G Ninja -DROUTE=find_package -DGRAPH=ON \
    -DCMAKE_PREFIX_PATH="$out" >/dev/null
  cmake --build "$out/consumer" >/dev/null
  expect "$1: find_package works" "$out/consumer/consumer"
  expect "$1: so does the graph library" "$out/consumer/graph_consumer"
}

# The loader lists each symbol that it binds. None may lead from the second copy to the first.
copies_stay_apart() {
  cp "$1/$2" "$1/first.so"
  cp "$1/$2" "$1/second.so"
  LD_PRELOAD="$1/first.so $1/second.so" LD_BIND_NOW=1 LD_DEBUG=bindings /bin/true 2>"$1/bindings"
  grep -q 'binding file .*second.so' "$1/bindings" && ! grep 'second.so.* to .*first.so' "$1/bindings"
}

# host_optimizes yes|no [CMAKE_ARGUMENT...]: whether a host's build passes -O2 to the kernels.
host_optimizes() {
  local tree=build/standalone-host found=no
  cmake -S test/package/consumer -B "$tree" -G Ninja -DROUTE=add_subdirectory \
    -DQUOIN_SOURCE="$PWD" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -UQUOIN_OPTIMIZE "${@:2}" >/dev/null
  if grep -qE '"command".* -O2 .*/ukernels/' "$tree/compile_commands.json"; then found=yes; fi
  [[ $found == "$1" ]] && ! grep -E '"command".* -O2 .*main\.c' "$tree/compile_commands.json"
}

mode_standalone() (
  local work
  need_packages cmake ninja-build g++ pkg-config
  use_ccache
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  write_readme_program "$work/readme.c"
  check_archive static "$work"
  check_archive shared "$work"
  expect "two loaded copies do not bind to each other" \
    copies_stay_apart "$work/shared/lib" libquoin.so
  expect "nor do two of the graph library" copies_stay_apart "$work/shared/lib" libquoin_graph.so
  expect "a host with no build type gets fast kernels" host_optimizes yes -DCMAKE_BUILD_TYPE=
  expect "so does its Debug build" host_optimizes yes -DCMAKE_BUILD_TYPE=Debug
  expect "unless it declines" host_optimizes no -DCMAKE_BUILD_TYPE=Debug -DQUOIN_OPTIMIZE=OFF
)
