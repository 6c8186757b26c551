# shellcheck shell=bash
#   bochs        the conformance suite on avxvnni, avx512, avx512vnni and bf16, emulated by Bochs
#   bochs-missing  the same, for those of the four that this CPU lacks
# qemu has none of these levels. Bochs emulates a whole PC, so each run boots Linux from a CD whose
# initrd holds the test program, and reads the result from the serial port.

bochs_dir=$PWD/build/bochs
# bf16 is no level of the library, but stands here for the tests of that flag.
bochs_levels=(avxvnni avx512 avx512vnni bf16)

# bochs_witness LEVEL: a test that passes if the CPU has the level, and is skipped otherwise.
bochs_witness() {
  if [[ $1 == bf16 ]]; then
    echo bf16.rounds_to_nearest_even/avx512vnni
  else
    echo "support.the_level_is_in_use/$1"
  fi
}

need_bochs() {
  local kernel
  need_packages xorriso cpio python3
  # Debian 12's own Bochs predates AVX-VNNI. This one brings its C library along.
  need_from_release "$bochs_dir/emulator" trixie bochs bochs-term bochsbios vgabios
  kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')
  need_sysroot "$bochs_dir/guest" amd64 "$kernel" busybox-static isolinux syslinux-common
}

# Writes what every run's CD holds.
make_bochs_disc_files() {
  local guest=$bochs_dir/guest disc=$bochs_dir/disc root=$bochs_dir/root library
  rm -rf "$disc" "$root"
  mkdir -p "$disc" "$root"/{bin,dev,proc,sys}
  cp "$guest"/bin/busybox "$root/bin"
  strip -o "$root/bin/quoin_conformance" build/native/test/quoin_conformance
  for library in $(ldd build/native/test/quoin_conformance | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
  done
  # The kernel passes the variables of its command line on to this script.
  cat >"$root/init" <<'END'
#!/bin/busybox sh
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
/bin/quoin_conformance --gtest_color=no
echo "exit status $?"
busybox stty onlcr # Waits for the serial port to drain.
busybox poweroff -f
END
  chmod +x "$root/init"
  (cd "$root" && find . | cpio --quiet -o -H newc) >"$disc/initrd"
  cp "$guest"/boot/vmlinuz-* "$disc/linux"
  cp "$guest"/usr/lib/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$disc"
}

# run_in_bochs LEVEL SHARD SHARDS: leaves what the guest printed in build/bochs/LEVEL-SHARD/serial.
run_in_bochs() {
  local level=$1 run=$bochs_dir/$1-$2 emulator=$bochs_dir/emulator model=sapphire_rapids
  local libraries=$emulator/usr/lib/x86_64-linux-gnu program=$emulator/usr/bin/bochs-bin filter="*/$1"
  [[ $level != avxvnni ]] || model=arrow_lake # It has no AVX-512 to fall into by mistake.
  rm -rf "$run"
  mkdir -p "$run"
  if [[ $level == bf16 ]]; then
    # Quoin uses no bf16 on Intel's CPUs, and Bochs has it on no other, nor an option for the vendor.
    # So this run has a copy of the emulator whose CPU gives another name.
    LC_ALL=C sed s/GenuineIntel/AuthenticAMD/ "$program" >"$run/bochs-bin"
    program=$run/bochs-bin
    filter='bf16.*/avx512vnni:bf16.programs_*'
  fi
  # Linux panics or hangs on Bochs's PKU, XSAVES, XSAVEC, FSRM, five-level paging and clocks.
  cat >"$run/isolinux.cfg" <<END
default /linux initrd=/initrd console=ttyS0,115200 quiet panic=-1 mitigations=off \
clearcpuid=600,580,517,3 no5lvl lpj=100000 tsc=reliable QUOIN_TEST_SMALL=1 \
GTEST_FILTER=$filter GTEST_SHARD_INDEX=$2 GTEST_TOTAL_SHARDS=$3
END
  xorriso -report_about SORRY -as mkisofs -quiet -o "$run/disc.iso" -b isolinux.bin -no-emul-boot \
    -boot-load-size 4 -boot-info-table "$bochs_dir/disc" "$run/isolinux.cfg" 2>"$run/xorriso.log"
  cat >"$run/bochsrc" <<END
display_library: term
cpu: model=$model, ips=200000000, reset_on_triple_fault=0
memory: guest=512, host=512
romimage: file="$emulator/usr/share/bochs/BIOS-bochs-latest", options=fastboot
vgaromimage: file="$emulator/usr/share/vgabios/vgabios.bin"
vga: update_freq=1
ata0-master: type=cdrom, path="$run/disc.iso", status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev="$run/serial"
speaker: enabled=0
sound: driver=dummy
clock: sync=none
log: "$run/bochs.log"
panic: action=fatal
END
  LTDL_LIBRARY_PATH=$libraries/bochs/plugins TERM=vt100 \
    timeout 1800 python3 scripts/lib/drain_bochs.py "$libraries/ld-linux-x86-64.so.2" \
    --library-path "$libraries" "$program" -q -f "$run/bochsrc" \
    >"$run/output" 2>&1 || true
}

# Prints the runs' summaries, or all that they said if the level did not pass.
bochs_verdict() {
  local level=$1 run status=0
  echo "== $level under Bochs"
  for run in "$bochs_dir/$level"-*; do
    if grep -q '^exit status 0' "$run/serial"; then
      grep -E '^\[(====.* ran|  PASSED)' "$run/serial"
    else
      grep -vE '^\[( RUN| +OK|-----)|^\s*$' "$run/serial" || tail "$run/output" "$run/bochs.log"
      tail -n 3 "$run/serial"
      status=1
    fi
  done
  if ! grep -qF "OK ] $(bochs_witness "$level")" "$bochs_dir/$level"-*/serial; then
    echo "The guest did not run $level's kernels."
    status=1
  fi
  return "$status"
}

# bochs LEVEL...
bochs() {
  local level shard status=0 shards=$(((CMAKE_BUILD_PARALLEL_LEVEL + $# - 1) / $#))
  need_bochs
  make_bochs_disc_files
  for level; do
    rm -rf "${bochs_dir:?}/$level"-*
    for ((shard = 0; shard < shards; ++shard)); do run_in_bochs "$level" "$shard" "$shards" & done
  done
  wait
  for level; do bochs_verdict "$level" || status=1; done
  return "$status"
}

build_conformance() {
  need_build_packages libpthreadpool-dev libgtest-dev
  build native quoin_conformance
}

mode_bochs() {
  build_conformance
  bochs "${bochs_levels[@]}"
}

mode_bochs-missing() {
  local level said missing=()
  build_conformance
  for level in "${bochs_levels[@]}"; do
    said=$(build/native/test/quoin_conformance --gtest_filter="$(bochs_witness "$level")")
    if [[ $said == *"OK ]"* ]]; then
      echo "This CPU has $level."
    else
      missing+=("$level")
    fi
  done
  ((${#missing[@]} == 0)) || bochs "${missing[@]}"
}
