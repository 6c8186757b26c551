"""Attention, spelt out and in each of its fused nodes."""

from typing import Any

import numpy as np
from agreement import RELEASE
from sessions import Array

from ..graph import Axes, Fill, Graph, Shape, need, plus
from ..nodes import MICROSOFT, Sizes, Value
from ..quantized import codes
from .layers import swap_last_axes, weight_codes

MILD = 20  # Larger operands make the weights depend on the last bits of the scores.


def visible(g: Graph, shape: Shape) -> Array:
    """Flags with which every query sees the first key."""
    flags = np.asarray(g.rng.random(shape) < 0.7)
    flags[(..., slice(1)) if shape else ()] = True
    return flags


def hiding_with(g: Graph, fill: float) -> Fill:
    return lambda shape: np.where(visible(g, shape), g.normal(shape), fill).astype(g.real)


def masked(g: Graph, scores: Value) -> Value:
    sizes, fill = g.thinned(scores.sizes), g.choice(-1e4, max(-1e9, g.lowest), g.lowest, -np.inf)
    if g.chance(0.08):  # A mask that stretches the scores.
        stretched = [3 if dim == 1 else 1 for dim in scores.dims[:-1]]
        sizes = [*[2] * g.chance(), *stretched, scores.sizes[-1]]
    if g.chance():
        pair = [scores, g.operand(sizes, hiding_with(g, fill))]
        return g.op("Add", *pair[:: g.choice(1, -1)], wild=True)
    if g.chance():
        return g.op("Where", g.operand(sizes, lambda s: visible(g, s)), scores, fill, wild=True)
    return g.op("Where", g.operand(sizes, lambda s: ~visible(g, s)), fill, scores, wild=True)


def without_nan(g: Graph, weights: Value) -> Value:
    return g.op("Where", g.op("IsNaN", weights), 0.0, weights)


def split_heads(g: Graph, x: Value, heads: int) -> Value:
    return g.op("Transpose", g.op("Reshape", x, [0, 0, heads, -1]), perm=[0, 2, 1, 3])


def spelt(g: Graph) -> Value:
    q = g.pick(lambda v: v.rank >= 2 and 0 < v.dims[-1] <= 64 and v.filled and v.peak() < MILD)
    if q.rank == 3 and q.dims[-1] % 2 == 0 and g.chance():
        q = split_heads(g, q, 2)
    if g.chance():
        fitting = [each for each in g.pool if each.sizes == q.sizes and each.peak() < MILD]
        k, v = (g.choice(q, *fitting) for _ in "kv")
    else:
        keys = g.choice(g.positive_size(1, 9), g.size(20, 40))
        widths = q.dims[-1], g.choice(q.dims[-1], 1, 5)
        k, v = (g.operand([*g.thinned(q.sizes[:-2]), keys, width]) for width in widths)

    def scaled(x: Value, probability: float) -> Value:
        if not g.chance(probability):
            return x
        changing = g.given([g.real(0.1 * run + 0.2) for run in range(g.runs)])
        factor = g.choice(0.3, 0.3, -0.5, np.full([1] * g.between(0, 4), 0.4, g.real), changing)
        return g.op("Mul", x, factor) if g.chance() else g.op("Div", x, 3.0)

    scores = scaled(g.op("MatMul", scaled(q, 0.3), scaled(swap_last_axes(g, k), 0.2)), 0.7)
    if g.chance(0.15):  # A soft cap.
        scores = g.op("Mul", g.op("Tanh", g.op("Div", scores, 2.0)), g.choice(2.0, 2.0, 3.0))
    masks = g.choice(0, 1, 1, 2)
    for _ in range(masks):
        scores = masked(g, scores)
    weights = g.op("Softmax", scores, axis=g.choice(-1, -1, scores.rank - 1, -1 if masks else -2))
    y = g.op("MatMul", without_nan(g, weights) if g.chance(0.15) else weights, v)
    if y.rank == 4 and g.chance():
        return g.op("Transpose", y, perm=g.choice([0, 2, 1, 3], [2, 0, 1, 3]))
    return y


