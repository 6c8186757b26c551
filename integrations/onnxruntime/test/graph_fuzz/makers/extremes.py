"""NaN, infinity, outliers and empty operands, where the right result is beyond dispute.

They come from inputs of their own, and no other node reads a result that still holds them.
"""

from typing import Any

import numpy as np
from sessions import Array

from ..graph import Graph, Shape, need
from ..nodes import Value
from .attention import without_nan
from .elementwise import spelt_activation
from .layers import layer, window_attributes


def poisoned_window(g: Graph) -> list[Value]:
    """Weights and inputs are positive, so no sum cancels, and each result has a relative bound."""
    need(g.real == np.float32)
    deep, transposed = g.chance(0.15), g.chance(0.3)
    channels, group = (g.choice(32, 64), 1) if deep else (g.choice(4, 8), g.choice(1, 1, 2, 4))
    outputs = channels if deep else group * g.choice(1, 2, 5)
    kernel = [3, 3] if deep else [g.between(1, 4) for _ in range(g.between(1, 2))]
    sides = [g.size(14, 17) if deep else g.size(4, 12) for _ in kernel]
    poison = g.choice(np.nan, np.inf, 1e8, None)

    def picture(shape: Shape) -> Array:
        x = g.rng.random(shape, np.float32)
        if poison is None:  # Most windows hold only zeros.
            return x * (g.rng.random(shape[2:]) < 0.03)
        x.flat[g.between(0, x.size - 1)] = poison
        return x

    attributes = window_attributes(g, kernel, transposed) | {"group": group}
    shape = (channels, outputs // group) if transposed else (outputs, channels // group)
    weights = g.rng.uniform(0.01, 0.1, (*shape, *kernel)).astype(np.float32)
    x = g.input([1, channels, *sides], picture)
    y = g.op("ConvTranspose" if transposed else "Conv", x, weights, wild=True, **attributes)
    need(y.filled)
    y.fixed_tolerance = g.op("Sqrt", y, wild=True).fixed_tolerance = 1e-4
    return []


def hidden_keys(g: Graph) -> list[Value]:
    """Selects hide keys that are not numbers, or all the keys of a query."""
    batch, tokens, size = g.between(1, 2), g.positive_size(1, 6), g.choice(1, 8)
    keys = g.positive_size(1, g.choice(4, 70))
    q, k, v = (g.input([batch, count, size]) for count in (tokens, keys, keys))
    bad = [g.rng.random(shape) < 0.3 for shape in g.shapes([batch, keys])]
    for array, flags in zip(k.arrays, bad, strict=True):
        array[flags, 0] = g.choice(np.nan, np.inf, 1)
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 2, 1], wild=True), wild=True)
    masks = [g.given([flags[:, None] for flags in bad])]
    for _ in range(g.between(0, 2)):
        sizes = g.choice([tokens, keys], [tokens, 1], [1, keys])
        masks.append(g.input(sizes, lambda shape: g.rng.random(shape) < 0.6))
    g.dice.shuffle(masks)
    guards = g.chance()
    for hidden in masks[: -1 if guards and g.chance(0.3) else None]:
        fill = g.choice(g.lowest, g.lowest, -np.inf)
        scores = g.op("Where", hidden, fill, scores, wild=True)
    weights = g.op("Softmax", scores, axis=-1, wild=True)
    y = g.op("MatMul", without_nan(g, weights) if guards else weights, v, wild=True)
    return [y] if guards else []


def extreme_factors(g: Graph) -> list[Value]:
    """Each product on the way is in range, but a factor folded into another would not be."""
    need(g.real == np.float32)
    alpha, beta, *sizes = g.choice(
        (1.0, 1e-30, 1e10, 1e10, 1e10),
        (1e-30, 1.0, 1e20, 1e-20, 1e-30),
        (1e30, 1.0, 1e-20, 1e10, 1e20),
        (1e-25, 1e25, 1e15, 1e10, 1e-25),
    )

    def near(size: float) -> Any:
        return lambda shape: np.asarray(g.rng.uniform(1, 2, shape) * size, np.float32)

    rows, depth, columns = g.positive_size(1, 9), g.between(1, 20), g.between(1, 20)
    x, weights = g.input([rows, depth], near(sizes[0])), g.operand([depth, columns], near(sizes[1]))
    term = g.operand(g.thinned([rows, columns]), near(sizes[2]))
    g.op("Gemm", x, weights, term, alpha=alpha, beta=beta, wild=True).fixed_tolerance = 0
    return []


def tiny_term(g: Graph) -> list[Value]:
    """An activation gives 0 at 0, and a term far below its other results then decides all."""
    need(g.real == np.float32)
    x = g.input([g.size(1, 20)], lambda shape: g.rng.integers(0, 4, shape).astype(np.float32))
    y = g.op(g.choice("Add", "Max"), spelt_activation(g, x, x), g.choice(1e-7, 1e-12))
    g.op("Reciprocal", y, wild=True).fixed_tolerance = 0
    return []


def hidden_rows(g: Graph) -> list[Value]:
    x = g.pick(lambda v: v.rank >= 2 and v.filled)
    hidden = g.operand([*x.sizes[:-1], 1], lambda shape: g.rng.random(shape) < 0.3)
    g.op("Softmax", g.op("Where", hidden, -np.inf, x, wild=True), axis=-1, wild=True)
    return []


def empty_operand(g: Graph) -> Value:
    if g.chance():  # The CPU provider ignores the other sizes of an empty part.
        x = g.pick(lambda v: v.rank >= 2 and v.filled)
        axis = g.between(0, x.rank - 1)
        empty = g.input([0 if each == axis else g.size(1, 3) for each in range(x.rank)])
        empty.has_no_shape = True
        return g.op("Concat", *[x, empty][:: g.choice(1, -1)], axis=axis)
    lengths = tuple(g.choice(0, 0, 5) for _ in range(g.runs))
    x = g.op("Pad", g.input([1, 4, lengths]), [0, 0, 2, 0, 0, g.between(1, 2)], g.choice(None, 0.5))
    return layer(g, "Conv", x, (g.choice(1, 8), 4, 3), 0)
