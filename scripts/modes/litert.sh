# shellcheck shell=bash
#   litert          the LiteRT delegate: its wheel in PyPI's LiteRT, its ABI, an app in C, and JNI
#   litert-asan     its tests and other random graphs, under Clang's ASan and UBSan
#   litert-aarch64  cross-built: one model in PyPI's LiteRT, under qemu
source scripts/lib/platforms.sh

litert_dir=$PWD/build/litert
litert_tests=$PWD/integrations/litert/test

need_litert() {
  local requirements
  mapfile -t requirements <"$litert_tests/requirements.txt"
  need_venv "$litert_dir/venv" "${requirements[@]}"
  export PYTHONPYCACHEPREFIX=$litert_dir/pycache
  "$litert_dir/venv/bin/python" "$litert_tests/tflite_samples.py" "$litert_dir"
}

# Only Debian unstable has TensorFlow Lite's headers and C API. And Debian 12's qemu is too old for
# LiteRT's wheel.
need_litert_from_unstable() {
  need_from_release "$litert_dir/sid" sid libtensorflow-lite-dev qemu-user
}

# build_litert PRESET [CMAKE_ARGUMENT...], in build/litert-PRESET. Quoin's objects come from ccache.
build_litert() {
  use_ccache
  configure "$1" -B "$litert_dir-$1" -DQUOIN_BUILD_TESTS=OFF -DQUOIN_BUILD_LITERT=ON "${@:2}"
  build_tree "$litert_dir-$1" quoin_litert quoin_litert_static
}

check_litert_from_c() {
  local tree=$litert_dir-native sid=$litert_dir/sid/usr
  local libraries=$sid/lib/x86_64-linux-gnu
  expect "the delegate's structs are those of TensorFlow Lite's headers" \
    c++ -std=c++17 -fsyntax-only -idirafter "$sid/include" "$litert_tests/abi_test.cc"
  cc -std=c99 -Wall -Wextra -Werror -Iinclude -idirafter "$sid/include" "$litert_tests/app.c" \
    "$tree"/libquoin{_litert,_graph,}.a "$libraries/libtensorflow-lite.so" \
    -Wl,--allow-shlib-undefined -lcpuinfo -lpthreadpool -lstdc++ -lm -o "$tree/app"
  expect "an app in C runs the static delegate on its own threads" \
    "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$tree/app" "$litert_dir/f32.tflite"
}

check_litert_from_java() {
  local tree=$litert_dir-native
  javac -Xlint:all -Werror -d "$tree/classes" -sourcepath "$litert_tests/java:integrations/litert/android" \
    "$litert_tests/java/DelegateTest.java"
  expect "Java makes and deletes a delegate" \
    java -ea -Xcheck:jni -Djava.library.path="$tree" -cp "$tree/classes" DelegateTest
}

exports_only_its_api() {
  ! nm -D --defined-only "$1" | grep -vE ' (quoin_litert|tflite_plugin|Java_quoin)_'
}

mode_litert() (
  need_build_packages libpthreadpool-dev binutils
  command -v javac >/dev/null || need_packages default-jdk-headless
  need_litert
  need_litert_from_unstable
  JAVA_HOME=$(dirname "$(dirname "$(realpath "$(command -v javac)")")") \
    build_litert native -DQUOIN_LITERT_JNI=ON
  export QUOIN_LITERT_DELEGATE=$litert_dir-native/libquoin_litert.so
  expect "the delegate exports only its API" exports_only_its_api "$QUOIN_LITERT_DELEGATE"
  check_litert_from_c
  check_litert_from_java

  use_ccache
  # pip would build in a temporary folder, whose name would keep ccache from matching.
  pip_quietly "$litert_dir/venv" install --no-deps --force-reinstall integrations/litert \
    --config-settings "build-dir=$litert_dir-wheel" \
    --config-settings "cmake.define.QUOIN_WERROR=${CI:-OFF}"
  "$litert_dir/venv/bin/python" -m pytest --quiet -p no:cacheprovider "$litert_tests"
)

mode_litert-asan() (
  need_build_packages clang libclang-rt-dev llvm
  need_litert
  build_litert asan
  # Captured output would be lost with the process, and a sanitizer's report with it.
  QUOIN_LITERT_DELEGATE=$litert_dir-asan/libquoin_litert.so QUOIN_LITERT_SEEDS=1000:1060 \
    with_asan "$litert_dir/venv/bin/python" -m pytest --quiet --capture=sys -p no:cacheprovider \
    -k 'not held_once' "$litert_tests"/test_litert_{operators,host,graphs}.py
)

mode_litert-aarch64() (
  local root=$litert_dir/arm64 site=$litert_dir/arm64-site
  need_cross aarch64
  need_litert
  need_litert_from_unstable
  need_sysroot "$root" arm64 python3.11-minimal libpython3.11-{minimal,stdlib} libc6 libstdc++6 \
    libgcc-s1 zlib1g libexpat1 libffi8 libssl3 libbz2-1.0 liblzma5
  [[ -d $site ]] || pip_quietly "$litert_dir/venv" install --no-deps --no-compile \
    --only-binary=:all: --target "$site" --python-version 3.11 \
    --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
    --requirement "$litert_tests/requirements.txt" flatbuffers
  build_litert aarch64
  PYTHONPATH=$site QUOIN_LITERT_DELEGATE=$litert_dir-aarch64/libquoin_litert.so \
    expect "the delegate gives LiteRT's result on AArch64" \
    "$litert_dir/sid/usr/bin/qemu-aarch64" -L "$root" -cpu cortex-a76 \
    -E "LD_LIBRARY_PATH=$PWD/build/aarch64/sysroot/usr/lib/aarch64-linux-gnu" \
    "$root/usr/bin/python3.11" "$litert_tests/run_one_model.py" "$litert_dir/int8_by_channel.tflite"
)