class Tokens:
    """The input of an attention layer, and the sizes of that layer."""

    def __init__(self, g: Graph) -> None:
        self.g = g
        fitting = [v for v in g.pool if v.rank == 3 and v.dims[2] and v.filled and v.peak() < MILD]
        if fitting and g.chance(0.7):
            self.x = g.choice(*fitting)
        else:
            self.x = g.input([g.positive_size(1, 2), g.positive_size(1, g.choice(6, 30)), 8])
        self.batch, self.count = self.x.sizes[:2]
        self.key_heads, self.size = g.between(1, 2), g.choice(8, 16, 32)
        self.heads = self.key_heads * g.between(1, 3)
        self.is_cached = g.chance()
        self.past = g.positive_size(1, g.choice(9, 9, 300)) if self.is_cached else (0,) * g.runs
        self.scale = g.choice(None, None, 0.2)
        self.deviation = self.x.dims[2] ** -0.5 / max(self.x.peak() / 3, 1)  # Of weights.

    def project(self, channels: int) -> Value:
        return self.g.op(
            "MatMul", self.x, self.g.normal((self.x.dims[2], channels), self.deviation)
        )

    def bias(self, total: Sizes) -> Value:
        g = self.g
        sizes = [g.choice(self.batch, 1), g.choice(self.heads, 1), self.count, total]
        return g.input(sizes, hiding_with(g, g.choice(-1e4, max(-1e9, g.lowest))))

    def padding(self, total: Sizes) -> Value | None:
        g, style = self.g, self.g.between(0, 3)
        if style == 0:
            return None
        if style == 1:
            shapes = g.shapes([self.batch, total])
            return g.given([g.rng.integers(1, most + 1, n, np.int32) for n, most in shapes])
        sizes = [self.batch, total] if style == 2 else [self.batch, self.count, total]
        return g.input(sizes, lambda shape: visible(g, shape).astype(np.int32))


def rotary(g: Graph) -> Value:
    t, positions = Tokens(g), 50
    pairs = t.size // g.choice(2, 2, 4)
    ids = g.input([t.batch, t.count], lambda shape: g.rng.integers(0, positions, shape))
    tables = [g.normal((positions, pairs)) for _ in range(2)]
    q = t.project(t.heads * t.size)
    q = split_heads(g, q, t.heads) if g.chance() else q
    attributes = {
        "interleaved": g.between(0, 1),
        "num_heads": t.heads,
        "rotary_embedding_dim": 2 * pairs if 2 * pairs < t.size else None,
    }
    if g.opset >= 23 and g.chance():
        return g.op("RotaryEmbedding", q, *tables, ids, **attributes)
    need(max(t.count) < positions - 3)
    return g.op("RotaryEmbedding", q, g.choice(ids, [3]), *tables, domain=MICROSOFT, **attributes)


