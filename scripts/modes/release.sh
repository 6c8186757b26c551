# shellcheck shell=bash
#   release      release 1.0.0's conformance program, built from git, on today's shared library

release_commit=8decfe526b101140290b13157bfc12bd4893d5b1

mode_release() {
  local out=$PWD/build/release
  need_build_packages libpthreadpool-dev libgtest-dev git
  if ! git cat-file -e "$release_commit" 2>/dev/null; then
    echo "This clone lacks release 1.0.0, commit $release_commit. Try: git fetch --unshallow" >&2
    return 1
  fi
  mkdir -p "$out/source"
  git archive "$release_commit" cmake include test | tar -x -C "$out/source"
  build shared quoin
  cmake -G Ninja -S test/package/release -B "$out/tests" --log-level=WARNING \
    -DRELEASE="$out/source" -DLIBRARY="$PWD/build/shared/libquoin.so" >/dev/null
  ninja -C "$out/tests" -j "$CMAKE_BUILD_PARALLEL_LEVEL" --quiet quoin_conformance
  LD_LIBRARY_PATH=$PWD/build/shared run_in_shards "$out/tests/test/quoin_conformance"
}
