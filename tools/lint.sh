#!/bin/bash
# Every static check, on all code. Needs a configured build/ with the tests on: run it as `make lint`.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${1:-$(nproc)}

tools/check_includes.py
git ls-files -z '*.cpp' '*.h' '*.cu' | xargs -0 clang-format-19 --dry-run --Werror
git ls-files -z '*.sh' '*.bash' .ci/run | xargs -0 shellcheck

venv=build/lint-venv
[ -x $venv/bin/pytest ] || { python3 -m venv $venv && $venv/bin/pip install -q ruff==0.8.4 mypy==1.13.0 numpy==2.1.3 pytest==8.3.4; }
$venv/bin/ruff check --no-cache .
$venv/bin/ruff format --no-cache --check .
$venv/bin/mypy bench tools python/twinproof

# The deprecation warnings are about libstdc++ 12 itself; the compiler still reports any of ours. The SIMD twins are
# read for one instruction set.
tools/lint_units.py | xargs -d '\n' -n 1 -P "$jobs" clang-tidy-22 -p build/lint -quiet \
  -checks=-bugprone-suspicious-include -extra-arg=-Qunused-arguments -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations \
  -extra-arg=-DHWY_COMPILE_ONLY_STATIC -extra-arg=-march=haswell -extra-arg=-maes -extra-arg=-mpclmul
