"""Draws speed-ups as bars, in SVG."""

import math
from dataclasses import dataclass
from html import escape
from statistics import geometric_mean

# Mid-tones that read on white and on near-black alike, since the page's theme is unknown.
INK, WIN, LOSS = "#767c85", "#2f81d8", "#d9631e"
COLUMN_WIDTH, LABEL_WIDTH, PLOT_WIDTH, VALUE_WIDTH, ROW_HEIGHT = 440, 178, 200, 42, 17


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


def is_loss(speedup: float) -> bool:
    return round(speedup, 2) < 1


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


def chart(families: list[Family], peers: str) -> str:
    logs = [math.log2(speedup) for family in families for speedup in family.speedups.values()]
    octaves = range(min(-1, math.floor(min(logs))), max(1, math.ceil(max(logs))) + 1)

    def tallest(split: int) -> int:
        return max(sum(f.height for f in part) for part in (families[:split], families[split:]))

    split = min(range(1, len(families) + 1), key=tallest)
    title = f"Quoin's speed over {peers} (log scale; left of 1× is a loss)"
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
