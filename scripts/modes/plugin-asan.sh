# shellcheck shell=bash
#   plugin-asan  a quick set of the plugin's tests and fuzz seeds, under Clang's ASan and UBSan
source scripts/lib/platforms.sh
source integrations/onnxruntime/test/environment.sh

mode_plugin-asan() (
  local tree=$PWD/build/plugin-asan headers fuzzer status=0
  local tests=(test_{broadcasts,masks,formulas,windows,unusual_runs,host_memory,fusion,graphs}.py)
  need_build_packages libpthreadpool-dev clang libclang-rt-dev llvm
  use_ccache # Which gives it the objects of build/asan.
  need_hosts
  headers=$(onnxruntime_headers)
  configure asan -B "$tree" -DQUOIN_BUILD_TESTS=OFF -DQUOIN_BUILD_ONNXRUNTIME=ON \
    -DQUOIN_ONNXRUNTIME_INCLUDE="$headers"
  build_tree "$tree" quoin_onnxruntime

  local python=(with_asan "$hosts/venv/bin/python")
  export PYTHONPATH=$hosts/recent QUOIN_ONNXRUNTIME_PLUGIN=$tree/libquoin_onnxruntime.so
  cd integrations/onnxruntime/test || return
  # Other seeds than test_fuzz.py's, which the release build has run.
  "${python[@]}" -m graph_fuzz "$QUOIN_ONNXRUNTIME_PLUGIN" --seeds 1000:1600 --memory 0 \
    --no-shrink >"$tree/fuzz.log" 2>&1 &
  fuzzer=$!
  # Captured output would be lost with the process, and a sanitizer's report with it.
  "${python[@]}" -m pytest --quiet --capture=sys -p no:cacheprovider -k 'not held_once and not costs_no_more' \
    --basetemp="$tree/tmp" "${tests[@]}" || status=$?
  wait "$fuzzer" || status=$?
  cat "$tree/fuzz.log"
  return "$status"
)
