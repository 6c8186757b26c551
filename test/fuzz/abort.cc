// Under libFuzzer, a broken rule ends the process, which saves the input.
#include <cstdio>
#include <cstdlib>

#include "fuzz/input.h"

void quoin_fuzz::broken_rule(const char* rule) {
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}
