# shellcheck shell=bash
# Installs the hosts that the plugin is tested in. Source this file after scripts/lib/build.sh.

# venv has the oldest supported release of ONNX Runtime. With recent on PYTHONPATH it has a new one.
hosts=$PWD/build/onnxruntime

need_hosts() {
  local tests=integrations/onnxruntime/test
  local install=("$hosts/venv/bin/pip" install --quiet --no-compile --disable-pip-version-check)
  need_packages python3 python3-venv
  if ! cmp -s "$tests/requirements.txt" "$hosts/venv/requirements.txt"; then
    python3 -m venv --clear "$hosts/venv"
    "${install[@]}" --requirement "$tests/requirements.txt"
    cp "$tests/requirements.txt" "$hosts/venv/"
  fi
  if ! cmp -s "$tests/requirements-recent.txt" "$hosts/recent/requirements.txt"; then
    rm -rf "$hosts/recent"
    "${install[@]}" --no-deps --target "$hosts/recent" --requirement "$tests/requirements-recent.txt"
    cp "$tests/requirements-recent.txt" "$hosts/recent/requirements.txt"
  fi
  export PYTHONPYCACHEPREFIX=$hosts/pycache
  export OPENBLAS_NUM_THREADS=1 # NumPy's idle threads would spin beside the tests.
}
