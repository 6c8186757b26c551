"""Nodes that only move elements, and the shape arithmetic that steers them."""

from typing import Any

import numpy as np
from onnx import TensorProto

from ..graph import Graph, need
from ..nodes import MICROSOFT, Value
from ..quantized import codes, parameters, reals, wrap, wrap_all

INT64_MAX = 2**63 - 1


def move(g: Graph, kind: str, x: Value, *operands: Any, **attributes: Any) -> Value:
    return wrap(g, lambda given: g.op(kind, given, *operands, **attributes), x, moves=True)


def transpose(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 2)
    order = g.some_axes(x.rank, x.rank)
    if x.rank == 4 and g.chance():
        order = g.choice([0, 2, 3, 1], [0, 3, 1, 2], [0, 2, 1, 3])
    return move(g, "Transpose", x, perm=order)


def cut(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1)
    axes = g.some_axes(x.rank, g.between(1, 2))
    steps = [g.choice(1, 1, 1, 2, -1, -1, -2, 3) for _ in axes]
    forwards = (0, 0, 1, -2, -99), (INT64_MAX, 99, -1, 3)
    backwards = (-1, -1, -2, 99), (-INT64_MAX - 1, INT64_MAX, -99, 0)
    starts: Any = [g.choice(*(forwards if step > 0 else backwards)[0]) for step in steps]
    ends: Any = [g.choice(*(forwards if step > 0 else backwards)[1]) for step in steps]
    if len(axes) == 1 and g.chance(0.3):
        ends = g.op("Div", g.op("Add", g.size_of(x, axes[0]), [1]), [2])
    elif g.chance(0.2):  # Values that change while the shapes do not.
        starts = g.given([np.array(starts) + g.between(0, 1) for _ in range(g.runs)])
    y = move(g, "Slice", x, starts, ends, [g.axis(axis, x.rank) for axis in axes], steps)
    need(g.empties or y.filled)
    return y


def split(g: Graph) -> list[Value]:
    x = g.pick(lambda v: max(v.dims, default=0) > 1)
    axis = g.choice(*(axis for axis, dim in enumerate(x.dims) if dim > 1))
    cuts = sorted(g.between(1 - g.empties, x.dims[axis] - 1) for _ in range(g.between(1, 2)))
    sizes = np.diff([0, *cuts, x.dims[axis]]).tolist()
    need(g.empties or min(sizes) > 0)
    operand, attribute = (sizes, None) if g.opset >= 13 else (None, sizes)

    def apply(given: Value) -> list[Value]:
        wanted = [True] * len(sizes)
        return g.ops(wanted, "Split", given, operand, split=attribute, axis=g.axis(axis, x.rank))

    return wrap_all(g, apply, x, moves=True)


def concat(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1)
    axis = 1 if x.rank > 1 and g.chance() else g.between(0, x.rank - 1)
    before, after = x.sizes[:axis], x.sizes[axis + 1 :]
    fitting = [
        v
        for v in g.pool
        if (v.rank, v.sizes[:axis], v.sizes[axis + 1 :]) == (x.rank, before, after)
    ]
    xs = [x] + [
        g.choice(*fitting) if g.chance(0.8) else g.operand([*before, g.size(1, 4), *after])
        for _ in range(g.choice(0, 1, 1, 1, 2, 3))
    ]
    g.dice.shuffle(xs)
    if g.chance(g.quantizing * 0.2) and all(each.filled for each in xs):
        output = parameters(g, x, np.uint8)
        operands = [operand for each in xs for operand in codes(g, each, np.uint8)]
        y = g.op("QLinearConcat", *output, *operands, axis=axis, domain=MICROSOFT)
        return reals(g, y, *output)
    return wrap(
        g, lambda *parts: g.op("Concat", *parts, axis=g.axis(axis, x.rank)), *xs, moves=True
    )


def pad(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1 and v.filled)
    mode = g.choice("constant", "constant", "edge", "reflect", "wrap")
    need(mode != "wrap" or g.opset >= 19)
    pads = []
    for sizes in x.sizes * 2:
        amount = g.choice(0, 0, 1, 2, -1 if mode == "constant" else 0)
        pads.append(amount if (mode != "reflect" and amount >= 0) or min(sizes) > 2 else 0)

    def apply(given: Value) -> Value:
        return g.op("Pad", given, pads, g.choice(None, given.dtype.type(1)), mode=mode)

    return wrap(g, apply, x, moves=True)


def size_after_a_detour(g: Graph, x: Value, axis: int) -> Value:
    """The size, selected from beside a number that no integer can hold."""
    size = g.size_of(x, axis)
    zero = g.op("Cast", g.op("Sub", size, size), to=TensorProto.FLOAT)
    wild = g.op("Div", np.float32(g.choice(0, 1)), zero, wild=True)
    wild = g.op("Cast", wild, to=TensorProto.INT64)
    wild.is_undefined = True
    return g.op("Where", g.op("Equal", size, size), size, wild)


