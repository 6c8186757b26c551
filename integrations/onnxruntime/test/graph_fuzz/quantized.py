"""Puts nodes between DequantizeLinear and QuantizeLinear, as often as the graph asks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .graph import Graph
from .nodes import Value


def parameters(g: Graph, x: Value, dtype: Any = None) -> tuple[Any, Any]:
    """A scale and a zero point that suit `x`."""
    dtype = dtype or g.choice(np.uint8, np.uint8, np.int8)
    scale = max(x.peak(), 0.01) / g.choice(60, 120, 200)
    if g.chance():
        scale = 2.0 ** round(math.log2(scale))
    zero = g.choice(0, 0, g.between(-40, 40), -128) + (128 if dtype == np.uint8 else 0)
    return np.float32(scale), dtype(zero)


def codes(g: Graph, x: Value, dtype: Any = None) -> tuple[Value, Any, Any]:
    """Codes, their scale and their zero point."""
    if x.quantized and (dtype is None or dtype == x.quantized[0].dtype):
        return x.quantized
    scale, zero = parameters(g, x, dtype)
    return g.op("QuantizeLinear", x, scale, zero), scale, zero


def reals(g: Graph, given: Value, scale: Any, zero: Any) -> Value:
    y = g.op("DequantizeLinear", given, scale, zero)
    y.quantized = (given, scale, zero)
    return y


def wrap_all(
    g: Graph, function: Callable[..., list[Value]], *xs: Value, moves: bool = False
) -> list[Value]:
    """`function` in float, as QDQ or, if it only `moves` elements, on the codes themselves."""
    if not g.chance(g.quantizing):
        return function(*xs)
    given = [codes(g, x) for x in xs]
    first, scale, zero = given[0]
    if moves and len(xs) == 1 and g.chance(0.3):
        return [reals(g, y, scale, zero) for y in function(first)]
    results = []
    for y in function(*(reals(g, *each) for each in given)):
        y = g.op("Relu", y) if g.chance(0.1) else y
        keeps = g.chance(0.6 if moves else 0.1)
        output = (scale, zero) if keeps else parameters(g, y, zero.dtype.type)
        results.append(reals(g, g.op("QuantizeLinear", y, *output), *output))
    return results


def wrap(g: Graph, function: Callable[..., Value], *xs: Value, moves: bool = False) -> Value:
    return wrap_all(g, lambda *given: [function(*given)], *xs, moves=moves)[0]


def wrap_op(g: Graph, kind: str, *xs: Value, **attributes: Any) -> Value:
    return wrap(g, lambda *given: g.op(kind, *given, **attributes), *xs)
