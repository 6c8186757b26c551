# shellcheck shell=bash
# Installs what a script needs. Source this file.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages DEB...: installs the missing ones on Debian and Ubuntu. Other systems name their
# packages differently, so there it lists the ones it cannot find and leaves the verdict to CMake.
need_packages() {
  local package missing=()
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    for package; do
      looks_installed "$package" || missing+=("$package")
    done
    if ((${#missing[@]})); then
      echo "Not found; install this system's equivalents of Debian's ${missing[*]}" >&2
    fi
    return
  fi
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) != *[ih]i* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  # One broken third-party source fails the update without harming the install.
  as_root apt-get -qq update >&2 || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --no-install-recommends "${missing[@]}" >/dev/null || {
    echo "Could not install ${missing[*]}" >&2
    return 1
  }
}

# Whether the header or program that a Debian package stands for is present.
looks_installed() {
  local name=${1#lib}
  case $1 in
    libgtest-dev | libbenchmark-dev) has_header "${name%-dev}/${name%-dev}.h" ;;
    libstb-dev) has_header stb/stb_image.h || has_header stb_image.h ;;
    libexif-dev) has_header libexif/exif-data.h ;;
    lib*-dev) has_header "${name%-dev}.h" ;;
    ninja-build) command -v ninja ;;
    qemu-user) command -v qemu-aarch64 ;;
    abigail-tools) command -v abidiff ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

has_header() {
  "${CXX:-c++}" -E -x c++ -include "$1" /dev/null
}

# unpack_packages DIR ARCH SOURCE APT_COMMAND...: unpacks what a download command fetches into DIR,
# with an apt state of its own. SOURCE is a line of sources.list, or empty for the system's sources.
unpack_packages() {
  local root arch=$2 source=$3
  root=$(realpath -m "$1")
  shift 3
  if [[ -f $root/packages && $(<"$root/packages") == "$*" ]]; then return; fi
  echo "Unpacking for $arch: $*" >&2
  local state=$root/apt deb
  local apt=(apt-get -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" -o Debug::NoLocking=1
    -o Dir::State::Status=/dev/null -o "APT::Sandbox::User=$(id -un)")
  rm -rf "$root"
  mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
  if [[ -n $source ]]; then
    echo "$source" >"$state/sources.list"
    apt+=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  fi
  "${apt[@]}" update >&2 || true
  (cd "$state/cache/archives" && "${apt[@]}" "$@" >&2) || {
    echo "apt-get $* failed: ${source:-the sources of apt} must carry that for $arch" >&2
    return 1
  }
  for deb in "$state"/cache/archives/*.deb; do
    dpkg-deb -x "$deb" "$root"
  done
  rm -rf "$state"
  echo "$*" >"$root/packages"
}

# need_sysroot DIR ARCH DEB...: unpacks another architecture's packages, without their dependencies,
# into DIR. Installing them instead would remove some of the host's own.
need_sysroot() { unpack_packages "$1" "$2" "" download "${@:3}"; }

# need_from_release DIR RELEASE DEB...: unpacks packages of another Debian release, with their
# dependencies, from the mirror that apt takes this release from.
need_from_release() {
  local mirror
  [[ -n $(apt-get indextargets) ]] || as_root apt-get -qq update >&2 || true
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
  if [[ -z $mirror ]]; then
    echo "None of apt's sources is a Debian mirror, which ${*:3} must come from" >&2
    return 1
  fi
  unpack_packages "$1" "$(dpkg --print-architecture)" \
    "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
    install --download-only --no-install-recommends "${@:3}"
}

# What building the library takes.
need_build_packages() {
  need_packages cmake ninja-build g++ libcpuinfo-dev libfp16-dev "$@"
}
