#!/usr/bin/env python3
"""Time the bundle store beside dvc on one tree, and measure its memory on one large object.

The two programs take turns at each command, in repositories of their own with a folder as the remote. With --minio
the large object also goes through an S3 server on a loopback port.
"""

import argparse
import filecmp
import os
import random
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

FILES, FILE_BYTES = 4, 64 << 10
# What is timed, whether in the fresh clone, our arguments and dvc's.
STEPS = (
    ("commit", False, ["commit", "tree"], ["commit", "-f", "-R", "tree"]),
    ("push", False, ["push"], ["push"]),
    ("pull in a fresh clone", True, ["pull"], ["pull"]),
    ("pull with nothing to do", True, ["pull"], ["pull"]),
    ("status", True, ["status"], ["status"]),
)
KEY, SECRET = "benchkey", "benchsecret"


class Cost(NamedTuple):
    wall: float
    cpu: float


def run(command: list[str], folder: Path) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def cost(command: list[str], folder: Path) -> Cost:
    os.sync()  # so that neither program pays for what the other wrote
    before, started = os.times(), time.perf_counter()
    run(command, folder)
    wall, after = time.perf_counter() - started, os.times()
    return Cost(wall, after.children_user + after.children_system - before.children_user - before.children_system)


def isolate(home: Path) -> None:
    """Keep every program from the user's settings and from any other machine."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    (home / "settings").mkdir()
    (home / "settings/config").write_text("[core]\nanalytics = false\ncheck_update = false\n")
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n")
    os.environ.update(HOME=str(home))
    os.environ.update(DVC_GLOBAL_CONFIG_DIR=str(home / "settings"), DVC_SITE_CACHE_DIR=str(home / "site"))
    os.environ.update(DVC_NO_ANALYTICS="1", AWS_EC2_METADATA_DISABLED="true", no_proxy="*")
    os.environ.update(MINIO_UPDATE="off", MINIO_BROWSER="off", MINIO_CALLHOME_ENABLE="off")


def new_repository(twinproof: str, work: Path) -> None:
    work.mkdir(parents=True)
    run(["git", "init", "-q"], work)
    run([twinproof, "bundle", "init", "../remote"], work)
    (work / ".gitignore").write_text("*.bin\n")


def write_tree(work: Path, bundles: int) -> None:
    source = random.Random(1)
    for number in range(bundles):
        folder = work / f"tree/quick/Op{number % 20}/B{number}"
        folder.mkdir(parents=True)
        names = [f"B{number}.tensor{uid}.bin" for uid in range(FILES)]
        for name in names:
            (folder / name).write_bytes(source.randbytes(FILE_BYTES))
        (folder / f"B{number}.tensors.dvc").write_text("outs:\n" + "".join(f"- path: {name}\n" for name in names))


def clone(place: Path) -> None:
    run(["git", "add", "-A"], place / "work")
    run(["git", "commit", "-qm", "data"], place / "work")
    run(["git", "clone", "-q", "work", "clone"], place)


def side_by_side(twinproof: str, dvc: str, folder: Path, bundles: int, repetitions: int) -> None:
    costs: defaultdict[tuple[str, str], list[Cost]] = defaultdict(list)
    for repetition in range(repetitions):
        places = {name: folder / f"{name}{repetition}" for name in ("ours", "dvc")}
        for place in places.values():
            new_repository(twinproof, place / "work")
            write_tree(place / "work", bundles)
        for step, is_in_clone, ours, theirs in STEPS:
            turns = [("ours", [twinproof, "bundle", *ours]), ("dvc", [dvc, *theirs])]
            for name, command in reversed(turns) if repetition % 2 else turns:
                if is_in_clone and not (places[name] / "clone").exists():
                    clone(places[name])
                costs[step, name].append(cost(command, places[name] / ("clone" if is_in_clone else "work")))
        for part in ("clone/tree", "remote"):
            run(["diff", "-r", str(places["ours"] / part), str(places["dvc"] / part)], folder)
    print(f"{bundles} bundles, medians of {repetitions}, load {os.getloadavg()[0]:.1f}; the results are identical\n")
    print("| Command | twinproof, s | dvc, s | Ratio (range) | Ratio of CPU time |\n|---|---|---|---|---|")
    for step, *_ in STEPS:
        pairs = list(zip(costs[step, "ours"], costs[step, "dvc"], strict=True))
        walls = [statistics.median(pair[side].wall for pair in pairs) for side in (0, 1)]
        ratios = [b.wall / a.wall for a, b in pairs]
        cpu = statistics.median(b.cpu / max(a.cpu, 0.01) for a, b in pairs)
        ratio = f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"| {step} | {walls[0]:.3f} | {walls[1]:.2f} | {ratio} | {cpu:.1f} |", flush=True)


@contextmanager
def s3_server(minio: str, folder: Path) -> Iterator[str]:
    """Yield the settings of a remote there."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (folder / "s3/store").mkdir(parents=True)
    os.environ.update(MINIO_ROOT_USER=KEY, MINIO_ROOT_PASSWORD=SECRET)
    with subprocess.Popen([minio, "server", "--quiet", "--address", address, "s3"], cwd=folder) as server:
        try:
            run(["curl", "-fs", "--retry", "6", "--retry-all-errors", f"http://{address}/minio/health/cluster"], folder)
            credentials = f"access_key_id = {KEY}\nsecret_access_key = {SECRET}\n"
            yield f"url = s3://store\nendpointurl = http://{address}\n{credentials}"
        finally:
            server.kill()


def large_object(twinproof: str, place: Path, mebibytes: int, remote: str, settings: str) -> None:
    work = place / "work"
    new_repository(twinproof, work)
    with (work / ".dvc/config").open("a") as config:
        config.write(settings)
    with (work / "large.bin").open("wb") as data:
        data.writelines(os.urandom(1 << 20) for _ in range(mebibytes))
    (work / "large.dvc").write_text("outs:\n- path: large.bin\n")
    for command in ("commit", "push", "pull"):
        if command == "pull":
            clone(place)
        measure = ["time", "-f", "%M %e", "-o", str(place / "cost")]
        run([*measure, twinproof, "bundle", command], place / "clone" if command == "pull" else work)
        kibibytes, seconds = (place / "cost").read_text().split()
        print(f"{mebibytes} MiB, {remote}, {command}: {int(kibibytes) / 1024:.0f} MiB resident, {seconds} s")
    if not filecmp.cmp(work / "large.bin", place / "clone/large.bin", shallow=False):
        raise SystemExit("the large object came back changed")
    shutil.rmtree(place)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dvc", type=Path)
    parser.add_argument("--minio", type=Path)
    parser.add_argument("--twinproof", default="build/bin/twinproof", type=Path)
    parser.add_argument("--bundles", type=int, default=500)
    parser.add_argument("--reps", type=int, default=3, help="0 leaves the tree out")
    parser.add_argument("--large-mib", type=int, default=2048, help="0 leaves the large object out")
    args = parser.parse_args()
    twinproof = str(args.twinproof.resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        isolate(folder)
        if args.reps > 0:
            side_by_side(twinproof, str(args.dvc.absolute()), folder, args.bundles, args.reps)
        if args.large_mib > 0:
            large_object(twinproof, folder / "large", args.large_mib, "a folder", "")
        if args.large_mib > 0 and args.minio:
            with s3_server(str(args.minio.absolute()), folder) as settings:
                large_object(twinproof, folder / "large", args.large_mib, "S3", settings)


if __name__ == "__main__":
    main()
