#!/bin/sh
# Judges the commit that is checked out by one row of its ledger, for `git bisect run`:
#
#   git bisect start BAD GOOD
#   git bisect run ~/judge.sh 'make -j8' saxpy cuda --no-timing
#
# Keep this file and twinproof outside the repository, since bisecting changes what is in it.
set -u

good=0 bad=1 untestable=125 stop=255

if [ $# -lt 3 ]; then
  echo "usage: $0 BUILD_COMMAND ROW BACKEND [ARGUMENTS OF twinproof run]" >&2
  exit $stop
fi
build=$1 row=$2 backend=$3
shift 3

# After a failed build, the programs that are there belong to another commit.
sh -c "$build" || exit $untestable

out=$(mktemp -d) || exit $stop
trap 'rm -rf "$out"' EXIT

twinproof run --only="$row" --backend="$backend" --no-skips --out "$out" "$@"
case $? in
  0) exit $good ;;
  1) exit $bad ;;
  2) exit $untestable ;; # an ERROR, a skipped step, or a ledger without the row
  *) exit $stop ;;       # twinproof is missing, or was killed
esac
