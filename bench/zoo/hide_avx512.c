// Preloaded, this makes a whole process see a CPU that ends at AVX2, so that peers with no option
// for that race at the same level as Quoin. It needs Linux, and `cpuid_fault` in /proc/cpuinfo.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer_cpuid(int number, siginfo_t* info, void* context) {
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const char* instruction = (const char*)registers[REG_RIP];  // NOLINT(performance-no-int-to-ptr)
  if (info->si_code != SI_KERNEL || memcmp(instruction, "\x0f\xa2", 2) != 0) {
    signal(number, SIG_DFL);  // A real fault, which will now recur.
    return;
  }
  const unsigned leaf = (unsigned)registers[REG_RAX];
  const unsigned subleaf = (unsigned)registers[REG_RCX];
  unsigned a = 0, b = 0, c = 0, d = 0;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  if (leaf == 7 && subleaf == 0) {
    b &= ~0xdc230000U;  // AVX-512 F, DQ, IFMA, PF, ER, CD, BW and VL.
    c &= ~0x00005942U;  // VBMI, VBMI2, GFNI, VNNI, BITALG and VPOPCNTDQ.
    d &= ~0x03c0010cU;  // AMX, FP16, VP2INTERSECT and Xeon Phi's.
  } else if (leaf == 7 && subleaf == 1) {
    a = d = 0;  // AVX-VNNI, BF16, AVX10 and later ones.
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
  const struct sigaction action = {.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO};
  if (sigaction(SIGSEGV, &action, NULL) != 0 || allow_cpuid(0) != 0) {
    perror("hide_avx512: cannot trap cpuid");
    _exit(EXIT_FAILURE);
  }
}
