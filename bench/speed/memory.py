"""The most memory that a command holds, on the host and on an NVIDIA GPU."""

import os
import shutil
import subprocess

from contenders import Command, output_of


def gpu_megabytes() -> float:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return float(output_of(query)) * 2**20 / 1e6


def peak_megabytes(command: Command, on_gpu: bool) -> tuple[float, float | None]:
    """The GPU's figure includes the driver's context. It is sampled, so the command should run for a second or more."""
    before = gpu_megabytes() if on_gpu and shutil.which("nvidia-smi") else None
    most = before or 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while (ended := os.wait4(process.pid, 0 if before is None else os.WNOHANG))[0] == 0:
            most = max(most, gpu_megabytes())
    if ended[1] != 0:
        raise SystemExit(f"{command[0]} failed")
    return ended[2].ru_maxrss * 1024 / 1e6, None if before is None else most - before
