#!/bin/bash
# Every static check, on all code. Needs a configured build/ with the tests on: run it as `make lint`.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${1:-$(nproc)}

tools/check_includes.py
git ls-files -z '*.cpp' '*.h' '*.cu' | xargs -0 clang-format-19 --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

venv=build/lint-venv
[ -x $venv/bin/mypy ] || { python3 -m venv $venv && $venv/bin/pip install -q ruff==0.8.4 mypy==1.13.0; }
$venv/bin/ruff check --no-cache .
$venv/bin/ruff format --no-cache --check .
$venv/bin/mypy --strict --cache-dir=/dev/null bench tools

# clang cannot read what nvcc is given. The kernels are linted as the tests compile them, for the host, and the
# SIMD twins for one instruction set. A file with several entries is linted once, and the files of a unity build
# together, through the unit that includes them.
mkdir -p build/lint
python3 - <<'PYTHON'
import json, pathlib
entries = {e["file"]: e for e in json.load(open("build/compile_commands.json")) if "nvcc" not in e["command"].split()[0]}
for file in map(str, pathlib.Path("examples").resolve().rglob("*.cpp")):  # projects of their own
    entries[file] = {"file": file, "directory": str(pathlib.Path.cwd()), "command": f"c++ -std=c++20 -Iinclude -Wall -Wextra -c {file}"}
json.dump([e for name, e in entries.items() if "/build/" not in name or "/Unity/" in name], open("build/lint/compile_commands.json", "w"))
PYTHON
# The deprecation warnings are about libstdc++ 12 itself; the compiler still reports any of ours.
run-clang-tidy-19 -p build/lint -j "$jobs" -quiet -extra-arg=-Wno-unknown-warning-option \
  -checks=-bugprone-suspicious-include -extra-arg=-Wno-deprecated-declarations \
  -extra-arg=-DHWY_COMPILE_ONLY_STATIC -extra-arg=-march=haswell -extra-arg=-maes -extra-arg=-mpclmul
