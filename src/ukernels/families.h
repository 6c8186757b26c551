// Kernels come in families. A family is a struct of function pointers, which the scalar level fills
// and each higher level may overlay.
//
// A kernel source is compiled once for the scalar level, and once for each level that its folder's
// kernels.cmake names, with that level's instructions. The build defines:
// - QUOIN_LEVEL as the level's name, and a macro to test for it, such as QUOIN_LEVEL_AVX2;
// - for the scalar level, QUOIN_OVERLAYS as the list of the others.
//
// A kernel source keeps everything in an anonymous namespace, and calls no inline function of the
// standard library: the linker could hand such a copy to a CPU that cannot run it.
#pragma once

#include <cstdint>

namespace quoin {

namespace level {
// Within an architecture, lowest first.
enum Id : uint32_t {
  scalar,
  sse2,
  sse41,
  avx2,
  avxvnni,
  avx512,
  avx512vnni,
  neon,
  neondot,
  neoni8mm
};
template <Id kId>
struct Tag {};
}  // namespace level

// The table that a set of levels, one bit for each Id, makes together. Each family has its own, so
// that a static link keeps only the kernels of the operators in use.
template <class Family>
Family overlay_levels(uint32_t levels);

}  // namespace quoin

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types.
#define QUOIN_DECLARE_OVERLAY(name, Family) void overlay(Family& kernels, level::Tag<level::name>);
#define QUOIN_APPLY_OVERLAY(name, Family) \
  if ((levels >> level::name & 1) != 0) overlay(kernels, level::Tag<level::name>{});

// Ends a kernel source, in namespace quoin. The source defines `void install(Family&)`.
#if defined(QUOIN_LEVEL_SCALAR)
#define QUOIN_PROVIDE(Family)                                       \
  QUOIN_OVERLAYS(QUOIN_DECLARE_OVERLAY, Family)                     \
  template <>                                                       \
  Family overlay_levels<Family>([[maybe_unused]] uint32_t levels) { \
    Family kernels{};                                               \
    install(kernels);                                               \
    QUOIN_OVERLAYS(QUOIN_APPLY_OVERLAY, Family)                     \
    return kernels;                                                 \
  }
#else
#define QUOIN_PROVIDE(Family) \
  void overlay(Family& kernels, level::Tag<level::QUOIN_LEVEL> /*level*/) { install(kernels); }
#endif
// NOLINTEND(bugprone-macro-parentheses)
