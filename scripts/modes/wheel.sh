# shellcheck shell=bash
#   wheel        the Python package: built by pip, audited, and tested in a fresh environment
source scripts/lib/platforms.sh

mode_wheel() (
  local out=$PWD/build/wheel headers away release
  need_packages cmake ninja-build g++
  use_ccache
  headers=$(onnxruntime_headers)
  away=$(mktemp -d)
  trap 'rm -rf "$away"' EXIT
  write_models "$away"

  rm -rf "$out/dist"
  # pip would build in a temporary folder, whose name would keep ccache from matching.
  CMAKE_PREFIX_PATH=${headers%/include/*} pip_quietly "$out/tools" wheel . --no-deps \
    --wheel-dir "$out/dist" --config-settings "build-dir=$out-cmake" \
    --config-settings "cmake.define.QUOIN_WERROR=${CI:-OFF}"
  "$out/tools/bin/auditwheel" show "$out"/dist/*.whl | tr '\n' ' ' >"$out/audit"
  expect "auditwheel finds no library to bundle" \
    grep -qE 'following +platform +tag: +"manylinux_' "$out/audit"

  cp integrations/onnxruntime/python/test/test_package.py "$away"
  cd "$away" || return
  python3 -m venv env
  for release in "${onnxruntime_releases[@]}"; do
    echo "== ONNX Runtime $release"
    pip_quietly env install --no-compile "$out"/dist/*.whl "onnxruntime==$release" pytest==9.2.0
    env/bin/python -m pytest --quiet test_package.py
  done
)
