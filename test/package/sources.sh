# shellcheck shell=bash disable=SC2154
# Checks of the public headers and of what includes what. Part of test/package/run.

each_header_compiles() {
  local header
  for header in include/quoin/*.h; do
    printf '#include <%s>\nint unit_is_not_empty;\n' "${header#include/}" |
      "$@" -Iinclude -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -fsyntax-only -
  done
}

# A source file with a variable of each growable struct.
initializers() {
  printf '#include <quoin/%s.h>\n' quoin graph litert
  sed -nE 's/^#define (QUOIN_[A-Z0-9_]+)_INIT\b.*/\L\1 an_\1\E = \1_INIT;/p' include/quoin/*.h
}

# -Wextra notices a field that a macro leaves out.
each_initializer_compiles() {
  initializers | "$@" -Iinclude -Wall -Wextra -Wpedantic -Werror -fsyntax-only -
}

# An older caller's struct_size would cover a field added in the padding, and pass garbage in it.
tail_padding() {
  mkdir -p "$scratch/freestanding"
  echo '#define INFINITY __builtin_inff()' >"$scratch/freestanding/math.h"
  initializers | clang --target="$1" -ffreestanding -I"$scratch/freestanding" -Iinclude -Wpadded \
    -S -o /dev/null -x c - 2>&1 | matches -E 'padding size of|error'
}

module_imports() {
  printf '%s\n' '@import Quoin;' 'quoin_conv2d_desc desc;' 'quoin_operation operation;' \
    'uint32_t f(void) { return quoin_version() + *quoin_pass_name(0); }' |
    clang -x objective-c -fmodules -fmodules-cache-path="$scratch/modules" -Iinclude -Wall -Werror \
      -fsyntax-only -
}

headers_missing_from_module() {
  diff <({
    sed -n 's/^#include "\(.*\)"/\1/p' include/quoin/quoin.h
    basename -a include/quoin/{graph*,litert}.h
  } | sort) \
    <(sed -n '/"quoin.h"/d; s/^ *header "\(.*\)"/\1/p' include/quoin/module.modulemap | sort)
}

graph_headers_in_quoin_h() { gcc -MM include/quoin/quoin.h | matches -oE 'graph\w*\.h'; }

# includes_of FOLDER: its #include lines, but for those of standard and public headers.
includes_of() {
  matches -rnE '^\s*#\s*include' "$1" | matches -vE '<([a-z_]+|quoin/[a-z0-9_]+\.h)>'
}

# Each folder includes itself and those before it, and sees the operators as any caller does.
upward_graph_includes() {
  local layer below=
  for layer in ir plan steps passes api; do
    below+=${below:+|}$layer
    includes_of "src/graph/$layer" | matches -vE "#include \"graph/($below)/\w+\.h\"" |
      matches -vE '^src/graph/ir/numbers\.cc:[0-9]+:#include "ukernels/half\.h"'
  done
  find src/graph -mindepth 1 -maxdepth 1 | matches -vxE "src/graph/($below|CMakeLists\.txt)"
  matches -rnE '#include [<"](quoin/)?graph' src --exclude-dir=graph
}

hosts_in_graph() {
  matches -rniE 'onnx|\bort(\b|_)|litert|tflite|tensorflow|ggml|llama' src/graph \
    include/quoin/graph*.h
}

# The lowering knows nothing of ONNX Runtime, and neither folder knows Quoin's sources.
upward_plugin_includes() {
  local src=integrations/onnxruntime/src
  includes_of "$src/lower" | matches -vE '#include "(lower|[./]+common)/\w+\.h"'
  includes_of "$src/host" | matches -vE '#include ("(lower|host|[./]+common)/\w+\.h"|<[a-z_/]+\.h>)'
  find "$src" -mindepth 1 -maxdepth 1 | matches -vxE "$src/(lower|host)"
}

# Each folder of libquoin includes itself and those after it. Of the kernels, only their types and
# a few portable helpers are seen. config/tuning.h includes nothing, so any file may include it.
upward_includes() {
  local layer above=
  for layer in operators driver core config ukernels; do
    [[ -z $above ]] || matches -rnE "#include \"($above)/" "src/$layer" |
      matches -vF '"config/tuning.h"'
    above+=${above:+|}$layer
  done
  matches -Hn '#include "' src/config/tuning.h
  find src -mindepth 1 -maxdepth 1 -type d | matches -vE "^src/($above|graph)$"
  matches -rn '#include "ukernels/' src --exclude-dir=ukernels |
    matches -vE '/(types|families|check|code_range|half)\.h"'
  matches -rn '#include "\.\./' src
}

stray_intrinsics() {
  matches -rnE '#include <([a-z0-9]*intrin|arm_[a-z0-9]*)\.h>' src include --exclude-dir=ukernels
}

stray_cpuinfo() { matches -rl '<cpuinfo.h>' src include | matches -vx src/config/cpu.cc; }

operators_without_cases() {
  local operator
  for operator in $(operator_names); do
    grep -qsF "QUOIN_CASES($operator)" test/cases/*.cc || echo "test/cases has none for $operator"
  done
}

missing_init_functions() {
  sed -nE 's/^#define (QUOIN_[A-Z0-9_]+_INIT)\b.*/\L\1/p' include/quoin/*.h | sort |
    comm -23 - <(declared_functions 'QUOIN_[A-Z_]*API')
}

group_sources() {
  local compiler target lines
  for compiler in "gcc -x c -std=c99" "clang -x c -std=c99" "g++ -x c++ -std=c++11" \
    "clang++ -x c++ -std=c++20"; do
    # shellcheck disable=SC2086
    check "each header compiles alone: $compiler" each_header_compiles $compiler
    # shellcheck disable=SC2086
    check "each _INIT macro compiles: $compiler" each_initializer_compiles $compiler
  done
  for target in x86_64 aarch64 i686 armv7a; do
    check "no struct has tail padding: $target" tail_padding "$target-linux-android"
  done
  check "Clang imports the module" module_imports
  check "the module lists each library's headers" headers_missing_from_module
  check "quoin.h leaves out the graph library" graph_headers_in_quoin_h
  check "includes go one way in libquoin" upward_includes
  check "includes go one way in the graph library" upward_graph_includes
  check "includes go one way in the ONNX Runtime plugin" upward_plugin_includes
  check "the graph library names no host" hosts_in_graph
  check "only the kernels see intrinsics" stray_intrinsics
  check "one file calls cpuinfo" stray_cpuinfo
  check "each _INIT macro has an _init function" missing_init_functions
  check "each operator has a table of cases" operators_without_cases
  lines=$(find src -type f -not -path 'src/graph/*' -exec cat {} + | wc -l)
  echo "      libquoin has $lines lines; the aim is fewer than 18000"
  lines=$(find src/graph -type f -exec cat {} + | wc -l)
  echo "      libquoin_graph has $lines lines"
}
