// The families of kernels. A family is a struct of function pointers that each level may overlay.
//
// Kernel files are compiled with their level's instructions. All that they define, but `overlay`,
// is in an anonymous namespace, and they call no inline function of the standard library: the
// linker could hand such a copy to baseline code.
#pragma once

#include "ukernels/code_range.h"
#include "ukernels/elementwise/types.h"
#include "ukernels/gemm/types.h"
#include "ukernels/move/types.h"

#define QUOIN_KERNEL_FAMILIES(FAMILY) \
  FAMILY(MoveKernels)                 \
  FAMILY(GemmKernels)                 \
  FAMILY(Int4Kernels)                 \
  FAMILY(DepthwiseKernels)            \
  QUOIN_ELEMENTWISE_FAMILIES(FAMILY)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types.
#define QUOIN_DECLARE_OVERLAY(Family) void overlay(Family& kernels);
#define QUOIN_DEFINE_OVERLAY(Family) \
  void overlay(Family& kernels) { improve(kernels); }
// NOLINTEND(bugprone-macro-parentheses)

// Ends a level's file, which has an `improve` overload for each family, or a template for the rest.
#define QUOIN_DEFINE_LEVEL(name)              \
  namespace name {                            \
  QUOIN_KERNEL_FAMILIES(QUOIN_DEFINE_OVERLAY) \
  }
