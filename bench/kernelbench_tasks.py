#!/usr/bin/env python3
"""Run KernelBench's own tasks, unchanged, with a right twin and a twin of zeros for each.

The right twin is the task's model in a process of its own, or with --compiled that model under torch.compile. Tasks
are taken if their arguments, weights and results each have at most --most elements. Further flags go to `prove`.
"""

import argparse
import collections
import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

RIGHT = "class ModelNew(Model):\n    pass\n"
COMPILED = "import torch\nclass ModelNew(Model):\n    forward = torch.compile(Model.forward)\n"
ZEROS = """import torch
class ModelNew(Model):
    def forward(self, *arguments):
        return torch.zeros_like(super().forward(*arguments))
"""


def elements_of(task: Path) -> int:
    with torch.device("meta"):
        names = runpy.run_path(str(task))
        model = names["Model"](*names["get_init_inputs"]())
        arguments = names["get_inputs"]()
        groups = (arguments, model.parameters(), [model(*arguments)])
    return max(sum(int(x.numel()) for x in group if isinstance(x, torch.Tensor)) for group in groups)


def summarise(results: Path) -> None:
    entries = json.loads(results.read_text())["entries"]
    verdicts: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for entry in entries:
        task, _, twin = entry["row"].rpartition("/")
        verdicts[task][twin] = entry["verdict"]
        if entry["verdict"] != {"right": "PASS", "zeros": "FAIL"}[twin]:
            problems = [problem for step in entry["steps"] for problem in step["problems"] + step["notes"]]
            print(f"{entry['row']}: {entry['verdict']}: {entry['reason'] or '; '.join(problems)}"[:500])
    told_apart = sum(pair == {"right": "PASS", "zeros": "FAIL"} for pair in verdicts.values())
    speeds = (step["timing"]["call"]["verdict"] for entry in entries for step in entry["steps"] if step["timing"])
    print(f"{told_apart} of {len(verdicts)} tasks tell the two apart. Speeds: {dict(collections.Counter(speeds))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path, help="the folder that holds level1, level2 and so on")
    parser.add_argument("out", type=Path, help="the result folder")
    parser.add_argument("--most", type=float, default=7e7)
    parser.add_argument("--compiled", action="store_true")
    arguments, further = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as twins:
        for task in sorted(arguments.tasks.glob("level[123]/*.py")):
            try:
                if elements_of(task) > arguments.most:
                    continue
            except (RuntimeError, ImportError) as error:
                print(f"{task.name} is left out, since its size is not known: {error}"[:200])
                continue
            folder = Path(twins, task.relative_to(arguments.tasks).with_suffix(""))
            folder.mkdir(parents=True)
            (folder / "right.py").write_text(COMPILED if arguments.compiled else RIGHT)
            (folder / "zeros.py").write_text(ZEROS)
        command = [sys.executable, "-m", "twinproof", "prove", arguments.tasks, twins, "--out", arguments.out, *further]
        subprocess.run(command, check=False, stdout=subprocess.DEVNULL)
    summarise(arguments.out / "results.json")


if __name__ == "__main__":
    main()
