#!/bin/sh
# Installs the Debian or Ubuntu packages that the named groups (see below) need and that
# are missing. On another system, or with TWINPROOF_NO_INSTALL set, it only lists them. With --list first,
# it prints all of the groups' packages.
set -eu

packages_of() {
  case $1 in
    build)
      echo g++ cmake ninja-build pkg-config libcli11-dev libfmt-dev libhwy-dev libtbb-dev \
        libboost-dev libcurl4-openssl-dev libpcre2-dev libssl-dev libyaml-dev libbz2-dev liblzma-dev zlib1g-dev \
        libpugixml-dev libtomlplusplus-dev libutfcpp-dev libxxhash-dev libzip-dev nlohmann-json3-dev
      echo libavcodec-dev libavformat-dev libswscale-dev libffmpeg-nvenc-dev libvdpau-dev
      ;;
    test) echo curl git libboost-context-dev libgmock-dev libgtest-dev librapidcheck-dev openssl python3 python3-jsonschema time ;;
    python) echo python3-dev python3-venv ;;
    heavy) # the tests that use these skip without them, except in CI
      echo chromium ffmpeg pre-commit python3-numpy
      echo iproute2 munge slurm-client slurmctld slurmd
      ;;
    sanitize) echo clang-19 dpkg-dev libclang-rt-19-dev lld-19 llvm-19 ;;
    dev) echo ccache clang-19 lld-19 ;;
    packages) echo dpkg-dev file ;;
    shells) echo fish man-db zsh ;;
    lint) echo clang-format-19 clang-tidy-22 python3-venv shellcheck ;;
    hip) echo clang-19 clang-tools-19 libamdhip64-dev lld-19 rocminfo ;;
    neon) echo g++-aarch64-linux-gnu qemu-user ;;
    *) echo "unknown package group '$1'" >&2 && exit 2 ;;
  esac
}

if [ "${1:-}" = --list ]; then
  shift
  for group in "$@"; do packages_of "$group"; done
  exit 0
fi

wanted=
for group in "$@"; do wanted="$wanted $(packages_of "$group")"; done

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. Install your system's equivalents of:$wanted" >&2
  exit 0
fi

missing=
for package in $wanted; do
  dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
if [ -n "${TWINPROOF_NO_INSTALL:-}" ] || ! command -v "${as_root:-apt-get}" >/dev/null; then
  echo "Not installing these missing packages, so the build may fail:$missing" >&2
  exit 0
fi

echo "Installing the missing packages:$missing" >&2
$as_root apt-get update -qq

# Debian starts a daemon as it installs it, and at each boot. The tests start their own, so neither may happen.
daemons=
for package in $missing; do
  case $package in munge | slurmctld | slurmd) daemons="$daemons $package" ;; esac
done
policy=/usr/sbin/policy-rc.d
put_back() {
  $as_root rm -f $policy
  [ ! -e $policy.before-twinproof ] || $as_root mv $policy.before-twinproof $policy
  for daemon in $daemons; do
    [ ! -e "/etc/init.d/$daemon" ] || $as_root update-rc.d "$daemon" disable
    $as_root rm -f "/etc/systemd/system/multi-user.target.wants/$daemon.service"
  done
}
if [ -n "$daemons" ]; then
  [ ! -e $policy ] || $as_root mv -n $policy $policy.before-twinproof
  trap put_back EXIT
  trap 'exit 2' HUP INT TERM
  printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy >/dev/null
  $as_root chmod 755 $policy
fi

# shellcheck disable=SC2086 # a list of words
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
