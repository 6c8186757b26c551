# shellcheck shell=bash
#   ggml         the back end for llama.cpp, in Debian unstable's, which is unpacked under build/
source scripts/lib/platforms.sh

# Unpacks the source of Debian unstable's ggml into DIR.
need_ggml_source() {
  local state=$1/apt mirror
  [[ ! -f $1/CMakeLists.txt ]] || return 0
  mkdir -p "$state/lists/partial"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
    >"$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" source --download-only --tar-only ggml)
  tar -xf "$state"/ggml_*.orig.tar.* -C "$1" --strip-components=1
  rm -rf "$state"
}

# write_llama_runner ROOT FILE: FILE PROGRAM ARGUMENT... runs a program on ROOT's libraries, its C
# library included. ggml looks for its CPU back ends in the working folder, so give paths in full.
write_llama_runner() {
  local lib loader
  lib=$1/usr/lib/$(g++ -print-multiarch)
  loader=("$lib"/ld-linux-*)
  printf '#!/bin/sh\ncd %q && exec %q --library-path %q "$@"\n' \
    "$lib/ggml/backends0" "${loader[0]}" "$lib:$lib/llama" >"$2"
  chmod +x "$2"
}

write_gguf_models() {
  local host=$1 models=$1/models type
  local make=("$host/venv/bin/python" -B integrations/ggml/tools/make_model.py)
  quantize() {
    "$host/run" "$host/root/usr/bin/llama-quantize" "$models/$1.gguf" "$models/$2.gguf" "$3" \
      &>"$models/log" || { cat "$models/log" >&2 && return 1; }
  }
  need_venv "$host/venv" gguf==0.19.0
  mkdir -p "$models"
  "${make[@]}" "$models/f16.gguf" 256 512 2 4 2 500
  "${make[@]}" "$models/adapter.gguf" 256 512 2 4 2 500 --lora-rank 8
  for type in Q4_0 Q8_0 Q4_K_M Q3_K_M IQ4_XS; do quantize f16 "$type" "$type"; done
  "${make[@]}" "$models/f16.gguf" 256 256 2 4 2 500 --experts 4
  quantize f16 experts Q4_K_M
  "${make[@]}" "$models/f16.gguf" 1024 4096 3 8 8 64
  quantize f16 large Q8_0
}

# expect_backend_ops OPERATION LEAST PATTERN: ggml's own cases of it whose parameters match the
# pattern pass, and Quoin took at least so many.
expect_backend_ops() {
  local host=$PWD/build/llama programs passed
  programs=("$host"/root/usr/libexec/*/llama.cpp-tests/test-backend-ops)
  GGML_BACKEND_PATH=$PWD/build/ggml/libggml-quoin.so "$host/run" "${programs[0]}" \
    -b Quoin -o "$1" -p "$3" &>"$host/ops.log" || {
    grep -v 'not supported' "$host/ops.log" | tail -n 40 >&2
    return 1
  }
  passed=$(sed -nE 's|^ *([0-9]+)/\1 tests passed.*|\1|p' "$host/ops.log")
  expect "test-backend-ops: Quoin ran and passed ${passed:-0} cases of $1" test "${passed:-0}" -ge "$2"
}

mode_ggml() {
  local host=$PWD/build/llama out=$PWD/build/ggml
  need_build_packages libgtest-dev clang-tidy-14
  use_ccache
  [[ -f $host/root/packages ]] || rm -rf "$host/ggml" # The two must be of one release.
  need_from_release "$host/root" sid libllama-dev llama.cpp-tests llama.cpp-tools
  need_ggml_source "$host/ggml"
  write_llama_runner "$host/root" "$host/run"
  write_gguf_models "$host"
  configure native -B "$out" -DQUOIN_BUILD_TESTS=OFF -DQUOIN_BUILD_GGML=ON \
    -DQUOIN_GGML_SOURCE="$host/ggml" -DQUOIN_LLAMA_PREFIX="$host/root/usr" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  build_tree "$out" quoin_ggml quoin_ggml_test quoin_ggml_race
  # scripts/lint lacks ggml's headers.
  printf '%s\n' integrations/ggml/*/*.cc |
    xargs -n 1 -P "$CMAKE_BUILD_PARALLEL_LEVEL" clang-tidy-14 --quiet -p "$out" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated/d'

  local backend=$out/libggml-quoin.so built=$out/integrations/ggml
  "$host/run" "$built/quoin_ggml_test" --gtest_brief=1 "$backend" "$host/models" | without_skips
  "$host/run" "$built/quoin_ggml_race" "$backend" 1 8 "$host/models/Q4_K_M.gguf"
  # The small cases. ggml's reference takes minutes over the others.
  expect_backend_ops MUL_MAT 300 'type_b=f32,m=[0-9]{1,2},n=[0-9]{1,2},k=[0-9]{1,3},'
  expect_backend_ops MUL_MAT_ID 150 'n_mats=[1-8],.*m=[0-9]{1,3},n=(1|4|17),k=256,'
  expect_backend_ops FLASH_ATTN_EXT 40 '^hsk=(40|65|72),.*kv=(113|17|256),nb=[0-9]{1,2},.*type_V=f16'
}
