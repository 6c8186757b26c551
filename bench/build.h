// The functions of one build of Quoin: the one that is linked in, or another that is loaded.
#ifndef QUOIN_BENCH_BUILD_H
#define QUOIN_BENCH_BUILD_H

#include <quoin/quoin.h>

#include <string>

// clang-format off
#define QUOIN_BENCH_FUNCTIONS(EACH)                                                              \
  EACH(conv2d_check) EACH(conv2d_create) EACH(conv2d_transpose_create) EACH(conv2d_reshape)      \
  EACH(conv2d_setup) EACH(matmul_create) EACH(matmul_reshape) EACH(matmul_setup)                 \
  EACH(convert_create) EACH(convert_reshape) EACH(convert_setup) EACH(run) EACH(delete)          \
  EACH(matmul_check) EACH(operator_kernels) EACH(best_level) EACH(version)
// clang-format on

namespace bench {

struct Build {
#define QUOIN_BENCH_MEMBER(name) decltype(&::quoin_##name) quoin_##name = ::quoin_##name;
  QUOIN_BENCH_FUNCTIONS(QUOIN_BENCH_MEMBER)
#undef QUOIN_BENCH_MEMBER
};

inline const Build kThisBuild;

// Loads a libquoin.so of any release, for the rest of the process. Throws if that fails.
Build load_build(const std::string& file);

}  // namespace bench

#endif
