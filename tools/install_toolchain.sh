#!/bin/sh
# Puts into FOLDER, unless it is there already, the part of a toolchain that the system's packages lack.
#
#   install_toolchain.sh hip|sycl|neon|threads FOLDER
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

# Prepares `apt-get -c "$state/apt.conf"`, which leaves the system's own lists alone. The argument is more settings.
private_apt() {
  mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
  : >"$state/status"
  cat >"$state/apt.conf" <<END
APT::Sandbox::User "$(id -un)";
Dir::State "$state";
Dir::State::status "$state/status";
Dir::Cache "$state";
$1
END
  apt-get -qq -c "$state/apt.conf" update
}

# Unpacked, not installed, so that the system need not learn a second architecture.
arm64_libraries() {
  private_apt 'APT::Architecture "arm64";
#clear APT::Architectures;
APT::Architectures { "arm64"; };'
  apt-get -qq -c "$state/apt.conf" install --download-only --no-install-recommends "$@"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
}

# ThreadSanitizer sees the order that oneTBB gives to tasks only if oneTBB is built with it: from the system's source.
sanitized_tbb() {
  # shellcheck disable=SC2016 # apt's own placeholders
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    grep -E '/(debian|ubuntu)[^ ]* ' | sort -u >"$state/sources.list"
  private_apt "Dir::Etc::SourceList \"$state/sources.list\"; Dir::Etc::SourceParts \"-\";"
  (cd "$state" && apt-get -qq -c apt.conf source onetbb)
  cmake -S "$state"/onetbb-*/ -B "$state/build" -G Ninja -Wno-dev --log-level=ERROR -DCMAKE_CXX_COMPILER="$1" \
    -DCMAKE_INSTALL_PREFIX="$folder" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O1 -g1' \
    -DTBB_SANITIZE=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF -DTBB_ENABLE_IPO=OFF \
    -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON
  cmake --build "$state/build" --target install >"$state/log" || { cat "$state/log" && exit 1; }
}

case $toolchain in
  hip) wanted="from_conda_forge --no-deps rocm-device-libs=6.4.3" ;;
  sycl) wanted="from_conda_forge dpcpp_impl_linux-64=2025.3.2 intel-opencl-rt=2025.3.2" ;;
  neon) # the build's libraries, without FFmpeg's
    wanted="arm64_libraries libc6-dev $("$(dirname "$0")/install_packages.sh" --list build | grep -v libav |
      grep -o '[^ ]*-dev' | xargs)"
    ;;
  threads) wanted="sanitized_tbb clang++-19" ;;
  *) echo "unknown toolchain '$toolchain'" >&2 && exit 2 ;;
esac

[ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ] || exit 0
echo "Installing the $toolchain toolchain into $folder" >&2
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
$wanted
echo "$wanted" >"$folder/installed"
