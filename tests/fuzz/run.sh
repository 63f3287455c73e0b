#!/bin/sh
# Fuzzes one parser: briefly and from a fixed seed, or for SECONDS on a corpus that is kept in BUILD/fuzz. An input that
# fails is written there too; once the fault is mended, it belongs in seeds/.
#
#   run.sh BUILD TARGET [SECONDS]
set -eu
tests=$(dirname "$0")/..
program=$1/bin/twinproof-fuzz
target=$2
corpus=$1/fuzz/$target

if [ $# -gt 2 ]; then
  set -- -max_total_time="$3" -use_value_profile=1
else
  corpus=$corpus-brief
  rm -rf "$corpus"
  set -- -seed=1 -runs=5000
fi
mkdir -p "$corpus"
set -- "$@" "$corpus" "$tests/fuzz/seeds/$target"
[ "$target" != graphs ] || set -- "$@" "$tests/../examples/bundles"
exec "$program" --target="$target" -artifact_prefix="$corpus-" -max_len=4096 -timeout=30 -malloc_limit_mb=256 \
  -verbosity=0 -print_final_stats=1 "$@"
