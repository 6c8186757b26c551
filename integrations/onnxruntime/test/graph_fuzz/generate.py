"""Makes a seed's graph, and draws the way in which the host will run it."""

import platform
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import onnxruntime as ort
from onnx import TensorProto

from .graph import Axes, Graph, Reject
from .makers import WEIGHTS, Maker, elementwise, layers, moves
from .nodes import FLOATS, Node, Value, distinct

Level: TypeAlias = ort.GraphOptimizationLevel
ALL_MAKERS = [maker for maker, weight in WEIGHTS.items() for _ in range(weight)]
MOST_TRIES = 40


@dataclass(frozen=True)
class Setting:
    opset: int
    level: Level
    provider_options: dict[str, str]
    forced: bool  # Quoin takes all that it can, whether that pays or not.
    hides_sizes: bool
    hides_ranks: bool
    binds: bool  # The caller provides the outputs' memory, and an input's where that is sound.
    replaced: frozenset[str]  # Initializers that get their values from add_initializer.


@dataclass(frozen=True)
class Case:
    """Any subset of the nodes and of the runs is a case too."""

    setting: Setting
    nodes: list[Node]
    runs: list[int]


def first_sizes_and_makers(g: Graph) -> tuple[Axes, list[Maker]]:
    batch, channels = g.size(1, 2), g.choice(1, 2, 3, 4, 8, 9, 16, 36)
    if g.large:  # For bands and threads.
        often: list[Maker] = [*[layers.convolution] * 9, elementwise.binary, moves.concat]
        return [batch, g.choice(3, 16, 24), g.size(30, 90), g.size(40, 90)], ALL_MAKERS + often * 18
    if g.wide:  # For blocks of channels, keys and Winograd's tiles.
        often = [layers.residual, layers.blockwise, moves.concat]
        sizes = g.choice(
            [batch, g.choice(32, 64, 72, 272), g.size(3, 14), g.size(3, 14)],
            [batch, g.size(1, 40), g.choice(288, 1030)],
            [batch, g.size(200, 300), 16],
        )
        return sizes, ALL_MAKERS + often * 20
    sizes = g.choice(
        [batch, channels, g.size(1, 12), g.size(1, 12)],
        [batch, channels, g.size(4, 12), g.size(4, 12)],
        [g.size(1, 3), g.size(1, 12), g.choice(4, 16, 32, 40)],
        [batch, channels, g.size(1, 20)],
        [g.size(1, 5) for _ in range(g.between(0, 5))],
        [g.size(1, 20), channels],
    )
    if g.chance(0.4):
        return sizes, ALL_MAKERS
    few = [g.choice(*ALL_MAKERS) for _ in range(g.between(3, 8))]  # So that they meet often.
    return sizes, [*few, layers.convolution, elementwise.binary]


def first_value(g: Graph, sizes: Axes, casts: bool) -> Value:
    x = g.input(sizes)
    if not casts:
        return x
    wide = g.given([array.astype(np.float32) for array in x.arrays])
    return g.op("Cast", wide, to=TensorProto.FLOAT16)


def draw_setting(g: Graph) -> Setting:
    level = g.choice(Level.ORT_DISABLE_ALL, Level.ORT_ENABLE_ALL)
    options = {"max_threads": g.choice("1", "2")}
    if platform.machine() == "x86_64":
        options |= g.choice({}, {}, {"max_level": "avx2"}, {"max_level": "sse2"})
    # The host's own rewrites read the model's values, and its shape inference the short ones.
    replacing = 0.4 if level == Level.ORT_DISABLE_ALL and g.chance(0.2) else 0
    weights = [
        each.name
        for each in distinct(operand for node in g.nodes for operand in node.fed)
        if each.stored is not None and each.stored.size > 7 and not each.is_listed
        if each.dtype in (*FLOATS, np.int8, np.uint8)
    ]
    return Setting(
        g.opset,
        level,
        options,
        forced=g.chance(0.4),
        hides_sizes=g.chance(0.2),
        hides_ranks=g.chance(0.08),
        binds=g.chance(0.3),
        replaced=frozenset(name for name in weights if g.chance(replacing)),
    )


def generate(seed: int) -> Case:
    g = Graph(seed)
    sizes, makers = first_sizes_and_makers(g)
    casts = g.real == np.float16 and g.chance()  # As a converter that keeps f32 at the edges does.
    g.pool = [first_value(g, sizes, casts) for _ in range(g.between(1, 2))]
    wanted = g.between(4, 24)
    for _ in range(MOST_TRIES):
        before = len(g.nodes)
        if before >= wanted:
            break
        try:
            made = g.choice(*makers)(g)
            g.pool += [each for each in np.atleast_1d(made) if each.dtype == g.real]
        except Reject:
            del g.nodes[before:]
    if casts:
        g.op("Cast", g.pool[-1], to=TensorProto.FLOAT)
    exposing = g.choice(0, 0.1)
    for node in g.nodes:
        for result in node.results:
            result.is_output |= g.chance(exposing)
    g.pool[0].is_output |= g.chance(0.05)
    # Coming back to earlier shapes tries the plans that were kept.
    return Case(
        draw_setting(g), g.nodes, [*range(g.runs), *[0] * (g.runs > 2), *[4] * (g.runs > 4)]
    )
