#!/usr/bin/env python3
"""Turns runs of quoin_compare or zoo/race.py into Markdown tables of medians, and a chart."""

from __future__ import annotations

import argparse
import csv
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from chart import Family, chart, is_loss

Key = tuple[str, ...]
Figures = dict[str, float]  # A figure printed as "-" is absent.


class ReportError(Exception):
    pass


@dataclass(frozen=True)
class Kind:
    """What one program prints. Each column maps to its heading."""

    names: dict[str, str]
    figures: dict[str, str]
    item: str  # The name that tells the rows of a family apart.
    speedup: str
    peers: str


LAYERS = Kind(
    {"op": "Operator", "layer": "Layer", "path": "Path"},
    {
        "quoin_us": "Quoin µs",
        "xnnpack_us": "XNNPACK µs",
        "onednn_us": "oneDNN µs",
        "speedup": "Speed-up",
        "pct_of_peak": "Of peak",
    },
    item="layer",
    speedup="speedup",
    peers="the faster of XNNPACK and oneDNN",
)
MODELS = Kind(
    {"model": "Model", "group": "Group"},
    {
        "quoin_ms": "Quoin ms",
        "cpu_ms": "CPU ms",
        "openvino_ms": "OpenVINO ms",
        "litert_ms": "LiteRT ms",
        "speed_up": "Speed-up",
    },
    item="model",
    speedup="speed_up",
    peers="the fastest of ONNX Runtime, OpenVINO and LiteRT",
)


def parse_figure(text: str, place: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ReportError(f"{place} is {text!r}, not a positive number or '-'")
    return value


def read_run(path: Path, kind: Kind) -> dict[Key, Figures]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise ReportError(f"cannot read {path} as UTF-8 text: {error}") from error
    reader = csv.DictReader(lines, delimiter="\t", restval="")
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    columns = [*kind.names, *kind.figures]
    if not set(columns) <= set(reader.fieldnames):
        raise ReportError(f"{path}, line 1: needs the tab-separated {' '.join(columns)}")
    run: dict[Key, Figures] = {}
    for row in reader:
        cells = {column: row[column].strip() for column in columns}
        if not any(cells.values()) or cells[kind.item].startswith("#"):
            continue
        place = f"{path}, line {reader.line_num}"
        key = tuple(cells[name] for name in kind.names)
        if not all(key):
            raise ReportError(f"{place}: {' or '.join(kind.names)} is empty")
        if key in run:
            raise ReportError(f"{place}: '{' '.join(key)}' comes twice; give each run its own file")
        given = [column for column in kind.figures if cells[column] != "-"]
        run[key] = {column: parse_figure(cells[column], f"{place}: {column}") for column in given}
    if not run:
        raise ReportError(f"{path} has no rows")
    return run


def read_medians(paths: list[Path], kind: Kind) -> dict[Key, Figures]:
    runs = [read_run(path, kind) for path in paths]
    cells = [{(*key, column) for key in run for column in run[key]} for run in runs]
    for index, path in enumerate(paths):
        if odd := cells[index] ^ cells[0]:
            raise ReportError(f"only one of {paths[0]} and {path} has '{' '.join(min(odd))}'")
    return {
        key: {column: median(run[key][column] for run in runs) for column in figures}
        for key, figures in runs[0].items()
    }


def group_families(rows: dict[Key, Figures], kind: Kind) -> list[Family]:
    groups: dict[str, dict[str, float]] = {}
    for key, figures in rows.items():
        if kind.speedup in figures:
            names = dict(zip(kind.names, key, strict=True))
            item, family = names.pop(kind.item), " ".join(names.values())
            groups.setdefault("other" if family == "-" else family, {})[item] = figures[
                kind.speedup
            ]
    return [Family(name, speedups) for name, speedups in groups.items()]


def format_speedup(speedup: float) -> str:
    return f"**{speedup:.2f}×**" if is_loss(speedup) else f"{speedup:.2f}×"


def format_figure(figures: Figures, column: str, kind: Kind) -> str:
    if column not in figures:
        return "-"
    if column == kind.speedup:
        return format_speedup(figures[column])
    if column == "pct_of_peak":
        return f"{figures[column]:.0f}%"
    rounded = float(f"{figures[column]:.4g}")
    return f"{rounded:.{max(0, 3 - math.floor(math.log10(rounded)))}f}"


def markdown_table(names: list[str], numbers: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(names) + ["---:"] * len(numbers)
    return "\n".join(f"| {' | '.join(row)} |" for row in [names + numbers, rule, *rows])


def markdown(rows: dict[Key, Figures], families: list[Family], kind: Kind) -> str:
    summary = [
        [f.name, str(len(f.speedups))]
        + [format_speedup(s) for s in (f.mean, min(f.speedups.values()), max(f.speedups.values()))]
        for f in families
    ]
    items = [[*key, *(format_figure(rows[key], c, kind) for c in kind.figures)] for key in rows]
    return "\n\n".join(
        [
            markdown_table(["Family"], ["Count", "Geometric mean", "Lowest", "Highest"], summary),
            "Speed-up is over the fastest peer. Losses are in bold.",
            markdown_table(list(kind.names.values()), list(kind.figures.values()), items),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.tsv", help="one for each run")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="write the chart there")
    parser.add_argument("--models", action="store_true", help="the runs are those of zoo/race.py")
    arguments = parser.parse_args()
    kind = MODELS if arguments.models else LAYERS
    try:
        rows = read_medians(arguments.runs, kind)
        families = group_families(rows, kind)
        if arguments.svg:
            if not families:
                raise ReportError("there is nothing to chart, because the runs have no peer")
            arguments.svg.write_text(chart(families, kind.peers), encoding="utf-8")
    except (ReportError, OSError, csv.Error) as error:
        sys.exit(f"report.py: {error}")
    sys.stdout.buffer.write(f"{markdown(rows, families, kind)}\n".encode())


if __name__ == "__main__":
    main()
