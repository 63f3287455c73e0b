#!/bin/sh
# Installs the programs that the tests need and Debian lacks, from conda-forge, each group into
# ~/.cache/twinproof/tools/GROUP, where the tests look. A group that is there already is left alone.
#
# The group ffmpeg is Debian's source of FFmpeg, which a test builds with the libvmaf filter that Debian leaves out.
#
#   install_test_tools.sh GROUP...
set -eu

packages_of() {
  case $1 in
    store) echo python=3.12 dvc=3.67.0 pygtrie=2.5.0 minio-server ;; # dvc cannot check out with a newer pygtrie
    pytorch) echo pytorch-cpu=2.10 numpy nomkl ;;
    libcurl-*) echo "libcurl=${1#libcurl-}" ;;
    ffmpeg) echo ffmpeg ;;
    *) echo "unknown group '$1'" >&2 && exit 2 ;;
  esac
}

# It takes the machine's own mirrors, and leaves apt's lists as they are.
unpack_source() {
  mkdir -p "$2/apt/partial"
  # shellcheck disable=SC2016,SC1091 # apt's own fields, and the system's file
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Component: main' |
    grep -m 1 " $(. /etc/os-release && echo "$VERSION_CODENAME") main" >"$2/sources.list"
  set -- "$1" "$2" -qq -o "Dir::Etc::SourceList=$2/sources.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$2/apt" -o Dir::Cache=
  (cd "$2" && name=$1 && shift 2 && apt-get "$@" update && apt-get "$@" source --download-only "$name")
  mkdir "$2/source"
  tar -xf "$2/$1"_*.orig.tar.xz -C "$2/source" --strip-components 1
  rm -r "$2/apt" "$2/sources.list" "$2/$1"_*
}

for group in "$@"; do
  packages=$(packages_of "$group")
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/twinproof/tools/$group
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ] || continue
  if [ "$group" = ffmpeg ]; then
    rm -rf "$folder"
    unpack_source ffmpeg "$folder"
    echo "$packages" >"$folder/installed"
    continue
  fi
  if ! command -v micromamba >/dev/null; then
    echo "These come from conda-forge, through micromamba, which is not on PATH: $packages" >&2
    exit 2
  fi
  rm -rf "$folder"
  # shellcheck disable=SC2086 # a list of words
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge $packages
  echo "$packages" >"$folder/installed"
done
