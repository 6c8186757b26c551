// Reads the options of a custom or composite operator, which are a FlexBuffers map.
#ifndef QUOIN_LITERT_LOWER_FLEXBUFFER_H
#define QUOIN_LITERT_LOWER_FLEXBUFFER_H

#include <map>
#include <string>

namespace quoin_litert {

// Nulls are left out. Throws if the map is damaged, or holds anything else but floats.
std::map<std::string, float> read_float_map(const void* data, size_t size);

}  // namespace quoin_litert
#endif
