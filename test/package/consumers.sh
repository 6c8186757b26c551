# shellcheck shell=bash disable=SC2154
# Builds and runs C programs outside the checkout, by each route. Part of test/package/run.

# runs_as KIND PROGRAM [ALSO_ALLOWED_LIBRARIES]
runs_as() {
  local linked=static
  "$2"
  forbidden_libraries "${@:2}"
  if readelf -dW "$2" | grep 'NEEDED.*libquoin' >/dev/null; then linked=shared; fi
  [[ $linked == "$1" ]] || echo "linked the $linked library"
}

graph_runs_as() { runs_as "$1" "$2" "quoin_graph|$cxx_runtime"; }

# with_cmake KIND ROUTE [CMAKE_ARGUMENT...]
with_cmake() {
  local tree=$work/$2-$1
  cmake -G Ninja -S "$work/consumer" -B "$tree" -DROUTE="$2" "${@:3}" >/dev/null
  ninja -C "$tree" -j "$CMAKE_BUILD_PARALLEL_LEVEL" --quiet | matches -v '^ninja: '
  runs_as "$1" "$tree/consumer"
  if [[ $* == *-DGRAPH=ON* ]]; then
    graph_runs_as "$1" "$tree/graph_consumer"
  else
    find "$tree" -name 'libquoin_graph*' -printf 'built %f, which nothing links\n'
  fi
}

# link_with_pkg_config KIND PACKAGE SOURCE
link_with_pkg_config() {
  local flags
  export PKG_CONFIG_PATH=$work/$1/lib/pkgconfig
  read -ra flags <<<"$(pkg-config --cflags --libs "$2")"
  cc -std=c99 "$work/consumer/$3" -Wl,--as-needed "${flags[@]}" -o "$work/$2-$1" \
    -Wl,-rpath,"$(pkg-config --variable=libdir "$2")"
}

with_pkg_config() {
  link_with_pkg_config "$1" quoin main.c
  runs_as "$1" "$work/quoin-$1"
  link_with_pkg_config "$1" quoin-graph graph.c
  graph_runs_as "$1" "$work/quoin-graph-$1"
}

group_consumers() {
  local kind embedded
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cp -r test/package/consumer "$work"
  # A repository of the files as they are now, committed or not.
  git init -q -b main "$work/origin"
  cp -r CMakeLists.txt cmake include src "$work/origin"
  git -C "$work/origin" add .
  git -C "$work/origin" -c user.name=test -c user.email=test@example.invalid \
    -c commit.gpgsign=false commit -qm Snapshot

  library quoin_graph x86_64-static native
  library quoin_graph x86_64-shared shared
  for kind in static shared; do
    cmake --install "$out/x86_64-$kind" --prefix "$work/before-the-move" >/dev/null
    mv "$work/before-the-move" "$work/$kind"
    check "find_package, $kind" with_cmake "$kind" find_package -DGRAPH=ON \
      -DCMAKE_PREFIX_PATH="$work/$kind"
    check "pkg-config, $kind" with_pkg_config "$kind"

    # These have one level and are not optimized, so they compile quickly. add_subdirectory takes
    # FetchContent's clone, whose objects are then in ccache. Many hosts have these C++ flags.
    embedded=(-DQUOIN_SOURCE="$work/quoin" -DBUILD_SHARED_LIBS=OFF -DQUOIN_OPTIMIZE=OFF
      -DQUOIN_LEVELS=scalar -DCMAKE_CXX_FLAGS="-fno-exceptions -fno-rtti")
    [[ $kind == static ]] || embedded[1]=-DBUILD_SHARED_LIBS=ON
    check "FetchContent, $kind" with_cmake "$kind" fetch_content "${embedded[@]}" \
      -DQUOIN_URL="file://$work/origin"
    check "add_subdirectory, $kind" with_cmake "$kind" add_subdirectory "${embedded[@]}" -DGRAPH=ON
  done
}