def computed_shape(g: Graph, x: Value) -> Any:
    """Merges two axes of `x`, or splits one."""
    size_of = size_after_a_detour if g.chance(0.15) else Graph.size_of
    parts: list[Any] = [[dim] if dim else size_of(g, x, axis) for axis, dim in enumerate(x.dims)]
    axis = g.between(0, x.rank - 1)
    if axis + 1 < x.rank and g.chance():
        parts[axis : axis + 2] = [[-1] if g.chance() else g.op("Mul", *parts[axis : axis + 2])]
    else:
        factors = [n for n in (1, 2, 3, 4, 8) if all(size % n == 0 for size in x.sizes[axis])]
        parts[axis : axis + 1] = [[g.choice(*factors)], [-1]][:: g.choice(1, -1)]
    if all(isinstance(part, list) for part in parts):
        return [size for part in parts for size in part]
    return g.op("Concat", *parts, axis=0)


def reshape(g: Graph) -> Value:
    x, style = g.pick(lambda v: v.rank >= 1), g.between(0, 7)
    if style == 0:
        return move(g, "Flatten", x, axis=g.between(0, x.rank))
    if style == 1:
        axes = [g.axis(g.between(0, x.rank), x.rank + 1)]
        return wrap(g, lambda given: g.with_axes("Unsqueeze", given, axes), x, moves=True)
    if style == 2:
        need(1 in x.dims)
        return wrap(g, lambda v: g.with_axes("Squeeze", v, [x.dims.index(1)]), x, moves=True)
    need(x.filled)
    if style == 3:
        counts = [array.size for array in x.arrays]
        other = g.pick(lambda v: v.sizes != x.sizes and [a.size for a in v.arrays] == counts)
        return move(g, "Reshape", x, g.op("Shape", other))
    return move(g, "Reshape", x, computed_shape(g, x))


def gather(g: Graph) -> Value:
    if g.chance(0.3):  # An embedding.
        x, axis = g.constant(g.normal((g.between(1, 40), g.choice(1, 8, 33)))), 0
    else:
        x = g.pick(lambda v: v.rank >= 1)
        axis = g.between(0, x.rank - 1)
    rows, dtype = min(x.sizes[axis]), g.choice(np.int64, np.int64, np.int32)
    need(rows > 0)
    sizes = [g.size(1, 5) for _ in range(g.between(0, 2))]
    source = g.operand if x.stored is None else g.input
    indices = source(sizes, lambda shape: g.rng.integers(-rows, rows, shape, dtype))
    return g.op("Gather", x, indices, axis=g.axis(axis, x.rank))


def expand(g: Graph) -> Value:
    x = g.pick(lambda v: v.filled)
    if g.chance():
        return g.op("Expand", x, g.op("Shape", g.pick(lambda v: g.broadcasts(x, v) and v.filled)))
    target = [2] * g.chance(0.3) + [g.choice(3, 3, 40) if dim == 1 else 1 for dim in x.dims]
    return g.op("Expand", x, target)


def blocks(g: Graph) -> Value:
    block = g.choice(2, 2, 3)
    if g.chance():
        x = g.pick(lambda v: v.rank == 4 and v.dims[1] and v.dims[1] % block**2 == 0)
        return move(g, "DepthToSpace", x, blocksize=block, mode=g.choice("DCR", "CRD"))
    x = g.pick(lambda v: v.rank == 4 and min(map(min, v.sizes[2:])) > 0)
    sides = [g.op("Mod", g.op("Neg", g.size_of(x, axis)), [block]) for axis in (2, 3)]
    x = g.op("Pad", x, g.op("Concat", [0] * 6, *sides, axis=0))
    mode = g.choice("DCR", "CRD") if g.opset >= 28 else None
    return wrap(g, lambda given: g.op("SpaceToDepth", given, blocksize=block, mode=mode), x)


def state(g: Graph) -> list[Value]:
    """A window that slides, so that its output can be bound to the memory of its input."""
    new = g.pick(lambda v: v.rank >= 1 and v.filled and any(v.dims))
    axis = g.choice(*(axis for axis, dim in enumerate(new.dims) if dim))
    step = new.dims[axis]
    old = g.input([*new.sizes[:axis], step + g.between(1, 9), *new.sizes[axis + 1 :]])
    if g.chance():
        g.op("Concat", g.op("Slice", old, [step], [INT64_MAX], [axis]), new, axis=axis)
    else:
        g.op("Concat", new, g.op("Slice", old, [0], [-step], [axis]), axis=axis)
    return []


def no_axes(g: Graph) -> Value:
    x = g.pick(lambda v: v.filled)
    kind = g.choice("ReduceSum", "ReduceMean", "ReduceMax", "Squeeze", "Unsqueeze", "Expand")
    if kind == "Expand":
        return g.op(kind, x, [])
    attributes = {"noop_with_empty_axes": g.between(0, 1)} if "Reduce" in kind else {}
    return g.with_axes(kind, x, [], **attributes)
