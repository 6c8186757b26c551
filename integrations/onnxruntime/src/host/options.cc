#include "host/options.h"

#include <algorithm>
#include <charconv>
#include <thread>

#include "lower/error.h"

namespace quoin_ort {
namespace {

bool read_switch(const std::string& name, const std::string& text) {
  if (text != "0" && text != "1") throw Error("the option " + name + " must be 0 or 1");
  return text == "1";
}

size_t read_thread_count(const std::string& text) {
  uint16_t count = 0;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, count).ptr == end && count > 0,
          "the option max_threads must be a number from 1 to 65535");
  return count;
}

std::set<std::string> read_list(const std::string& text) {
  std::set<std::string> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(", ", start), text.size());
    if (end != start) words.insert(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

}  // namespace

// The host does not say how wide its pool is. Too high a guess only costs a few empty tasks.
Options::Options() : max_threads(std::max(std::thread::hardware_concurrency(), 1U)) {}

void Options::set(const std::string& name, const std::string& text) {
  if (name == "max_threads") {
    if (!text.empty()) max_threads = read_thread_count(text);
  } else if (name == "max_level") {
    max_level = text;
  } else if (name == "exclude_ops") {
    exclude_ops = read_list(text);
  } else if (name == "exclude_float") {
    exclude_float = read_switch(name, text);
  } else if (name == "f32_winograd") {
    f32_winograd = read_switch(name, text);
  } else if (name == "bf16") {
    bf16 = read_switch(name, text);
  } else if (name == "keep_initializers") {
    keep_initializers = read_switch(name, text);
  } else if (name == "profile_file") {
    profile_file = text;
  } else {
    throw Error("Quoin has no option " + name +
                "; its options are max_threads, max_level, exclude_ops, exclude_float, "
                "f32_winograd, bf16, keep_initializers and profile_file");
  }
}

}  // namespace quoin_ort
