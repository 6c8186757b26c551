#include "build.h"

#include <dlfcn.h>

#include <stdexcept>

namespace bench {
namespace {

// The calls inside release 1.0.0 would otherwise bind to a shared Quoin that is already loaded.
#ifdef RTLD_DEEPBIND
constexpr int kOwnSymbolsFirst = RTLD_DEEPBIND;
#else
constexpr int kOwnSymbolsFirst = 0;
#endif

template <typename Function>
void find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) throw std::runtime_error(dlerror());
}

}  // namespace

Build load_build(const std::string& file) {
  // Without a slash, dlopen would search the system's folders.
  const std::string path = file.find('/') == std::string::npos ? "./" + file : file;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | kOwnSymbolsFirst);
  if (library == nullptr) throw std::runtime_error(dlerror());
  Build build;
#define QUOIN_BENCH_FIND(name) find(library, "quoin_" #name, build.quoin_##name);
  QUOIN_BENCH_FUNCTIONS(QUOIN_BENCH_FIND)
#undef QUOIN_BENCH_FIND
  return build;
}

}  // namespace bench
