#!/bin/sh
# Prints the folder of a conda-forge environment that has the named packages, after making it if it is not in the
# user's cache yet. For the tools that only tests need and that Debian lacks. It needs micromamba.
set -eu

[ $# -gt 0 ] || { echo "usage: $0 PACKAGE..." >&2 && exit 2; }
folder=${XDG_CACHE_HOME:-$HOME/.cache}/twinproof/conda/$(echo "$*" | cksum | cut -d ' ' -f 1)
if [ ! -e "$folder/.complete" ]; then
  rm -rf "$folder"
  micromamba create -y -q -p "$folder" --override-channels -c conda-forge "$@" >&2
  touch "$folder/.complete"
fi
echo "$folder"
