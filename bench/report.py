#!/usr/bin/env python3
"""Turns runs of quoin_compare into Markdown tables and a chart. Each figure is a median."""

from __future__ import annotations

import argparse
import csv
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean, median

NAMES = ("op", "layer", "path")
FIGURES = ("quoin_us", "xnnpack_us", "onednn_us", "speedup", "pct_of_peak")

# Mid-tones that read on white and on near-black alike, since the page's theme is unknown.
INK, WIN, LOSS = "#767c85", "#2f81d8", "#d9631e"
COLUMN_WIDTH, LABEL_WIDTH, PLOT_WIDTH, VALUE_WIDTH, ROW_HEIGHT = 440, 158, 220, 42, 17

Key = tuple[str, ...]
Figures = dict[str, float]  # A figure printed as "-" is absent.


class ReportError(Exception):
    pass


@dataclass(frozen=True)
class Family:
    name: str
    speedups: dict[str, float]

    @property
    def mean(self) -> float:
        return geometric_mean(self.speedups.values())

    @property
    def height(self) -> int:
        return ROW_HEIGHT * (len(self.speedups) + 2)


def parse_figure(text: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ReportError(f"{place} is {text!r}, not a positive number or '-'")
    return value


def read_run(path: Path) -> dict[Key, Figures]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ReportError(f"cannot read {path} as UTF-8 text: {error}") from error
    reader = csv.DictReader(lines, delimiter="\t", restval="")
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if not set(NAMES + FIGURES) <= set(reader.fieldnames):
        raise ReportError(f"{path}, line 1: needs the tab-separated {' '.join(NAMES + FIGURES)}")
    run: dict[Key, Figures] = {}
    for row in reader:
        cells = {column: row[column].strip() for column in NAMES + FIGURES}
        if not any(cells.values()):
            continue
        place = f"{path}, line {reader.line_num}"
        key = tuple(cells[name] for name in NAMES)
        if not all(key):
            raise ReportError(f"{place}: op, layer or path is empty")
        if key in run:
            raise ReportError(f"{place}: '{' '.join(key)}' comes twice; give each run its own file")
        run[key] = {c: parse_figure(cells[c], f"{place}: {c}") for c in FIGURES if cells[c] != "-"}
    if not run:
        raise ReportError(f"{path} has no rows")
    return run


def read_medians(paths: list[Path]) -> dict[Key, Figures]:
    runs = [read_run(path) for path in paths]
    cells = [{(*key, column) for key in run for column in run[key]} for run in runs]
    for index, path in enumerate(paths):
        if odd := cells[index] ^ cells[0]:
            raise ReportError(f"only one of {paths[0]} and {path} has '{' '.join(min(odd))}'")
    return {
        key: {column: median(run[key][column] for run in runs) for column in figures}
        for key, figures in runs[0].items()
    }


def group_families(rows: dict[Key, Figures]) -> list[Family]:
    groups: dict[str, dict[str, float]] = {}
    for (op, layer, path), figures in rows.items():
        if "speedup" in figures:
            groups.setdefault(f"{op} {path}", {})[layer] = figures["speedup"]
    return [Family(name, speedups) for name, speedups in groups.items()]


def is_loss(speedup: float) -> bool:
    return round(speedup, 2) < 1


def format_speedup(speedup: float) -> str:
    return f"**{speedup:.2f}×**" if is_loss(speedup) else f"{speedup:.2f}×"


def format_figure(figures: Figures, column: str) -> str:
    if column not in figures:
        return "-"
    if column == "speedup":
        return format_speedup(figures[column])
    if column == "pct_of_peak":
        return f"{figures[column]:.0f}%"
    rounded = float(f"{figures[column]:.4g}")
    return f"{rounded:.{max(0, 3 - math.floor(math.log10(rounded)))}f}"


def markdown_table(names: list[str], numbers: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(names) + ["---:"] * len(numbers)
    return "\n".join(f"| {' | '.join(row)} |" for row in [names + numbers, rule, *rows])


def markdown(rows: dict[Key, Figures], families: list[Family]) -> str:
    summary = [
        [f.name, str(len(f.speedups))]
        + [format_speedup(s) for s in (f.mean, min(f.speedups.values()), max(f.speedups.values()))]
        for f in families
    ]
    layers = [[*key, *(format_figure(rows[key], column) for column in FIGURES)] for key in rows]
    figures = ["Quoin µs", "XNNPACK µs", "oneDNN µs", "Speed-up", "Of peak"]
    return "\n\n".join(
        [
            markdown_table(["Family"], ["Layers", "Geometric mean", "Lowest", "Highest"], summary),
            "Speed-up is over the faster peer. Losses are in bold.",
            markdown_table(["Operator", "Layer", "Path"], figures, layers),
        ]
    )


def svg_text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def svg_column(families: list[Family], octaves: range) -> list[str]:
    """Bars grow from 1× on a log scale, so half the speed is as long as twice the speed."""

    def x_of(speedup: float) -> float:
        return LABEL_WIDTH + PLOT_WIDTH * (math.log2(speedup) - octaves[0]) / (len(octaves) - 1)

    parts = [svg_text(x_of(2**n), 0, f"{2**n:g}×", 'text-anchor="middle"') for n in octaves]
    y = 0
    for family in families:
        y += ROW_HEIGHT + 2
        title = f"{family.name}: geometric mean {family.mean:.2f}×"
        parts.append(svg_text(0, y, title, 'font-weight="bold"'))
        length = ROW_HEIGHT * len(family.speedups)
        for n in octaves:
            line = f"M{x_of(2**n):.1f} {y + 5}v{length}"
            parts.append(f'<path d="{line}" stroke="{INK}" opacity="{0.25 if n else 1}"/>')
        for layer, speedup in family.speedups.items():
            y += ROW_HEIGHT
            colour = LOSS if is_loss(speedup) else WIN
            bar = f"M{x_of(1):.1f} {y - 4}H{x_of(speedup):.1f}"
            value_x = LABEL_WIDTH + PLOT_WIDTH + VALUE_WIDTH
            parts += [
                svg_text(LABEL_WIDTH - 8, y, layer, 'text-anchor="end"'),
                f'<path d="{bar}" stroke="{colour}" stroke-width="11"/>',
                svg_text(value_x, y, f"{speedup:.2f}×", f'text-anchor="end" fill="{colour}"'),
            ]
        y += ROW_HEIGHT - 2
    return parts


def chart(families: list[Family]) -> str:
    if not families:
        raise ReportError("there is nothing to chart, because the runs have no peer")
    logs = [math.log2(speedup) for family in families for speedup in family.speedups.values()]
    octaves = range(min(-1, math.floor(min(logs))), max(1, math.ceil(max(logs))) + 1)

    def tallest(split: int) -> int:
        return max(sum(f.height for f in part) for part in (families[:split], families[split:]))

    split = min(range(1, len(families) + 1), key=tallest)
    title = "Quoin's speed over the faster of XNNPACK and oneDNN (log scale; left of 1× is a loss)"
    size = f"{2 * COLUMN_WIDTH + 10} {tallest(split) + 50}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" role="img"',
        f' font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        svg_text(10, 20, title, 'font-size="15" font-weight="bold"'),
    ]
    for index, column in enumerate((families[:split], families[split:])):
        if column:
            group = f'<g transform="translate({10 + index * COLUMN_WIDTH} 48)">'
            parts += [group, *svg_column(column, octaves), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.tsv", help="one for each run")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="write the chart there")
    arguments = parser.parse_args()
    try:
        rows = read_medians(arguments.runs)
        families = group_families(rows)
        if arguments.svg:
            arguments.svg.write_text(chart(families), encoding="utf-8")
    except (ReportError, OSError, csv.Error) as error:
        sys.exit(f"report.py: {error}")
    sys.stdout.buffer.write(f"{markdown(rows, families)}\n".encode())


if __name__ == "__main__":
    main()
