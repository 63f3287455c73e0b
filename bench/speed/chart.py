"""The ratios as an SVG chart: a bar for each race, on a logarithmic axis, with a tick at its target."""

import math
from dataclasses import dataclass
from html import escape

TIMES = "\N{MULTIPLICATION SIGN}"
LABELS, PLOT, MARGIN, ROW, TOP = 470, 380, 60, 24, 36


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    target: float | None


def svg(title: str, bars: list[Bar]) -> str:
    values = [1.0, 2.0, *(value for bar in bars for value in (bar.ratio, bar.target) if value)]
    low, high = math.log(min(values) / 1.2), math.log(max(values))
    width, bottom = LABELS + PLOT + MARGIN, TOP + ROW * len(bars)

    def x(value: float) -> int:
        return round(LABELS + PLOT * (math.log(value) - low) / (high - low))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 28}" font-family="sans-serif" '
        f'font-size="12" role="img"><title>{escape(title)}</title><rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for mark in (1, 2, 5, 10, 20, 50, 100):
        if math.log(mark) <= high:
            parts.append(f'<path d="M{x(mark)} {TOP}V{bottom}" stroke="#ccc"/>')
            parts.append(f'<text x="{x(mark)}" y="{bottom + 16}" text-anchor="middle">{mark}{TIMES}</text>')
    for row, bar in enumerate(bars):
        y = TOP + ROW * row + ROW // 2
        colour = "#2b6cb0" if bar.ratio >= (bar.target or 1) else "#c05621"
        parts.append(f'<text x="{LABELS - 8}" y="{y + 4}" text-anchor="end">{escape(bar.label)}</text>')
        parts.append(f'<path d="M{x(1)} {y}H{x(bar.ratio)}" stroke="{colour}" stroke-width="14"/>')
        if bar.target:
            parts.append(f'<path d="M{x(bar.target)} {y - 10}v20" stroke="black" stroke-width="2"/>')
        parts.append(f'<text x="{x(max(bar.ratio, bar.target or 1)) + 6}" y="{y + 4}">{bar.ratio:.1f}{TIMES}</text>')
    return "\n".join([*parts, "</svg>", ""])
