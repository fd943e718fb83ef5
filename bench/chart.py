"""Draws docs/performance.svg from the last results: how many times as fast rowgate is as each job's fastest peer."""

import json
import math
from html import escape

from harness import DATA, ROOT

LEFT, UNIT, ROW, TOP = 260, 230, 20, 40
TICKS = [0.5, 1, 2, 5, 10, 20, 50]


def place(ratio: float) -> float:
    return round(LEFT + UNIT * math.log10(max(ratio, 0.4) / 0.4), 1)


results = json.loads((DATA / "results.json").read_text())
# On a thousand rows, everyone takes under two milliseconds.
jobs = {job: found for job, found in results.items() if found["peers"] and job != "1,000 rows"}
bottom = TOP + ROW * len(jobs)
parts = [f'<text x="{LEFT}" y="16" font-weight="bold">Times as fast as the fastest peer (log scale)</text>']
for tick in TICKS:
    colour = "#555" if tick == 1 else "#ddd"
    parts.append(f'<path d="M{place(tick)} {TOP - 4}V{bottom}" stroke="{colour}"/>')
    parts.append(f'<text x="{place(tick)}" y="{TOP - 8}" text-anchor="middle">{tick}x</text>')
for row, (job, found) in enumerate(jobs.items()):
    peer, seconds = min(found["peers"].items(), key=lambda entry: entry[1])
    ratio, y = seconds / found["rowgate"], TOP + ROW * row + ROW // 2
    colour = "#2b7a5b" if ratio >= 1 else "#b5482f"
    parts.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{escape(job)}</text>')
    parts.append(f'<path d="M{place(1)} {y}H{place(ratio)}" stroke="{colour}" stroke-width="13"/>')
    parts.append(f'<text x="{place(max(ratio, 1)) + 5}" y="{y + 4}">{ratio:.1f}x {escape(peer)}</text>')
(ROOT / "docs" / "performance.svg").write_text(
    f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 10}"'
    ' font-family="sans-serif" font-size="12">\n'
    '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
)
