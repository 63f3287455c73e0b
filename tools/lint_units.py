#!/usr/bin/env python3
"""Write build/lint/compile_commands.json: all our C++, in as few units as clang-tidy can take.

Much of clang-tidy's time goes on parsing the libraries' headers, once for each unit, so the components are read as one.
clang cannot read what nvcc is given; the kernels are linted as the tests compile them, for the host.
"""

import json
import re
import shlex
from pathlib import Path

LINT = Path("build/lint").resolve()
# Each has a main function or a module's entry points, or includes itself for each instruction set.
ALONE = re.compile(r"/(simd[^/]*|block)\.cpp$|/twinproof(-[^/]*)?\.dir/")
KERNEL_COMPONENTS = re.compile(r"/twinproof_(video|metrics|dnn|parity|gpu|numeric|passes|api)\.dir/")
TEST_UNITS = re.compile(r"/twinproof-tests\.dir/")

Entry = dict[str, str]


def merged(name: str, entries: list[Entry]) -> Entry:
    """With the include paths and definitions of them all."""
    unit = LINT / f"{name}.cpp"
    unit.write_text("".join(f'#include "{entry["file"]}"\n' for entry in entries))
    words = [word for entry in entries for word in shlex.split(entry["command"].replace("-isystem ", "-isystem"))]
    flags = dict.fromkeys(word for word in words if word.startswith(("-I", "-isystem", "-D", "-W", "-std")))
    return {
        "file": str(unit),
        "directory": entries[0]["directory"],
        "command": shlex.join(["c++", *flags, "-c", str(unit)]),
    }


def group_of(file: str) -> str | None:
    if TEST_UNITS.search(file):
        return "tests"
    if "/twinproof-python.dir/" in file:
        return "python"
    if ALONE.search(file) or "/build/src/" not in file:
        return None
    return "kernels" if KERNEL_COMPONENTS.search(file) else "kit"


def main() -> None:
    LINT.mkdir(exist_ok=True)
    built = {entry["file"]: entry for entry in json.loads(Path("build/compile_commands.json").read_text())}
    groups: dict[str | None, list[Entry]] = {}
    for file, entry in built.items():
        if not any("nvcc" in word for word in entry["command"].split()[:2]) and "/nanobind" not in file:
            groups.setdefault(group_of(file), []).append(entry)
    alone = groups.pop(None)
    for example in Path("examples").resolve().rglob("*.cpp"):  # projects of their own
        command = shlex.join(["c++", "-std=c++20", "-Iinclude", "-Wall", "-Wextra", "-c", str(example)])
        alone.append({"file": str(example), "directory": str(Path.cwd()), "command": command})
    units = [merged(str(name), entries) for name, entries in groups.items()] + alone
    (LINT / "compile_commands.json").write_text(json.dumps(units))
    print("\n".join(unit["file"] for unit in units))  # the longest first


if __name__ == "__main__":
    main()
