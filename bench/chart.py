"""Draws the rates in run.py's JSON files as an SVG chart of ratios to DALI.

python chart.py OUTPUT.svg "TITLE=RESULTS.json"...
"""

import html
import json
import sys
from pathlib import Path

SHOWN = [
    "train",
    "train-png",
    "segmentation",
    "train-progressive",
    "train-webp",
    "simclr",
    "resize",
]
WIDTH, ROW, LEFT, LONGEST_BAR = 720, 22, 140, 400


def rates(path: Path) -> list[tuple[str, float, float]]:
    log = json.loads(path.read_text())

    def best(name: str, library: str) -> float:
        return max(
            (r["rate"] for r in log if (r["workload"], r["library"]) == (name, library)), default=0
        )

    rows = [(name, best(name, "headrace"), best(name, "nvidia.dali")) for name in SHOWN]
    return [row for row in rows if all(row)]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{html.escape(words)}</text>'


def main() -> None:
    named = (argument.rpartition("=") for argument in sys.argv[2:])
    groups = {title: rates(Path(path)) for title, _, path in named}
    unit = LONGEST_BAR / max(ours / theirs for rows in groups.values() for _, ours, theirs in rows)
    parts, y = [], 0
    for title, rows in groups.items():
        top = y = y + ROW + 6
        parts.append(text(10, y - 6, title, 'font-weight="bold"'))
        for name, ours, theirs in rows:
            width = ours / theirs * unit
            parts += [
                text(LEFT - 8, y + 15, name, 'text-anchor="end"'),
                f'<rect x="{LEFT}" y="{y + 3}" width="{width:.0f}" height="16" fill="#2a7ab0"/>',
                text(LEFT + width + 6, y + 15, f"{ours / theirs:.1f}x, {ours:,.0f} images/s"),
            ]
            y += ROW
        x = round(LEFT + unit)
        parts.append(f'<path d="M{x} {top}V{y + 4}" stroke="#d95f02" stroke-width="2"/>')
        parts.append(text(x, y := y + 17, "DALI", 'text-anchor="middle" fill="#d95f02"'))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 10}" '
    head += 'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>'
    Path(sys.argv[1]).write_text("\n".join([head, *parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
