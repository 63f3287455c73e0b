import enum
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

version: str

class Error(Exception): ...
class TwinFailed(Error): ...

ElementType = enum.Enum(
    "ElementType",
    "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool",  # noqa: E501
)
Products = enum.Enum("Products", "UNKNOWN NONE OF_ARGUMENTS CHAINED")
Role = enum.Enum("Role", "FREE FIXED GRADIENT")
Callee = enum.Enum("Callee", "TWIN REFERENCE TRUTH ALSO_RIGHT")

class Array:
    object: Any
    backend: str
    index: int
    def __init__(
        self, object: Any, exported: Any, type: ElementType | None = None, stream: int | None = None
    ) -> None: ...

class Blank:
    type: ElementType
    shape: list[int]
    strides: list[int]
    offset: int
    length: int
    is_complex: bool
    backend: str
    index: int
    def __init__(
        self, type: ElementType, shape: Sequence[int], strides: Sequence[int], backend: str, index: int, /
    ) -> None: ...

class Argument:
    def __init__(self, name: str, array: Array, role: Role, is_output: bool, /) -> None: ...

class Call:
    callee: Callee
    which: int
    allocate: Callable[[Blank], Array] | None
    disturbance: float
    extra_disturbance: float
    least_step: float
    seed: int
    is_timed: bool
    def run(self, function: Callable[[], Any], /) -> Any: ...

class Held:
    def __init__(self, array: Array, may_change: bool, /) -> None: ...

class CallFailed:
    def __init__(self, message: str, is_out_of_memory: bool, /) -> None: ...

class TimingOptions:
    def __init__(
        self, is_cold: bool, interval: float, budget: float, flops: float, bytes: float, why_no_trace: str, /
    ) -> None: ...

class Interval:
    median: float
    low: float
    high: float

class KernelTime:
    name: str
    seconds: float
    launches: float

class CallTime:
    seconds: Interval
    host_seconds: float
    elapsed_seconds: float
    hertz: float
    kernels: list[KernelTime]
    samples: list[float]

class Timing:
    unresolved: str
    twin: CallTime
    reference: CallTime | None
    speedup: Interval | None
    verdict: str
    method: str
    bytes_per_second: float
    bandwidth_share: float
    flops_per_second: float
    arithmetic_share: float
    notes: list[str]
    text: str
    record: str

class TwinProcess:
    def __init__(self, fork: Callable[[], int], host: object, /) -> None: ...
    def start(self, seconds: float, bytes: int, devices: OpenDevices, /) -> None: ...
    def end(self) -> None: ...
    def post(self, request: str, /) -> None: ...
    def reply(self) -> str: ...

class ProofOptions:
    timing: TimingOptions | None
    process: TwinProcess | None
    reference_process: TwinProcess | None
    def __init__(
        self,
        seed: int,
        precision: str,
        also_right: int,
        is_deterministic: bool,
        without: Sequence[str],
        only: Sequence[str],
        /,
    ) -> None: ...

class Report:
    passed: bool
    def text(self) -> str: ...
    def json(self) -> str: ...
    def html(self) -> str: ...
    def record(self) -> str: ...

class Proof:
    report: Report
    text: str
    probes: list[str]
    failed_probe: str
    causes: list[str]
    notes: list[str]
    failing_arguments: list[Any]
    timing: Timing | None

class OpenDevices: ...

class HeldLock:
    def __init__(self, name: str, patience: float | None) -> None: ...
    def release(self) -> None: ...

class TestOutcome:
    def __init__(
        self,
        name: str,
        backend: str,
        verdict: str,
        reason: str,
        seconds: float,
        replay: Sequence[str],
        records: Sequence[str],
        /,
    ) -> None: ...

class TestRun:
    def __init__(
        self,
        out: str,
        root: PathLike[str],
        command: Sequence[str],
        baseline: str,
        must_equal_baseline: bool,
        max_slowdown: float | None,
        /,
    ) -> None: ...

class TestBaseline:
    def __init__(self, run: TestRun, /) -> None: ...
    def objections_to(self, test: TestOutcome, /) -> list[str]: ...

def compare(
    expected: Array,
    actual: Array,
    devices: OpenDevices,
    absolute: float | None,
    relative: float | None,
    ulps: int | None,
    rms: float | None,
    noise: float,
) -> Report: ...
def prove(subject: object, arguments: Sequence[Argument], options: ProofOptions, devices: OpenDevices, /) -> Proof: ...
def why_absent(device: str, /) -> str | None: ...
def lock_name_of(backend: str, index: int, /) -> str: ...
def check_test_run(run: TestRun, /) -> None: ...
def write_test_reports(run: TestRun, tests: Sequence[TestOutcome], /) -> list[str]: ...

usual_sync: int

class ScoreSeries:
    frames: list[float]
    min: float
    max: float
    mean: float
    harmonic_mean: float

class ClipScores:
    metrics: dict[str, ScoreSeries]
    aggregates: dict[str, float]
    backend: str
    conversions: list[str]
    warnings: list[str]

class ScorerOptions:
    def __init__(
        self, models: Sequence[str], features: Sequence[str], backend: str, threads: int, subsample: int, /
    ) -> None: ...

class ClipFiles:
    frame_skip_ref: int
    frame_skip_dist: int
    frame_cnt: int
    shortest: bool
    sync: int
    scale: str
    crop: str
    tags_ref: str
    tags_dist: str
    as_stored: bool
    def __init__(self, reference: str | PathLike[str], distorted: str | PathLike[str], /) -> None: ...
    def set_raw(self, width: int, height: int, chroma: int, depth: int, /) -> None: ...

class Scorer:
    def __init__(self, options: ScorerOptions, /) -> None: ...
    def push(self, reference: Sequence[Array], distorted: Sequence[Array], depth: int, /) -> None: ...
    def score(self, key: str, frame: int, /) -> float | None: ...
    def finish(self) -> ClipScores: ...

def percentile(frames: Sequence[float], percent: float, /) -> float: ...
def score_files(files: ClipFiles, options: ScorerOptions, /) -> ClipScores: ...
