#!/bin/sh
# Installs the programs that the tests need and Debian lacks, from conda-forge, each group into
# ~/.cache/twinproof/tools/GROUP, where the tests look. A group that is there already is left alone.
#
#   install_test_tools.sh GROUP...
set -eu

packages_of() {
  case $1 in
    store) echo python=3.12 dvc=3.67.0 pygtrie=2.5.0 minio-server ;; # dvc cannot check out with a newer pygtrie
    pytorch) echo pytorch-cpu=2.10 numpy nomkl ;;
    *) echo "unknown group '$1'" >&2 && exit 2 ;;
  esac
}

for group in "$@"; do
  packages=$(packages_of "$group")
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/twinproof/tools/$group
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$packages" ] || continue
  if ! command -v micromamba >/dev/null; then
    echo "These come from conda-forge, through micromamba, which is not on PATH: $packages" >&2
    exit 2
  fi
  rm -rf "$folder"
  # shellcheck disable=SC2086 # a list of words
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge $packages
  echo "$packages" >"$folder/installed"
done
