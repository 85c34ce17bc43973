"""Draws the first table of docs/benchmarks.md as docs/speed.svg: python benchmarks/plot.py"""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, DECADE, ROW = 400, 150, 26


def drawn():
    table = re.search(r"(?m)(?:^\|.*\n)+", (DOCS / "benchmarks.md").read_text("utf-8"))[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    bottom, parts = 20 + ROW * len(rows), []
    for power in range(3):
        x = LEFT + DECADE * power
        parts.append(
            f'<path d="M{x} 10V{bottom}" stroke="#ccc"/><text x="{x}" y="{bottom + 16}" text-anchor="middle">{10**power}x</text>'
        )
    for at, (work, peer, *_, ratio) in enumerate(rows):
        y, length = 16 + ROW * at, round(DECADE * math.log10(float(ratio.removesuffix("x"))))
        parts.append(f'<text x="{LEFT - 30}" y="{y + 13}" text-anchor="end">{escape(work)}, {escape(peer)}</text>')
        parts.append(
            f'<rect x="{LEFT + min(length, 0)}" y="{y}" width="{abs(length)}" height="17" fill="{"#3d8b7a" if length > 0 else "#c2702a"}"/>'
        )
        parts.append(f'<text x="{LEFT + max(length, 0) + 6}" y="{y + 13}">{ratio}</text>')
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {bottom + 26}" font-family="sans-serif" font-size="13">'
    return "\n".join([frame, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(drawn(), "utf-8")
