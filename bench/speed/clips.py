"""The little that the benchmark needs to know of a Y4M file."""

from dataclasses import dataclass
from pathlib import Path

MARKER = len(b"FRAME\n")


@dataclass(frozen=True)
class Clip:
    path: Path
    width: int
    height: int
    depth: int
    header_bytes: int

    @staticmethod
    def open(path: Path) -> "Clip":
        with path.open("rb") as file:
            header = file.readline(1024)
        tags = {tag[0]: tag[1:] for tag in header.decode("ascii", "replace").split()[1:]}
        if not header.startswith(b"YUV4MPEG2 ") or not tags.get("C", "420").startswith("420"):
            raise SystemExit(f"{path}: the benchmark takes Y4M files in 4:2:0")
        depth = tags.get("C", "").removeprefix("420p")
        return Clip(path, int(tags["W"]), int(tags["H"]), int(depth) if depth.isdigit() else 8, len(header))

    @property
    def name(self) -> str:
        return f"{self.width}\N{MULTIPLICATION SIGN}{self.height}, {self.depth} bits"

    @property
    def planes(self) -> list[tuple[int, int]]:
        """Bytes in a row, and rows, of Y, Cb and Cr."""
        sample = 1 if self.depth == 8 else 2
        chroma = ((self.width + 1) // 2 * sample, (self.height + 1) // 2)
        return [(self.width * sample, self.height), chroma, chroma]

    @property
    def frames(self) -> int:
        return (self.path.stat().st_size - self.header_bytes) // self._stored_frame_bytes

    @property
    def _stored_frame_bytes(self) -> int:
        return MARKER + sum(row * rows for row, rows in self.planes)

    def read(self, frame: int) -> list[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.header_bytes + frame % self.frames * self._stored_frame_bytes + MARKER)
            return [file.read(row * rows) for row, rows in self.planes]
