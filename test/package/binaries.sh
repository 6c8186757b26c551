# shellcheck shell=bash disable=SC2154
# Checks of the built libraries. Part of test/package/run. $tools is the prefix of the binutils.

small_segments() {
  readelf -lW "$1" | awk '$1 == "LOAD" {n++; if ($NF !~ /^0x(4000|10000)$/) print} END {exit !n}'
}

operator_names() { declared_functions | sed -n 's/^quoin_\(.*\)_reshape$/\1/p'; }

exports() { "${tools}nm" -D --defined-only --format=just-symbols "$1" | sort; }

# exports_other_than_api LIBRARY MACRO
exports_other_than_api() { diff <(declared_functions "$2") <(exports "$1"); }

# forbidden_imports LIBRARY LIST...
forbidden_imports() {
  "${tools}nm" -D --undefined-only --without-symbol-versions "$1" | awk '$1 == "U" {print $2}' |
    matches -vxE -f <(cat "${@:2}")
}

cxx_runtime='stdc\+\+|gcc_s'

# forbidden_libraries FILE [ALSO_ALLOWED]
forbidden_libraries() {
  readelf -dW "$1" | grep NEEDED |
    matches -vE "\[(lib(c|m|cpuinfo|quoin${2:+|$2})\.so|ld-linux)"
}

has_soname() { readelf -dW "$1" | grep -E "SONAME.*\[${1##*/}\.[0-9]+\]" >/dev/null; }

# The one entry allowed is the C start-up file's.
static_initializers() { readelf -dW "$1" | awk '/(INIT|FINI)_ARRAYSZ/ && $3 > 8'; }

# The linker could hand a weak copy compiled for a high level to code that runs on any CPU.
weak_kernel_symbols() {
  find "$1" -path '*/src/ukernels/*.o' -print0 | xargs -0 "${tools}nm" -AC |
    matches -E '^[^ ]+ +[WVu] '
}

stripped_size() {
  "${tools}strip" -o "$scratch/stripped" "$1"
  stat -c %s "$scratch/stripped"
}

# check_any_shared NAME LIBRARY MACRO [LIMIT_KIB]
check_any_shared() {
  local size
  check "$1: segments are aligned to 16 KB" small_segments "$2"
  check "$1: exports exactly the API" exports_other_than_api "$2" "$3"
  check "$1: has a SONAME" has_soname "$2"
  if (($# > 3)); then
    size=$(stripped_size "$2")
    check "$1: stripped, $((size / 1024)) KiB of at most $4" test "$size" -le $(($4 * 1024))
  fi
}

# check_shared VARIANT [LIMIT_KIB]
check_shared() {
  local so=$out/$1/libquoin.so
  check_any_shared "$1" "$so" QUOIN_API "${@:2}"
  check "$1: imports only allowed symbols" forbidden_imports "$so" test/package/allowed_imports.txt
  check "$1: needs no C++ runtime" forbidden_libraries "$so"
  check "$1: has no static initializer" static_initializers "$so"
  check "$1: kernels have no weak symbol" weak_kernel_symbols "$out/$1"
}

# check_shared_graph VARIANT LIMIT_KIB
check_shared_graph() {
  local so=$out/$1/libquoin_graph.so name="$1, graph"
  check_any_shared "$name" "$so" QUOIN_GRAPH_API "$2"
  check "$name: imports only allowed symbols" forbidden_imports "$so" \
    test/package/allowed_graph_imports.txt <(declared_functions)
  check "$name: needs only libquoin and the C++ runtime" forbidden_libraries "$so" "$cxx_runtime"
  check "$name: has no static initializer" static_initializers "$so"
}

# link_app VARIANT PATTERN [FLAG...]: an empty C program that keeps the matching API functions.
link_app() {
  local keep
  mapfile -t keep < <(declared_functions | grep -E "^quoin_($2)" | sed 's/^/-Wl,-u,/')
  echo 'int main(void) { return 0; }' |
    "${tools}gcc" -x c - -x none "${keep[@]}" "${@:3}" "$out/$1/libquoin.a" -L"$cpuinfo_dir" \
      -lcpuinfo -lm -Wl,--gc-sections,-z,max-page-size=16384 -o "$scratch/app"
}

# link_graph_app VARIANT [FLAG...]: the same, with all of the graph library.
link_graph_app() {
  local keep
  mapfile -t keep < <(declared_functions QUOIN_GRAPH_API | sed 's/^/-Wl,-u,/')
  link_app "$1" version "${@:2}" "${keep[@]}" "$out/$1/libquoin_graph.a" -lstdc++
}

# Each operator is named in its functions, its tables and its kernels' namespaces.
other_operators() {
  "${tools}nm" "$scratch/app" | matches -E " quoin_($2)_" | matches -v " quoin_$1_"
}

host_exports() {
  link_app "$1" . -shared -fPIC
  exports "$scratch/app" | matches quoin
  link_graph_app "$1" -shared -fPIC
  exports "$scratch/app" | matches quoin
}

check_static() {
  local operators operator whole size
  mapfile -t operators < <(operator_names)
  check "$1: a host's shared library exports nothing of Quoin" host_exports "$1"
  link_graph_app "$1"
  whole=$(stripped_size "$scratch/app")
  echo "      $1: an app with the graph library has $((whole / 1024)) KiB"
  link_app "$1" .
  whole=$(stripped_size "$scratch/app")
  echo "      $1: an app with every operator has $((whole / 1024)) KiB"
  for operator in "${operators[@]}"; do
    link_app "$1" "${operator}_|run|delete"
    size=$(stripped_size "$scratch/app")
    check "$1: an app with $operator alone, $((size / 1024)) KiB, holds no other operator" \
      other_operators "$operator" "$(IFS='|' && echo "${operators[*]}")"
  done
}

group_binaries() {
  local tools=x86_64-linux-gnu- cpuinfo_dir=/usr/lib/x86_64-linux-gnu
  library quoin_graph x86_64-shared shared
  library quoin_graph x86_64-static native
  library quoin x86_64-debug shared "${debug[@]}"
  check_shared x86_64-shared 1700
  check_shared_graph x86_64-shared 512
  check_shared x86_64-debug
  check_static x86_64-static

  tools=aarch64-linux-gnu- cpuinfo_dir=build/aarch64/sysroot/usr/lib/aarch64-linux-gnu
  need_cross aarch64
  library quoin_graph aarch64-static aarch64
  local cross=(aarch64 -DBUILD_SHARED_LIBS=ON)
  library quoin_graph aarch64-shared "${cross[@]}"
  library quoin aarch64-debug "${cross[@]}" "${debug[@]}" -DCMAKE_CXX_FLAGS_DEBUG=-O0
  # Phones use Clang.
  library quoin aarch64-clang "${cross[@]}" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
  check_shared aarch64-shared 800
  check_shared_graph aarch64-shared 512
  check_shared aarch64-clang 800
  check_shared aarch64-debug
  check_static aarch64-static
}
