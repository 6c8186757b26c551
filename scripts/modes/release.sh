# shellcheck shell=bash
#   release      the conformance programs of releases 1.0.0 and 1.1.0, on today's shared library

# test_release VERSION COMMIT: builds that release's program from git, and runs it.
test_release() {
  local out=$PWD/build/release-$1 excluded level
  if ! git cat-file -e "$2" 2>/dev/null; then
    echo "This clone lacks release $1, commit $2. Try: git fetch --unshallow" >&2
    return 1
  fi
  echo "== Release $1"
  mkdir -p "$out/source"
  git archive "$2" cmake include test | tar -x -C "$out/source"
  cmake -G Ninja -S test/package/release -B "$out/tests" --log-level=WARNING \
    -DRELEASE="$out/source" -DLIBRARY="$PWD/build/shared/libquoin.so" >/dev/null
  ninja -C "$out/tests" -j "$CMAKE_BUILD_PARALLEL_LEVEL" --quiet quoin_conformance
  excluded=$(sed -e '/^#/d' -e '/^$/d' test/package/release/excluded.txt | paste -s -d :)
  # Today's tests try every level's kernels. Two levels show that old programs still work.
  for level in scalar sse2 sse41 avxvnni avx512 neondot; do excluded+=":*/$level"; done
  QUOIN_TEST_SMALL=1 LD_LIBRARY_PATH=$PWD/build/shared \
    run_in_shards "$out/tests/test/quoin_conformance" --gtest_filter="-$excluded"
}

mode_release() {
  need_build_packages libpthreadpool-dev libgtest-dev git
  build shared quoin
  test_release 1.0.0 8decfe526b101140290b13157bfc12bd4893d5b1
  test_release 1.1.0 11dc3bd74b422fe42e4ae0c30990ccb9131d6c96
}
