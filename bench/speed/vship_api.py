"""Times Vship's SSIMULACRA 2 through its API, on frames in pinned memory, at its best number of streams.

vship_api.py LIBRARY REFERENCE DISTORTED SECONDS prints one line of JSON. Vship blurs with another filter, so its
score is only near ours, and is not held against it.
"""

import ctypes as c
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clips import Clip

STREAM_COUNTS = (1, 2, 4, 8, 12, 16)
SAMPLE_TYPES = {8: 2, 10: 5, 12: 7, 16: 11}


class Colorspace(c.Structure):
    _fields_ = (("sizes", c.c_int64 * 4), ("properties", c.c_int * 9), ("crop", c.c_int * 4))


def check(status: int, action: str) -> None:
    if status != 0:
        raise SystemExit(f"Vship could not {action}: error {status}")


class Vship:
    def __init__(self, library: str, clips: list[Clip]) -> None:
        self.library = c.CDLL(library)
        self.clip = clips[0]
        self.pictures = [(c.c_void_p * 3)(*map(self.pin, clip.read(1))) for clip in clips]
        self.pitches = (c.c_int64 * 3)(*(row for row, _ in self.clip.planes))
        self.streams: list[c.c_uint] = []

    def pin(self, plane: bytes) -> c.c_void_p:
        address = c.c_void_p()
        check(self.library.Vship_PinnedMalloc(c.byref(address), c.c_uint64(len(plane))), "pin a plane")
        c.memmove(address, plane, len(plane))
        return address

    def add_stream(self) -> None:
        # Limited range, 4:2:0 with chroma on the left, YUV, and BT.709 for matrix, transfer and primaries.
        properties = (SAMPLE_TYPES[self.clip.depth], 0, 1, 1, 0, 0, 1, 1, 1)
        space, stream = Colorspace((self.clip.width, self.clip.height, -1, -1), properties), c.c_uint()
        check(self.library.Vship_SSIMU2Init(c.byref(stream), space, space), "open a stream")
        self.streams.append(stream)
        self.score(stream)

    def score(self, stream: c.c_uint) -> None:
        score = c.c_double()
        status = self.library.Vship_ComputeSSIMU2(stream, c.byref(score), *self.pictures, self.pitches, self.pitches)
        check(status, "score a frame")

    def milliseconds(self, streams: int, seconds: float) -> float:
        while len(self.streams) < streams:
            self.add_stream()
        started = time.perf_counter()

        def work(stream: c.c_uint) -> int:
            frames = 0
            while time.perf_counter() - started < seconds:
                self.score(stream)
                frames += 1
            return frames

        with ThreadPoolExecutor(streams) as pool:
            frames = sum(pool.map(work, self.streams))
        return 1000 * (time.perf_counter() - started) / frames


if __name__ == "__main__":
    peer = Vship(sys.argv[1], [Clip.open(Path(name)) for name in sys.argv[2:4]])
    times = [peer.milliseconds(streams, float(sys.argv[4]) / 2) for streams in STREAM_COUNTS]
    print(json.dumps({"pinned": min(times), "scores": {}}))
