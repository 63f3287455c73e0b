"""Video quality metrics, on two files or on arrays."""

import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from twinproof import _native, frameworks
from twinproof._native import Error

_DEFAULT_MODEL = "version=vmaf_v0.6.1"
_CHROMA_FORMATS = ("420", "422", "444")


@dataclass(frozen=True)
class Series:
    """The values of one key."""

    frames: tuple[float, ...] = field(repr=False)
    min: float
    max: float
    mean: float
    harmonic_mean: float

    def percentile(self, percent: float) -> float:
        return _native.percentile(self.frames, percent)


@dataclass(frozen=True)
class Scores(Mapping[str, Series]):
    """It maps the keys of a log, such as "vmaf" and "psnr_y", to their values."""

    metrics: dict[str, Series]
    aggregates: dict[str, float]
    backend: str
    conversions: tuple[str, ...]
    warnings: tuple[str, ...]

    def __getitem__(self, key: str) -> Series:
        return self.metrics[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)


def _scores(found: _native.ClipScores) -> Scores:
    metrics = {key: Series(tuple(s.frames), s.min, s.max, s.mean, s.harmonic_mean) for key, s in found.metrics.items()}
    return Scores(metrics, found.aggregates, found.backend, tuple(found.conversions), tuple(found.warnings))


def _options(
    models: str | Sequence[str], features: str | Sequence[str], backend: str, threads: int, subsample: int
) -> _native.ScorerOptions:
    models, features = ([texts] if isinstance(texts, str) else list(texts) for texts in (models, features))
    return _native.ScorerOptions(models, features, backend, threads, subsample)


def score(
    reference: str | os.PathLike[str],
    distorted: str | os.PathLike[str],
    *,
    models: str | Sequence[str] = _DEFAULT_MODEL,
    features: str | Sequence[str] = (),
    backend: str = "auto",
    threads: int = 0,
    subsample: int = 1,
    raw: tuple[int, int, str, int] | None = None,
    frame_skip_ref: int = 0,
    frame_skip_dist: int = 0,
    frame_cnt: int = 0,
    shortest: bool = False,
    sync: bool | int = False,
    scale: bool | str = False,
    crop: str = "",
    tags_ref: str = "",
    tags_dist: str = "",
    as_stored: bool = False,
) -> Scores:
    """Scores two files as `twinproof score` does. Raises Error for what that refuses, and passes its warnings on.

    Each option is as the flag of its name. `raw` is the width, height, pixel format and depth of raw YUV, such as
    (1920, 1080, "420", 8).
    """
    files = _native.ClipFiles(reference, distorted)
    if raw:
        width, height, chroma, depth = raw
        if str(chroma) not in _CHROMA_FORMATS:
            raise Error(f"the pixel format is 420, 422 or 444, not {chroma!r}")
        files.set_raw(width, height, _CHROMA_FORMATS.index(str(chroma)), depth)
    files.frame_skip_ref, files.frame_skip_dist, files.frame_cnt = frame_skip_ref, frame_skip_dist, frame_cnt
    files.shortest, files.as_stored, files.crop = shortest, as_stored, crop
    files.tags_ref, files.tags_dist = tags_ref, tags_dist
    files.sync = _native.usual_sync if sync is True else int(sync)
    files.scale = "bicubic" if scale is True else scale or ""
    scores = _scores(_native.score_files(files, _options(models, features, backend, threads, subsample)))
    for warning in scores.warnings:
        warnings.warn(warning, stacklevel=2)
    return scores


class Scorer:
    """Scores frames that are arrays of any library, on the host or on a GPU, with the bits of `score`.

    `depth` is needed for 16-bit arrays. The other options are those of `score`.
    """

    def __init__(
        self,
        *,
        models: str | Sequence[str] = _DEFAULT_MODEL,
        features: str | Sequence[str] = (),
        depth: int = 0,
        backend: str = "auto",
        threads: int = 0,
        subsample: int = 1,
    ) -> None:
        self._scorer = _native.Scorer(_options(models, features, backend, threads, subsample))
        self._depth = depth
        self._lock = threading.Lock()

    def push(self, reference: Any, distorted: Any) -> None:
        """Copies a pair, and scores it in the background. A frame is its luma plane, or a sequence of Y, Cb and Cr."""
        sides = ([frame] if frameworks.find(frame) else frame for frame in (reference, distorted))
        own, other = ([frameworks.export(plane) for plane in side] for side in sides)
        with self._lock:
            self._scorer.push(own, other, self._depth)

    def score(self, key: str, frame: int) -> float | None:
        """Returns None while the value depends on a pair that has not been pushed."""
        with self._lock:
            return self._scorer.score(key, frame)

    def finish(self) -> Scores:
        with self._lock:
            return _scores(self._scorer.finish())
