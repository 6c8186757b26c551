// The first byte picks a case of any operator; calls.h says what follows.
#include "fuzz/calls.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto rows = quoin_cases::rows(quoin_cases::Use::kTest);
  quoin_fuzz::Input input(data, size);
  quoin_fuzz::fuzz_calls(input, rows[input.byte() % rows.size()]->subject);
  return 0;
}
