# shellcheck shell=bash
#   plugin-aarch64  the plugin, cross-built: one model in PyPI's ONNX Runtime, under qemu
source scripts/lib/platforms.sh

mode_plugin-aarch64() {
  local tree=$PWD/build/plugin-aarch64 release=${onnxruntime_releases[0]} headers
  local runtime=$tree/runtime/onnxruntime/capi
  need_cross aarch64
  headers=$(onnxruntime_headers)
  configure aarch64 -B "$tree" -DQUOIN_BUILD_TESTS=OFF -DQUOIN_BUILD_ONNXRUNTIME=ON \
    -DQUOIN_ONNXRUNTIME_INCLUDE="$headers"
  build_tree "$tree" quoin_onnxruntime

  write_models "$tree"
  if [[ ! -d $runtime ]]; then
    pip_quietly build/wheel/tools install --no-deps --no-compile --target "$tree/runtime" \
      --platform manylinux_2_28_aarch64 --python-version 3.11 "onnxruntime==$release"
    ln -s "libonnxruntime.so.$release" "$runtime/libonnxruntime.so.1"
  fi
  aarch64-linux-gnu-g++ -std=c++17 -Wall -Wextra -isystem "$headers" test/platforms/plugin/host.cc \
    "$runtime/libonnxruntime.so.1" -o "$tree/host"
  expect "the plugin gives the CPU provider's result on AArch64" \
    qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a76 \
    -E "LD_LIBRARY_PATH=$runtime:$PWD/build/aarch64/sysroot/usr/lib/aarch64-linux-gnu" \
    "$tree/host" "$tree/libquoin_onnxruntime.so" "$tree/convolutions.onnx"
}
