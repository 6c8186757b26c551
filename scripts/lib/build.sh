# shellcheck shell=bash
# Builds the CMake presets. Source this file from the top of the checkout.

# shellcheck source=scripts/lib/packages.sh
source scripts/lib/packages.sh

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# Lets build folders share the objects that they compile with the same flags. Each has its own copy
# of the kernels' generated sources, so paths are compared relative to it, and only folders directly
# under build/ share.
use_ccache() {
  need_packages ccache || return
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_DIR=${CCACHE_DIR:-$PWD/build/ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  cmake --preset "$@" --log-level=WARNING >/dev/null
}

# build PRESET [TARGET...]. Unless a person is watching, prints only what the compiler says.
build() {
  local preset=$1 quiet=
  shift
  [[ -t 1 ]] || quiet=--quiet
  configure "$preset"
  echo "Building build/$preset"
  ninja -C "build/$preset" -j "$CMAKE_BUILD_PARALLEL_LEVEL" $quiet "$@"
}

# run_in_shards COMMAND...: runs a GoogleTest program on all cores, each taking a share of its tests.
run_in_shards() {
  seq 0 $((CMAKE_BUILD_PARALLEL_LEVEL - 1)) |
    GTEST_TOTAL_SHARDS=$CMAKE_BUILD_PARALLEL_LEVEL xargs -P "$CMAKE_BUILD_PARALLEL_LEVEL" -I {} \
      env GTEST_SHARD_INDEX={} "$@" --gtest_brief=1 2>&1 | without_skips
}

without_skips() { sed -e '/: Skipped$/,+1d' -e '/^$/d'; }

# declared_functions [MACRO]: the functions that the headers mark with MACRO, or QUOIN_API, sorted.
declared_functions() {
  sed -n "/^${1:-QUOIN_API}/{:more; /;/!{N; b more}; p}" include/quoin/*.h |
    grep -oE '\bquoin_[a-z0-9_]+\(' | tr -d '(' | sort -u
}

# need_cross PRESET: the compiler, emulator and libraries of the aarch64 or armhf preset.
need_cross() {
  local triplet=aarch64-linux-gnu arch=arm64 benchmark_runtime
  if [[ $1 == armhf ]]; then triplet=arm-linux-gnueabihf arch=armhf; fi
  need_packages cmake ninja-build "g++-$triplet" qemu-user libbenchmark-dev
  # This package's name changes with the release.
  benchmark_runtime=$(dpkg-query -W -f '${Depends}' libbenchmark-dev | grep -o 'libbenchmark[^ ,]*')
  need_sysroot "build/$1/sysroot" "$arch" libcpuinfo-dev libcpuinfo0 libpthreadpool-dev \
    libpthreadpool0 libfp16-dev libgtest-dev libgmock-dev libbenchmark-dev "$benchmark_runtime"
}
