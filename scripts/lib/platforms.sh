# shellcheck shell=bash
# What the modes for other platforms share. Source this file after build.sh.

# The oldest release that loads the plugin, and a recent one.
onnxruntime_releases=(1.24.2 1.32.0)

pip_quietly() { "$1/bin/pip" --quiet --disable-pip-version-check "${@:2}"; }

# need_venv DIR REQUIREMENT...
need_venv() {
  need_packages python3 python3-venv
  [[ $(cat "$1/holds" 2>/dev/null) != "${*:2}" ]] || return 0
  python3 -m venv --clear "$1"
  pip_quietly "$1" install --no-compile "${@:2}"
  echo "${*:2}" >"$1/holds"
}

# write_models DIR: the small ONNX models of the wheel's tests.
write_models() {
  need_venv build/wheel/tools auditwheel==6.4.2 onnx==1.22.0
  build/wheel/tools/bin/python -B integrations/onnxruntime/python/test/write_models.py "$1"
}

# Prints the folder of ONNX Runtime's headers, which it shares with `scripts/test onnxruntime`.
onnxruntime_headers() {
  local release=${onnxruntime_releases[0]} out=$PWD/build/onnxruntime
  local headers=${QUOIN_ONNXRUNTIME_INCLUDE:-$out/headers-$release/include/onnxruntime/core/session}
  if [[ ! -d $headers ]]; then
    micromamba create --quiet --yes --no-deps --root-prefix "$out/micromamba" \
      --prefix "$out/headers-$release" --channel conda-forge "onnxruntime-cpp=$release=*_cpu" >&2 ||
      return
  fi
  echo "$headers"
}

# build_tree DIR [TARGET...]: as `build`, for a folder that is already configured.
build_tree() {
  echo "Building $1"
  ninja -C "$1" -j "$CMAKE_BUILD_PARALLEL_LEVEL" --quiet "${@:2}"
}

# expect WHAT COMMAND...
expect() {
  "${@:2}" || {
    echo "FAIL  $1" >&2
    return 1
  }
  echo "ok    $1"
}

write_readme_program() {
  awk '/^```c$/ {inside = 1; next} inside && /^```/ {exit} inside' README.md >"$1"
}

# with_asan PYTHON ARGUMENT...: Python was not built with ASan, whose runtime must be the first library
# in a process. It looks for the C++ runtime's functions as it starts, and for leaks, which Python has,
# as it ends.
with_asan() {
  local runtime
  runtime=$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")
  LD_PRELOAD=$runtime:libstdc++.so.6 UBSAN_OPTIONS=print_stacktrace=1 \
    ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=32:malloc_context_size=2 "$@"
}