def grouped_query(g: Graph) -> Value:
    t = Tokens(g)
    # Only one sequence can add several tokens to a cache.
    past = tuple(p if 1 in (n, b) else 0 for p, n, b in g.shapes([t.past, t.count, t.batch]))
    total, window = plus(past, t.count), g.choice(-1, -1, 1, 3, 20)
    rows = [
        np.array([most] + [g.between(1, most) if n == 1 else most] * (b - 1), np.int32)
        for b, n, most in g.shapes([t.batch, t.count, total])
    ]
    lengths = g.given([each - 1 for each in rows]), g.given([np.int32(each) for each in total])
    attributes: dict[str, Any] = {"num_heads": t.heads, "kv_num_heads": t.key_heads}
    attributes |= {"scale": t.scale, "softcap": g.choice(None, None, 2.0, 50.0)}
    attributes |= {"local_window_size": window, "smooth_softmax": g.choice(None, None, None, 1)}

    qkv: list[Any] = [t.project((t.heads + 2 * t.key_heads) * t.size), None, None]
    if g.chance(0.7):
        qkv = [t.project(heads * t.size) for heads in (t.heads, t.key_heads, t.key_heads)]
    room: int | Sizes = plus(total, (g.between(0, 3),) * g.runs) if g.chance() else past
    if RELEASE >= (1, 32) and window > 0 and g.chance(0.4):
        room = capacity = window + g.between(0, 4)
        attributes["sliding_window_cache"], evicted = 1, capacity - window + 1
        rows = [each + np.minimum((capacity - each) // evicted, 0) * evicted for each in rows]
    elif RELEASE >= (1, 32) and qkv[1] and g.chance(0.2):  # It reads another layer's cache.
        qkv[1:], room = [g.input([t.batch, 0, t.key_heads * t.size]) for _ in "kv"], total
    caches = [g.input([t.batch, t.key_heads, room, t.size]) for _ in "kv"]

    tables: list[Any] = [None, None]
    if t.size >= 16 and g.chance():
        tables = [g.normal((max(total) + 4, g.choice(t.size // 2, 8)), 0.7)] * 2
        attributes |= {"do_rotary": 1, "rotary_interleaved": g.between(0, 1)}
    bias = t.bias(total) if g.chance(0.3) and room == past and not t.is_cached else None
    sinks = g.operand([t.heads]) if g.chance(0.25) else None
    operands = *qkv, *caches, *lengths, *tables, None, bias, sinks
    y, *present = g.ops(
        [True] * 3, "GroupQueryAttention", *operands, domain=MICROSOFT, **attributes
    )
    for cache in present:
        cache.defined_rows = rows
    return y


def with_weights(g: Graph) -> list[Value]:
    """com.microsoft's Attention, and its quantized twin."""
    t = Tokens(g)
    shape, total = (t.x.dims[2], 3 * t.heads * t.size), plus(t.past, t.count)
    cache = g.input([2, t.batch, t.heads, t.past, t.size]) if t.is_cached else None
    attributes = {"num_heads": t.heads, "scale": t.scale, "unidirectional": g.between(0, 1)}
    wanted, bias, padding = [True] * (1 + t.is_cached), g.normal(shape[1]), t.padding(total)
    if g.chance() or g.real == np.float16:
        mask = t.bias(total) if g.chance(0.3) and not t.is_cached else None
        operands = t.x, g.normal(shape, t.deviation), bias, padding, cache, mask
        return g.ops(wanted, "Attention", *operands, domain=MICROSOFT, **attributes)
    if g.chance(0.3):
        x, scale, zero = codes(g, t.x, np.uint8)
    else:
        x, scale, zero = g.ops([True] * 3, "DynamicQuantizeLinear", t.x)
    dtype, count = g.choice(np.int8, np.uint8), g.choice((), shape[1:])
    scales = np.asarray(g.rng.uniform(0.5, 1, count) * t.deviation / 30, np.float32)
    zeros = np.full(count, g.choice(0, 3) + (128 if dtype == np.uint8 else 0), dtype)
    given = x, weight_codes(g, shape, dtype), bias, scale, scales, padding, zero, zeros, cache
    return g.ops(wanted, "QAttention", *given, domain=MICROSOFT, **attributes)


def projected(g: Graph) -> list[Value]:
    """MultiHeadAttention, and ONNX's Attention."""
    t, causal, is_onnx = Tokens(g), g.between(0, 1), g.opset >= 23 and g.chance(0.7)
    key_heads = t.key_heads if is_onnx else t.heads
    keys = t.count if causal or g.chance() else g.positive_size(1, 9)
    total = plus(t.past, keys)
    widths = t.size, g.choice(t.size, t.size, 4) if is_onnx or not t.is_cached else t.size
    q = t.project(t.heads * t.size)
    k, v = (
        t.project(key_heads * n) if keys == t.count else g.input([t.batch, keys, key_heads * n])
        for n in widths
    )
    caches = [g.input([t.batch, key_heads, t.past, n]) if t.is_cached else None for n in widths]
    wanted, mask = [True] * (1 + 2 * t.is_cached), t.bias(total) if g.chance() else None
    attributes: dict[str, Any] = {"scale": t.scale}
    if not is_onnx:
        bias = g.choice(None, g.normal(t.heads * (t.size + sum(widths))))
        attributes |= {"domain": MICROSOFT, "num_heads": t.heads, "unidirectional": causal}
        operands = q, k, v, bias, t.padding(total), mask, *caches
        return g.ops(wanted, "MultiHeadAttention", *operands, **attributes)
    if mask and g.chance():
        sizes: Axes = g.choice([t.count, total], [t.batch, 1, t.count, total])
        mask = g.input(sizes, lambda shape: visible(g, shape))
    if g.chance():
        q, k, v = split_heads(g, q, t.heads), *(split_heads(g, x, key_heads) for x in (k, v))
    else:
        attributes |= {"q_num_heads": t.heads, "kv_num_heads": key_heads}
    # Old releases cap the scores after they have added the mask.
    if RELEASE >= (1, 32) or not (mask or causal):
        attributes["softcap"] = g.choice(None, None, 2.0)
    return g.ops(wanted, "Attention", q, k, v, mask, *caches, is_causal=causal, **attributes)
