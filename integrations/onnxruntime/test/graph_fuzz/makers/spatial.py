"""Pooling, reductions and Resize."""

from typing import Any

import numpy as np
from agreement import RELEASE
from onnx import TensorProto

from ..graph import Graph, need
from ..nodes import Value
from ..quantized import wrap, wrap_op


def pool(g: Graph) -> Value:
    x, kind = g.pick(lambda v: v.rank in (3, 4, 5) and v.filled), g.choice("MaxPool", "AveragePool")
    if g.chance(0.25):
        return wrap_op(g, "Global" + kind, x)
    sides = [min(sizes) for sizes in x.sizes[2:]]
    kernel = [g.between(1, min(3, side)) for side in sides]
    attributes: dict[str, Any] = {"strides": [g.between(1, taps) for taps in kernel]}
    if g.chance(0.15) and min(sides) < 6:  # A window that is larger than the input.
        kernel = [min(side, 6) + 1 for side in sides]
        attributes = {"strides": [g.between(2, taps) for taps in kernel]}
    elif g.chance(0.2):
        attributes["auto_pad"] = g.choice("SAME_UPPER", "SAME_LOWER")
    else:
        pads = [g.between(0, taps - 1) for taps in kernel * 2]
        attributes |= {"pads": pads, "ceil_mode": g.between(0, 1)}
        if kind == "AveragePool" and not attributes["ceil_mode"]:
            # 1.24 miscounts unless the padding is the same on every side.
            pads = pads[: len(kernel)] * 2 if RELEASE > (1, 24) else [min(pads)] * len(pads)
            attributes |= {"count_include_pad": g.between(0, 1), "pads": pads}
        elif kind == "MaxPool" and g.chance(0.3):
            attributes["dilations"] = [1 + (2 * k <= s) for k, s in zip(kernel, sides, strict=True)]
    attributes["kernel_shape"] = kernel
    return wrap(g, lambda given: g.op(kind, given, **attributes), x, moves=kind == "MaxPool")


def reduce(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1 and v.filled)
    kind, keeps = g.choice("ReduceSum", "ReduceMean", "ReduceMax"), g.choice(0, 1, 1)
    axes = [g.axis(axis, x.rank) for axis in g.some_axes(x.rank, g.choice(1, 1, 2, 3))]
    return wrap(g, lambda given: g.with_axes(kind, given, axes, keepdims=keeps), x)


def resize(g: Graph) -> Value:
    x, mode = g.pick(lambda v: v.rank in (2, 3, 4) and v.filled), g.choice("nearest", "linear")
    transform = g.choice("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    attributes = {
        "mode": mode,
        "nearest_mode": g.choice("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        "coordinate_transformation_mode": transform,
    }
    kept = x.rank - 2 if mode == "linear" or g.chance(0.8) else 0
    factors = [1] * kept + [g.choice(1, 2, 2, 3, 0.5) for _ in range(x.rank - kept)]
    need(all(min(sizes) * factor >= 1 for sizes, factor in zip(x.sizes, factors, strict=True)))
    # In old releases rounding errors decide ties between nearest pixels, but for exact ratios.
    any_ratio = mode == "linear" or RELEASE >= (1, 32)
    need(any_ratio or (transform != "align_corners" and 3 not in factors))
    empty, scales, target = np.zeros(0, np.float32), np.array(factors, np.float32), None
    if any_ratio and g.chance(0.4):
        sides = [g.between(1, 14) for _ in range(x.rank - kept)]
        target = g.op("Concat", g.op("Gather", g.op("Shape", x), [*range(kept)]), sides, axis=0)
    elif g.chance(0.4) and (any_ratio or 0.5 not in factors):
        scaled = g.op("Mul", g.op("Cast", g.op("Shape", x), to=TensorProto.FLOAT), scales)
        target = g.op("Cast", g.op("Floor", scaled), to=TensorProto.INT64)
    operands = empty, empty if target else scales, target
    return wrap(g, lambda given: g.op("Resize", given, *operands, **attributes), x)
