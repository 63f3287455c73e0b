"""Times libvmaf's CUDA build through its API, on frames that are already on the GPU.

libvmaf_api.py LIBRARY MODEL REFERENCE DISTORTED SECONDS prints one line of JSON. Like twinproof's Scorer, it copies
each luma plane within the GPU into a picture of the library's.
"""

import ctypes as c
import json
import sys
import time
from pathlib import Path

from clips import Clip

RESIDENT_FRAMES = 8
YUV420P = 1
DEVICE_PICTURES = 1
DEVICE_MEMORY = 2


class Configuration(c.Structure):
    _fields_ = (("log_threads_subsample", c.c_uint * 3), ("masks", c.c_uint64 * 2))


class PictureConfiguration(c.Structure):
    _fields_ = (("width_height_depth_format", c.c_uint * 4), ("method", c.c_uint))


class Picture(c.Structure):
    _fields_ = (
        ("format_and_sizes", c.c_uint * 8),
        ("stride", c.c_ssize_t * 3),
        ("data", c.c_uint64 * 3),
        ("private", c.c_void_p * 2),
    )


def check(status: int, action: str) -> None:
    if status != 0:
        raise SystemExit(f"could not {action}: error {status}")


class Libvmaf:
    def __init__(self, library: str, model: str, clips: list[Clip]) -> None:
        self.library = c.CDLL(library)
        self.driver = c.CDLL("libcuda.so.1")
        self.clips = clips
        self.context = c.c_void_p()
        check(self.driver.cuInit(0), "start CUDA")
        check(self.driver.cuDevicePrimaryCtxRetain(c.byref(self.context), 0), "open the GPU")
        check(self.driver.cuCtxSetCurrent(self.context), "select the GPU")
        self.lumas = [[self.upload(clip.read(frame)[0]) for clip in clips] for frame in range(RESIDENT_FRAMES)]
        self.model = c.c_void_p()
        no_settings = (c.c_uint64 * 2)()
        check(
            self.library.vmaf_model_load_from_path(c.byref(self.model), no_settings, model.encode()), "load the model"
        )

    def upload(self, plane: bytes) -> int:
        address = c.c_uint64()
        check(self.driver.cuMemAlloc_v2(c.byref(address), c.c_size_t(len(plane))), "allocate a plane")
        check(self.driver.cuMemcpyHtoD_v2(address, plane, c.c_size_t(len(plane))), "upload a plane")
        return address.value

    def open(self) -> c.c_void_p:
        vmaf, state, clip = c.c_void_p(), c.c_void_p(), self.clips[0]
        check(self.library.vmaf_init(c.byref(vmaf), Configuration()), "start libvmaf")
        check(self.library.vmaf_cuda_state_init(c.byref(state), self.context), "give libvmaf the GPU")
        check(self.library.vmaf_cuda_import_state(vmaf, state), "give libvmaf the GPU")
        check(self.library.vmaf_use_features_from_model(vmaf, self.model), "use the model")
        pictures = PictureConfiguration((clip.width, clip.height, clip.depth, YUV420P), DEVICE_PICTURES)
        check(self.library.vmaf_cuda_preallocate_pictures(vmaf, pictures), "allocate pictures")
        return vmaf

    def picture(self, vmaf: c.c_void_p, luma: int) -> Picture:
        picture = Picture()
        check(self.library.vmaf_cuda_fetch_preallocated_picture(vmaf, c.byref(picture)), "fetch a picture")
        row, rows = self.clips[0].planes[0]
        # CUDA_MEMCPY2D: x, y, kind, host address, device address, array and pitch of each end, then the size.
        ends = [
            (0, 0, DEVICE_MEMORY, 0, at, 0, pitch) for at, pitch in ((luma, row), (picture.data[0], picture.stride[0]))
        ]
        check(self.driver.cuMemcpy2D_v2((c.c_uint64 * 16)(*ends[0], *ends[1], row, rows)), "copy a plane")
        return picture

    def push(self, vmaf: c.c_void_p, frame: int) -> None:
        pair = [self.picture(vmaf, luma) for luma in self.lumas[frame % RESIDENT_FRAMES]]
        check(self.driver.cuStreamSynchronize(None), "wait for the copies")
        check(self.library.vmaf_read_pictures(vmaf, c.byref(pair[0]), c.byref(pair[1]), frame), "score a frame")

    def measure(self, seconds: float) -> dict[str, object]:
        """The first frames, in which libvmaf sets itself up, are not timed."""
        vmaf, score, frames = self.open(), c.c_double(), RESIDENT_FRAMES
        for frame in range(frames):
            self.push(vmaf, frame)
        started = time.perf_counter()
        while time.perf_counter() - started < seconds:
            self.push(vmaf, frames)
            frames += 1
        check(self.library.vmaf_read_pictures(vmaf, None, None, 0), "finish the clip")
        check(self.library.vmaf_score_pooled(vmaf, self.model, 3, c.byref(score), 0, frames - 1), "pool the mean")
        elapsed = time.perf_counter() - started
        check(self.library.vmaf_score_at_index(vmaf, self.model, c.byref(score), 1), "read a score")
        return {"resident": 1000 * elapsed / (frames - RESIDENT_FRAMES), "scores": {"vmaf": score.value}}


if __name__ == "__main__":
    peer = Libvmaf(sys.argv[1], sys.argv[2], [Clip.open(Path(name)) for name in sys.argv[3:5]])
    print(json.dumps(peer.measure(float(sys.argv[5]))))
