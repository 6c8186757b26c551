"""Softmax and norms, fused and spelt out."""

import numpy as np

from ..graph import Graph, need
from ..nodes import MICROSOFT, Value
from ..quantized import wrap, wrap_op

EPSILON = 1e-2  # Large, so that a row of equal elements does not magnify rounding errors.


def softmax(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1)
    return wrap_op(g, "Softmax", x, axis=g.axis(g.between(0, x.rank - 1), x.rank))


def rows(g: Graph) -> tuple[Value, int]:
    """A value, and the first axis of its rows."""
    x = g.pick(lambda v: v.rank >= 1 and v.filled)
    return x, g.choice(x.rank - 1, x.rank - 1, g.between(0, x.rank - 1))


def fused_norm(g: Graph) -> Value | list[Value]:
    (x, first), style = rows(g), g.between(0, 2)
    if style == 0:
        need(x.rank >= 2 and x.dims[1])
        *vectors, variance = (g.normal(x.dims[1]) for _ in range(4))
        return wrap(g, lambda v: g.op("BatchNormalization", v, *vectors, abs(variance) + 0.5), x)
    if style == 1:
        kind = g.choice("Layer", "RMS", "SimplifiedLayer") + "Normalization"
        bias = g.operand(x.sizes[first:]) if kind == "LayerNormalization" and g.chance() else None
        gain = g.operand(x.sizes[first:])
        return g.op(kind, x, gain, bias, axis=g.axis(first, x.rank), epsilon=EPSILON)
    need(x.rank in (2, 3))
    skip, row, centred = g.pick(lambda v: v.sizes == x.sizes), x.sizes[-1:], g.chance()
    vectors = [g.operand(row), *(g.choice(None, g.operand(row)) for _ in range(1 + centred))]
    kind = "SkipLayerNormalization" if centred else "SkipSimplifiedLayerNormalization"
    wanted = g.choice([True], [True, False, False, True])
    return g.ops(wanted, kind, x, skip, *vectors, domain=MICROSOFT, epsilon=EPSILON)


def spelt_norm(g: Graph) -> Value:
    """Often with one node that makes it no norm."""
    x, first = rows(g)

    def mean(given: Value) -> Value:
        axes = range(first, x.rank) if g.chance(0.85) else [g.between(0, x.rank - 1)]
        keeps = int(g.chance(0.95))
        return g.with_axes("ReduceMean", given, [g.axis(a, x.rank) for a in axes], keepdims=keeps)

    centred = x if g.chance(0.35) else g.op("Sub", *[x, mean(x)][:: g.choice(1, 1, -1)])
    square = g.op("Pow", centred, 2.0) if g.chance() else g.op("Mul", centred, centred)
    epsilon = np.full([1] * g.choice(0, 0, 1, 5), EPSILON, g.real)
    root = g.op("Sqrt", g.op("Add", mean(square), epsilon))
    top = centred if g.chance(0.9) else x
    y = g.op("Div", top, root) if g.chance(0.6) else g.op("Mul", g.op("Reciprocal", root), top)
    for kind in ("Mul", "Add"):
        if g.chance(0.7):
            y = g.op(kind, y, g.operand(y.sizes[first:]) if g.chance(0.6) else g.partner(x))
    return y


def group_norm(g: Graph) -> Value:
    x, style = g.pick(lambda v: v.rank in (3, 4, 5) and v.filled and v.dims[1]), g.between(0, 2)
    channels = x.dims[1]
    groups = g.choice(*(each for each in range(1, channels + 1) if channels % each == 0))
    if style == 0:
        vectors = g.operand([channels]), g.operand([channels])
        y = wrap(g, lambda v: g.op("InstanceNormalization", v, *vectors, epsilon=EPSILON), x)
    elif style == 1:
        need(g.opset >= 21)
        vectors = g.operand([channels]), g.operand([channels])
        y = g.op("GroupNormalization", x, *vectors, num_groups=groups, epsilon=EPSILON)
    else:  # As PyTorch spells it.
        plain = g.chance(0.8)
        gain, bias = (np.full(groups, n, g.real) if plain else g.normal(groups) for n in (1, 0))
        y = g.op("Reshape", x, [0, groups, -1])
        y = g.op("InstanceNormalization", y, gain, bias, epsilon=EPSILON)
        y = g.op("Reshape", y, x.dims if all(x.dims) and g.chance() else g.op("Shape", x))
        for kind in ("Mul", "Add"):
            vector = g.operand([channels, *[1] * (x.rank - 2)]) if g.chance(0.85) else g.partner(x)
            y = g.op(kind, y, vector)
    return g.op("Mul", y, g.op("Sigmoid", y)) if g.chance(0.3) else y
