#include "graph/ir/error.h"

#include <string_view>

namespace quoin::graph {

void fail(quoin_status status, const char* message) { throw Error{status, message}; }

std::string shortened(const char* name) {
  constexpr size_t kLongestName = 120;
  const std::string_view text = name != nullptr ? name : "";
  if (text.size() <= kLongestName) return std::string(text);
  size_t end = kLongestName;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Not inside a character of UTF-8.
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace quoin::graph
