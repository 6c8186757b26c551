# shellcheck shell=bash
# Installs the hosts that the plugin is tested in. Source this file after scripts/lib/build.sh.
source scripts/lib/platforms.sh

# venv has the oldest supported release of ONNX Runtime. With recent on PYTHONPATH it has a new one.
hosts=$PWD/build/onnxruntime

need_hosts() {
  local tests=integrations/onnxruntime/test
  local requirements
  mapfile -t requirements <"$tests/requirements.txt"
  need_venv "$hosts/venv" "${requirements[@]}"
  if ! cmp -s "$tests/requirements-recent.txt" "$hosts/recent/requirements.txt"; then
    rm -rf "$hosts/recent"
    pip_quietly "$hosts/venv" install --no-compile --no-deps --target "$hosts/recent" \
      --requirement "$tests/requirements-recent.txt"
    cp "$tests/requirements-recent.txt" "$hosts/recent/requirements.txt"
  fi
  export PYTHONPYCACHEPREFIX=$hosts/pycache
  export OPENBLAS_NUM_THREADS=1 # NumPy's idle threads would spin beside the tests.
}
