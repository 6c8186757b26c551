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
  echo '#include <quoin/quoin.h>'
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
  printf '@import Quoin;\nquoin_conv2d_desc desc;\nuint32_t f(void) { return quoin_version(); }\n' |
    clang -x objective-c -fmodules -fmodules-cache-path="$scratch/modules" -Iinclude -Wall -Werror \
      -fsyntax-only -
}

headers_missing_from_module() {
  diff <(sed -n 's/^#include "\(.*\)"/\1/p' include/quoin/quoin.h | sort) \
    <(sed -n '/"quoin.h"/d; s/^ *header "\(.*\)"/\1/p' include/quoin/module.modulemap | sort)
}

# Each folder of src/ includes itself and those after it. Of the kernels, only their types and a
# few portable helpers are seen. config/tuning.h includes nothing, so any file may include it.
upward_includes() {
  local layer above=
  for layer in operators driver core config ukernels; do
    [[ -z $above ]] || matches -rnE "#include \"($above)/" "src/$layer" |
      matches -vF '"config/tuning.h"'
    above+=${above:+|}$layer
  done
  matches -Hn '#include "' src/config/tuning.h
  find src -mindepth 1 -maxdepth 1 -type d | matches -vE "^src/($above)$"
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
    comm -23 - <(api_functions)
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
  check "the module lists quoin.h's headers" headers_missing_from_module
  check "includes go one way" upward_includes
  check "only the kernels see intrinsics" stray_intrinsics
  check "one file calls cpuinfo" stray_cpuinfo
  check "each _INIT macro has an _init function" missing_init_functions
  check "each operator has a table of cases" operators_without_cases
  lines=$(find src -type f -exec cat {} + | wc -l)
  echo "      src/ has $lines lines; the aim is fewer than 18000"
}
