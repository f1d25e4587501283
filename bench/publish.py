"""Writes the benchmark's JSON into docs/performance.md, between markers, and draws the chart."""

import argparse
import json
import math
import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Row = dict[str, Any]

DOCS = Path(__file__).resolve().parent.parent / "docs"
MET, MISSED, SLOWER = "#2e8b57", "#d9981e", "#c8463c"


def duration(microseconds: float | None) -> str:
    if not microseconds:
        return "-"
    unit, size = (
        ("s", 1e6) if microseconds >= 1e6 else ("ms", 1e3) if microseconds >= 1e3 else ("µs", 1)
    )
    value = microseconds / size
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def ratio(row: Row) -> float | None:
    return float(row["peer_us"] / row["ours_us"]) if row["ours_us"] and row["peer_us"] else None


def timing(row: Row, key: str) -> str:
    """The time, and for a batch its rate."""
    if row[key] and (row.get("items") or 0) > 1:
        return f"{duration(row[key])} ({1e6 * row['items'] / row[key]:,.0f}/s)"
    return duration(row[key])


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def case_cells(row: Row) -> list[str]:
    speedup = ratio(row)
    missed = speedup is not None and speedup < row["target"]
    return [
        f"`{row['case']}`",
        "failed" if row.get("error") else timing(row, "ours_us"),
        timing(row, "peer_us"),
        f"**{speedup:.2f}**" if speedup else "-",
        f"{row['target']:g}{', missed' if missed else ''}",
        f"{row['copy_share']:.0%}" if row.get("copy_share") else "",
        "; ".join(filter(None, (row["peer"], row.get("note")))),
    ]


def cases_text(document: Row, command: str) -> str:
    heading = ["Case", "isopel", "Peer", "Speed-up", "Target", "Share of copy", "Peer's set-up"]
    return (
        f"{document['gpu']}, where a device copy moves {document['copy_gb_per_s']:,.0f} GB/s, with "
        f"{document['threads']} host threads. Command: `{command}`\n\n"
        "![Speed-up over the peer in each case](performance.svg)\n\n"
        + table(heading, [case_cells(row) for row in document["cases"]])
    )


def studies_text(document: Row) -> str:
    rows = [
        [
            f"`{row['case']}`",
            timing(row, "ours_us"),
            f"{row['peer']}: {duration(row['peer_us'])}" if row["peer_us"] else "",
            row.get("error") or row["note"],
        ]
        for row in document.get("studies", [])
    ]
    return table(["Study", "Time", "Beside", "Result"], rows)


def chart(document: Row) -> str:
    """A bar for each case, on a logarithmic axis that starts at the peer's speed."""
    bars = [(row, speedup) for row in document["cases"] if (speedup := ratio(row))]
    values = [value for row, speedup in bars for value in (speedup, row["target"])]
    low = math.floor(math.log2(min([0.5, *values])))
    high = math.ceil(math.log2(max([2.0, *values])))
    left, right, top, step = 190, 740, 64, 20
    bottom = top + step * len(bars)

    def x(value: float) -> float:
        return round(left + (right - left) * (math.log2(value) - low) / (high - low), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="22" font-size="15" font-weight="bold">Speed-up over the peer, '
        f"{escape(document['gpu'])}</text>",
        f'<text x="12" y="42"><tspan fill="{MET}">■ target met</tspan>'
        f'<tspan dx="16" fill="{MISSED}">■ target missed</tspan>'
        f'<tspan dx="16" fill="{SLOWER}">■ target missed, and slower than the peer</tspan>'
        '<tspan dx="16">| target</tspan></text>',
    ]
    for tick in (2.0**power for power in range(low, high + 1)):
        stroke = "#222" if tick == 1 else "#ddd"
        parts += [
            f'<path d="M{x(tick)} {top - 6}V{bottom}" stroke="{stroke}"/>',
            f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:g}x</text>',
        ]
    for index, (row, speedup) in enumerate(bars):
        y = top + step * index
        color = MET if speedup >= row["target"] else MISSED if speedup >= 1 else SLOWER
        parts += [
            f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{escape(row["case"])}</text>',
            f'<path d="M{x(1)} {y + 7}H{x(speedup)}" stroke="{color}" stroke-width="14"/>',
            f'<path d="M{x(row["target"])} {y - 1}v16" stroke="#222" stroke-width="2"/>',
            f'<text x="{x(max(speedup, row["target"], 1)) + 6}" y="{y + 11}">{speedup:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def fill(page: str, name: str, text: str) -> str:
    filled, count = re.subn(
        f"(<!-- {name} -->\n).*?(<!-- /{name} -->)",
        lambda found: f"{found[1]}{text}\n{found[2]}",
        page,
        flags=re.DOTALL,
    )
    if count != 1:
        raise SystemExit(f"performance.md needs one <!-- {name} --> and one <!-- /{name} -->")
    return filled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="what `make bench` wrote")
    parser.add_argument("--command", default="make bench INPUTS=inputs", help="that made it")
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder of performance.md")
    arguments = parser.parse_args()
    document = json.loads(arguments.json.read_text())
    path = arguments.docs / "performance.md"
    page = fill(path.read_text("utf-8"), "cases", cases_text(document, arguments.command))
    path.write_text(fill(page, "studies", studies_text(document)), "utf-8")
    path.with_suffix(".svg").write_text(chart(document), "utf-8")


if __name__ == "__main__":
    main()
