// The names of LiteRT's builtin operators, as its schema spells them.
#ifndef QUOIN_LITERT_LOWER_NAMES_H
#define QUOIN_LITERT_LOWER_NAMES_H

#include <string>

namespace quoin_litert {

std::string builtin_name(int code);
bool is_builtin_name(const std::string& name);

}  // namespace quoin_litert
#endif
