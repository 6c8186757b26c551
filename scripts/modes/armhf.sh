# shellcheck shell=bash
#   armhf        cross-built for Armv7, on an emulated cortex-a8, and a cortex-a9 without NEON

mode_armhf() {
  local qemu=(qemu-arm -L /usr/arm-linux-gnueabihf)
  need_cross armhf
  build armhf
  # The oldest CPU with NEON, on which any later instruction faults.
  emulate armhf "" "${qemu[@]}" -cpu cortex-a8
  echo "== without NEON"
  QUOIN_TEST_SMALL=1 "${qemu[@]}" -cpu cortex-a9,neon=off build/armhf/test/quoin_process_test \
    --gtest_brief=1 | without_skips
}
