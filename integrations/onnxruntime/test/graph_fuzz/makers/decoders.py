"""A decoder's attention as optimum and PyTorch's exporters spell it, and near misses of that."""

import numpy as np
from onnx import TensorProto

from ..graph import Graph, need, plus
from ..nodes import Sizes, Value
from .attention import Tokens, split_heads, visible, without_nan
from .layers import swap_last_axes


def rotated(g: Graph, x: Value, cos: Value, sin: Value) -> Value:
    half = x.dims[-1] // 2
    first, second = (g.op("Slice", x, [start], [start + half], [-1]) for start in (0, half))
    turned = g.op("Concat", g.op("Neg", second) if g.chance(0.9) else second, first, axis=-1)
    return g.op("Add", g.op("Mul", x, cos), g.op("Mul", turned, sin))


def repeated(g: Graph, x: Value, times: int) -> Value:
    """Each head several times. Now and then all the heads take turns, which is no grouping."""
    if times == 1 and g.chance():
        return x
    axis = 2 if g.chance(0.85) else 1
    wide = g.with_axes("Unsqueeze", x, [axis])
    heads, size = x.dims[1], x.dims[3]
    if g.chance():
        wide = g.op("Expand", wide, [times if each == axis else 1 for each in range(5)])
        return g.op("Reshape", wide, [0, heads * times, -1, size])
    batch, keys = g.size_of(x, 0), g.size_of(x, 2)
    middle = [heads, times] if axis == 2 else [times, heads]
    target = g.op("Concat", batch, middle, keys, [size], axis=0)
    if g.chance():  # The old exporter allows for sizes of -1.
        target = g.op("Where", g.op("Equal", target, [-1] * 5), [1] * 5, target)
    merged = g.op("Concat", batch, [heads * times], keys, [size], axis=0)
    return g.op("Reshape", g.op("Expand", wide, target), merged)


def boolean_mask(g: Graph, t: Tokens, total: Sizes) -> Value:
    """True where a key is seen. Padding on the left leaves some queries with no key."""
    if g.chance():
        return g.input([t.batch, 1, t.count, total], lambda shape: visible(g, shape))
    shapes = g.shapes([t.count, total])
    causal = g.given([np.tri(n, keys, keys - n, bool)[None, None] for n, keys in shapes])
    padding = g.input([t.batch, total], lambda shape: (g.rng.random(shape) < 0.8).astype(np.int64))
    kept = g.with_axes("Unsqueeze", g.op("Cast", padding, to=TensorProto.BOOL), [1, 2])
    return g.op("And", causal, kept)


def decoder(g: Graph) -> list[Value]:
    """One layer or two, which share a mask. The caches are outputs."""
    need(g.opset >= 13)
    t, is_cross = Tokens(g), g.chance(0.2)
    total = g.positive_size(1, 40) if is_cross else plus(t.past, t.count)
    seen = boolean_mask(g, t, total) if not is_cross and g.chance(0.9) else None
    angles = g.input([t.batch, 1, t.count, t.size]) if not is_cross and g.chance(0.4) else None
    tables = [g.op(kind, angles) for kind in ("Cos", "Sin")] if angles else []

    def heads_of(count: int, rotates: bool) -> Value:
        x = split_heads(g, t.project(count * t.size), count)
        return rotated(g, x, *tables) if rotates and tables else x

    def cache(rotates: bool) -> Value:
        past = g.input([t.batch, t.key_heads, total if is_cross else t.past, t.size])
        if is_cross:
            return past
        present = g.op("Concat", past, heads_of(t.key_heads, rotates), axis=g.choice(2, -2))
        present.is_output = g.chance(0.9)
        return present

    def one_layer() -> Value:
        q, keys, values = heads_of(t.heads, True), cache(True), cache(False)
        k, v = (repeated(g, each, t.heads // t.key_heads) for each in (keys, values))
        k, root = swap_last_axes(g, k), t.size**-0.25
        if g.chance():
            scores = g.op("MatMul", g.op("Mul", q, root), g.op("Mul", k, root))
        else:
            scores = g.op("Mul", g.op("MatMul", q, k), root * root)
        guards = g.chance()
        if seen:
            mask = g.op("Slice", seen, [0], g.size_of(keys, 2), [3], [1]) if g.chance() else seen
            fill = g.choice(-np.inf, g.lowest) if guards else g.lowest
            if g.chance(0.7):
                bias = g.op("Where", mask, 0.0, fill, wild=True)
                # Only f32 is sure to round a score away when it adds it to the lowest number.
                has_keys = all(flags.any(-1).all() for flags in mask.arrays)
                need(has_keys or g.real == np.float32 or fill == -np.inf)
                scores = g.op("Add", scores, bias, wild=True)
            else:
                scores = g.op("Where", mask, scores, fill, wild=True)
        weights = g.op("Softmax", scores, axis=-1, wild=guards)
        y = g.op("MatMul", without_nan(g, weights) if guards else weights, v)
        return g.op("Reshape", g.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, -1])

    return [one_layer() for _ in range(g.choice(1, 1, 1, 2))]
