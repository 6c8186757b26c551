#include "options.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "../lower/operators.h"
#include "memory.h"

namespace quoin_litert {
namespace {

constexpr size_t kMostThreads = UINT16_MAX;

std::set<std::string> read_operators(const std::string& text) {
  std::set<std::string> names;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(", ", start), text.size());
    if (end != start) names.insert(text.substr(start, end - start));
    start = end + 1;
  }
  for (const std::string& name : names) {
    if (!is_operator_name(name)) {
      throw Error("exclude_ops names " + name + ", which is not an operator such as CONV_2D");
    }
  }
  return names;
}

std::string text_of(const char* text) { return text == nullptr ? "" : text; }

}  // namespace

Options::Options(const quoin_litert_options* given) {
  quoin_litert_options options = QUOIN_LITERT_OPTIONS_INIT;
  if (given != nullptr) {
    require(given->struct_size == sizeof(options),
            "options.struct_size is wrong: start from QUOIN_LITERT_OPTIONS_INIT");
    options = *given;
  }
  threads = options.threads;
  require(threads <= kMostThreads, "the option threads must be a number from 0 to 65535");
  flags = options.flags;
  require((flags & ~size_t{QUOIN_FLAG_F32_WINOGRAD | QUOIN_FLAG_F32_AS_BF16}) == 0,
          "options.flags has an unknown bit");
  if (const quoin_executor* theirs = options.executor) {
    require(theirs->struct_size >= sizeof(*theirs) && theirs->parallel_for != nullptr &&
                theirs->width > 0,
            "options.executor needs its struct_size, a parallel_for and a width");
    executor = {sizeof(*theirs), theirs->parallel_for, theirs->executor_data, theirs->width};
  }
  context.allocate = [](void* /*data*/, size_t bytes) { return allocate_block(bytes); };
  context.deallocate = [](void* /*data*/, void* block) { free_block(block); };
  if (!text_of(options.max_level).empty()) context.max_level = options.max_level;
  make_owned(quoin_graph_create, quoin_graph_delete, &context);  // Says what is wrong with it.
  context.max_level = quoin_best_level(&context);                // A name that lasts.
  exclude_ops = read_operators(text_of(options.exclude_ops));
  placement_file = text_of(options.placement_file);
  profile_file = text_of(options.profile_file);
  for (const std::string* path : {&placement_file, &profile_file}) {
    if (!path->empty()) append(*path, "");
  }
}

size_t Options::thread_count(int recommended) const {
  const size_t most = executor ? std::min(executor->width, kMostThreads) : kMostThreads;
  if (threads != 0) return std::min(threads, most);
  if (recommended < 0 && executor) return most;
  return std::min<size_t>(std::max(recommended, 1), most);
}

void set_option(quoin_litert_options& options, const std::string& name, const char* text) {
  if (name == "threads") {
    const char* end = text + std::strlen(text);
    const auto [stop, error] = std::from_chars(text, end, options.threads);
    if (stop != end || error != std::errc()) options.threads = SIZE_MAX;
  } else if (name == "max_level") {
    options.max_level = text;
  } else if (name == "exclude_ops") {
    options.exclude_ops = text;
  } else if (name == "placement_file") {
    options.placement_file = text;
  } else if (name == "profile_file") {
    options.profile_file = text;
  } else if (name == "f32_winograd" || name == "bf16") {
    const std::string digit = text;
    if (digit != "0" && digit != "1") throw Error("the option " + name + " must be 0 or 1");
    const size_t flag = name == "bf16" ? QUOIN_FLAG_F32_AS_BF16 : QUOIN_FLAG_F32_WINOGRAD;
    options.flags = digit == "1" ? options.flags | flag : options.flags & ~flag;
  } else {
    throw Error("Quoin has no option " + name +
                "; its options are threads, max_level, exclude_ops, placement_file, profile_file, "
                "f32_winograd and bf16");
  }
}

void append(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "a");
  const bool written = file != nullptr && std::fputs(text.c_str(), file) >= 0;
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    throw Error("cannot write " + path + ": " + std::generic_category().message(errno));
  }
}

}  // namespace quoin_litert
