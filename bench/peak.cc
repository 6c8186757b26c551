// The vector loops are assembly, so that no compiler folds, fuses or spills them, and so that the
// file needs no instruction-set flags.
#include "peak.h"

#include <cstdint>
#include <memory>
#include <string_view>

#include "problem.h"

namespace bench {
namespace {

constexpr size_t kIterations = 100000;
constexpr int kScalarAccumulators = 8;

// Hides a value from the optimizer and keeps it in a scalar register.
void pin(int32_t& value) { asm volatile("" : "+r"(value)); }
void pin(float& value) {
#if defined(__x86_64__)
  asm volatile("" : "+x"(value));
#elif defined(__aarch64__)
  asm volatile("" : "+w"(value));
#else
  asm volatile("" : "+g"(value));
#endif
}

template <typename T>
void scalar_loop() {
  T sums[kScalarAccumulators] = {};
  T factor = 0;
  for (size_t i = 0; i < kIterations; ++i) {
#pragma GCC unroll 8
    for (T& sum : sums) {
      pin(factor);
      sum += factor * factor;
      pin(sum);
    }
  }
}

struct Loop {
  std::string_view level;
  bool is_f32;
  const char* instructions;
  int multiply_adds;  // In one iteration.
  void (*run)();
};

// In a STEP, \r is the number of an accumulator.
// clang-format off
#if defined(__x86_64__)
constexpr int kSteps = 12;
#define LOOP(BODY, AFTER) [] {                                                                   \
    size_t count = kIterations;                                                                  \
    asm volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14\n pxor %%xmm\\r, %%xmm\\r\n .endr\n" \
                 ".p2align 6\n 1:\n" BODY "dec %0\n jnz 1b\n" AFTER                              \
                 : "+r"(count) :                                                                 \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", \
                   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                \
  }
#define EACH(STEP) ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" STEP "\n .endr\n"
#define FUSED(OP, V) LOOP(EACH(OP " %%" V "13, %%" V "14, %%" V "\\r"), "vzeroupper")
#define SSE_FLOAT \
  LOOP(EACH("movaps %%xmm13, %%xmm12\n mulps %%xmm14, %%xmm12\n addps %%xmm12, %%xmm\\r"), "")
// Products go to registers 10 to 15 (1\r) and are added in a second batch. On Zen 4 that is up to
// a fifth faster than strict turns, where the adds take the multipliers' ports.
#define BATCHED(MULTIPLY, ADD) ".rept 2\n .irp r,0,1,2,3,4,5\n" MULTIPLY "\n .endr\n" \
                               ".irp r,0,1,2,3,4,5\n" ADD "\n .endr\n .endr\n"
#define SSE_MADD LOOP(BATCHED("movdqa %%xmm8, %%xmm1\\r\n pmaddwd %%xmm9, %%xmm1\\r", \
                              "paddd %%xmm1\\r, %%xmm\\r"), "")
#define MADD(V) LOOP(BATCHED("vpmaddwd %%" V "8, %%" V "9, %%" V "1\\r", \
                             "vpaddd %%" V "1\\r, %%" V "\\r, %%" V "\\r"), "vzeroupper")
