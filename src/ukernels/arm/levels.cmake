# The AArch64 levels.
target_compile_definitions(quoin PRIVATE QUOIN_ARM_LEVELS)
quoin_level(arm/neon.cc)
quoin_level(arm/neondot.cc -march=armv8.2-a+dotprod)
quoin_level(arm/neoni8mm.cc -march=armv8.2-a+dotprod+i8mm)
