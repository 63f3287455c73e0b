"""Run `twinproof.prove` on kernels that others wrote, each at an odd size and at a large one.

The families are PyTorch's CUDA operators, functions under `torch.compile`, and Liger-Kernel if it is installed. The
exit status is 1 if any case was not proved or did not run.
"""

import argparse
import json
import math
import os
import re
import sys
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser(prog="real_kernels", description=__doc__)
    parser.add_argument("--jobs", type=int, default=max(1, len(os.sched_getaffinity(0)) - 2), metavar="N")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="select cases by name")
    parser.add_argument("--device", default="cuda", help="cpu makes a dry run")
    parser.add_argument("--seconds", type=float, default=math.inf, metavar="LIMIT", help="start no case after this")
    parser.add_argument("--case-seconds", type=float, default=60, metavar="LIMIT", help="end a case that takes longer")
    parser.add_argument("--out", type=Path, default=os.devnull, metavar="FILE", help="write a JSON line for each case")
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")

    # The workers inherit these, and PyTorch reads them as it is imported.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TORCHINDUCTOR_COMPILE_THREADS="1")
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from real_kernels import liger_kernels, proving_pool

    cases = {name: case for name, case in proving_pool.CASES.items() if options.only.search(name)}
    others = {name: case for name, case in cases.items() if case.family != liger_kernels.FAMILY}
    if len(others) < len(cases) and (obstacle := liger_kernels.obstacle(options.device)):
        print(f"Skipping Liger-Kernel: {obstacle}.", flush=True)
        cases = others
    if not cases:
        parser.error("there is no case to run")

    results = {}
    with options.out.open("w") as out:
        deadline = start + options.seconds
        for result in proving_pool.run(list(cases), options.jobs, options.device, deadline, options.case_seconds):
            results[result.name] = result
            print(json.dumps(asdict(result)), file=out, flush=True)

    failed = [result for _, result in sorted(results.items()) if result.verdict != "proved"]
    for result in failed:
        print(f"{result.verdict} {result.name}:", result.text.partition("\n")[0])
    if left := [name for name in cases if name not in results]:
        print("Not run:", " ".join(left))
    counts = Counter(result.verdict for result in results.values())
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("proved", "disproved", "error", "crashed"))
    print(f"{len(cases)} cases in {time.monotonic() - start:.0f} s: {verdicts}, {len(left)} not run.")
    tried = {cases[name].kernel_name for name in results}
    proved = tried - {cases[name].kernel_name for name in left + [result.name for result in failed]}
    print(f"{len(tried)} distinct kernels ran, and {len(proved)} were proved in every case.")
    return 1 if failed or left else 0


if __name__ == "__main__":
    sys.exit(main())