#elif defined(__aarch64__)
constexpr int kSteps = 20;
#define LOOP(STEP) [] {                                                                           \
    size_t count = kIterations;                                                                   \
    asm volatile(".irp r,0,1,2,3,4,5,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"           \
                 "movi v\\r\\().16b, #0\n .endr\n 1:\n"                                           \
                 ".irp r,2,3,4,5,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"               \
                 STEP "\n .endr\n subs %0, %0, #1\n b.ne 1b"                                      \
                 : "+r"(count) :                                                                  \
                 : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v16", "v17", "v18", "v19", "v20",   \
                   "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");  \
  }
// Encoded, with operands v0 and v1, because Clang 14 cannot enable them for one asm statement.
#define SDOT ".inst 0x4e819400 + \\r"
#define SMMLA ".inst 0x4e81a400 + \\r"
#endif

// In the order of the levels. One with no row for a type keeps that of the level it extends.
const Loop kLoops[] = {
    {"scalar", true, "multiply + add", kScalarAccumulators, scalar_loop<float>},
    {"scalar", false, "multiply + add", kScalarAccumulators, scalar_loop<int32_t>},
#if defined(__x86_64__)
    {"sse2", true, "mulps + addps", 4 * kSteps, SSE_FLOAT},
    {"sse2", false, "pmaddwd + paddd", 8 * kSteps, SSE_MADD},
    {"sse41", false, "pmaddwd + paddd", 8 * kSteps, SSE_MADD},
    {"avx2", true, "vfmadd231ps ymm", 8 * kSteps, FUSED("vfmadd231ps", "ymm")},
    {"avx2", false, "vpmaddwd + vpaddd ymm", 16 * kSteps, MADD("ymm")},
    {"avxvnni", false, "vpdpbusd ymm", 32 * kSteps, FUSED("%{vex%} vpdpbusd", "ymm")},
    {"avx512", true, "vfmadd231ps zmm", 16 * kSteps, FUSED("vfmadd231ps", "zmm")},
    {"avx512", false, "vpmaddwd + vpaddd zmm", 32 * kSteps, MADD("zmm")},
    {"avx512vnni", false, "vpdpbusd zmm", 64 * kSteps, FUSED("vpdpbusd", "zmm")},
#elif defined(__aarch64__)
    {"neon", true, "fmla", 4 * kSteps, LOOP("fmla v\\r\\().4s, v0.4s, v1.4s")},
    {"neon", false, "smlal", 4 * kSteps, LOOP("smlal v\\r\\().4s, v0.4h, v1.4h")},
    {"neondot", false, "sdot", 16 * kSteps, LOOP(SDOT)},
    {"neoni8mm", false, "smmla", 32 * kSteps, LOOP(SMMLA)},
#endif
};
// clang-format on

// Calls `task` once on each thread, with its index.
Job on_all_threads(const Machine& machine, std::function<void(size_t)> task) {
  const auto call = [](void* data, size_t index) { (*static_cast<decltype(task)*>(data))(index); };
  return {[&machine, call, task]() mutable {
            pthreadpool_parallelize_1d(machine.pool(), call, &task, machine.threads(), 0);
          },
          [&machine] { machine.rest(); }};
}

}  // namespace

std::optional<Peak> multiply_add_peak(const Machine& machine, bool is_f32) {
  const Loop* latest = nullptr;
  const Loop* chosen = nullptr;
  for (const Loop& loop : kLoops) {
    if (loop.is_f32 == is_f32) latest = &loop;
    if (loop.level == machine.level()) chosen = latest;
  }
  if (chosen == nullptr) return std::nullopt;
  return Peak{on_all_threads(machine, [chosen](size_t /*thread*/) { chosen->run(); }),
              static_cast<double>(kIterations * machine.threads()) * chosen->multiply_adds,
              chosen->instructions};
}

Job read_job(const Machine& machine, size_t bytes) {
  // One load brings in a whole cache line. Several streams keep more of them in flight than one.
  constexpr size_t kLine = 64;
  constexpr size_t kStreams = 4;
  const auto buffer = std::make_shared<Tensor<uint8_t>>(bytes, uint8_t{1});
  const size_t stream_bytes = bytes / machine.threads() / kStreams;
  return on_all_threads(machine, [buffer, stream_bytes](size_t thread) {
    const uint8_t* first = buffer->data() + thread * kStreams * stream_bytes;
    int32_t sum = 0;
    for (size_t offset = 0; offset < stream_bytes; offset += kLine) {
      for (size_t stream = 0; stream < kStreams; ++stream) {
        sum |= first[stream * stream_bytes + offset];
      }
    }
    pin(sum);
  });
}

}  // namespace bench
