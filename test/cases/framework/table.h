// The cases of all operators, for the programs that use them.
#pragma once

#include <string>
#include <vector>

#include "cases/case.h"

namespace quoin_cases {

struct Case {
  const Api* api = nullptr;
  std::vector<uint8_t> fields;
};

enum class Use { kTest, kBench, kCliff, kCreateCliff };

struct Row {
  Use use;
  std::string operator_name;
  std::string name;
  std::string bench_group;
  Case subject;
  Case neighbour;  // Of a cliff.
};

// Sorted by operator.
std::vector<const Row*> rows(Use use);

}  // namespace quoin_cases
