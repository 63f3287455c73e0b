#!/bin/sh
# Puts into FOLDER, unless it is there already, the part of a toolchain that the system's packages lack.
#
#   install_toolchain.sh hip|sycl|neon FOLDER
set -eu
toolchain=$1
folder=$2

from_conda_forge() {
  if ! command -v micromamba >/dev/null; then
    echo "The $toolchain toolchain comes from conda-forge, through micromamba, which is not on PATH." >&2
    echo "Install that, or the vendor's own toolchain, which plain \`make\` finds: see docs/backends.md." >&2
    exit 2
  fi
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@"
}

# Unpacked, not installed, so that the system need not learn a second architecture.
arm64_libraries() {
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
  : >"$state/status"
  cat >"$state/apt.conf" <<END
APT::Architecture "arm64";
#clear APT::Architectures;
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
Dir::State "$state";
Dir::State::status "$state/status";
Dir::Cache "$state";
END
  apt-get -qq -c "$state/apt.conf" update
  apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends "$@"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
}

case $toolchain in
  hip) wanted="from_conda_forge --no-deps rocm-device-libs=6.4.3" ;;
  sycl) wanted="from_conda_forge dpcpp_impl_linux-64=2025.3.2 intel-opencl-rt=2025.3.2" ;;
  neon) # the build's libraries, without FFmpeg's
    wanted="arm64_libraries libc6-dev $("$(dirname "$0")/install_packages.sh" --list build | grep -v libav |
      grep -o '[^ ]*-dev' | xargs)"
    ;;
  *) echo "unknown toolchain '$toolchain'" >&2 && exit 2 ;;
esac

[ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ] || exit 0
echo "Installing the $toolchain toolchain into $folder" >&2
$wanted
echo "$wanted" >"$folder/installed"
