"""A random graph as it grows: its seeded choices, its inputs and constants, and its nodes."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from agreement import RELEASE
from onnx import helper
from sessions import Array

from .nodes import FLOATS, Node, Sizes, Value

Shape = tuple[int, ...]
Axes = Sequence[int | Sizes]  # A shape in every run.
Fill = Callable[[Shape], Array]
MOST_RANK = 7
MOST_MAGNITUDE = 1e4


class Reject(Exception):
    """This addition does not suit the graph."""


def need(condition: object) -> None:
    if not condition:
        raise Reject


def plus(a: Sizes, b: Sizes) -> Sizes:
    return tuple(p + q for p, q in zip(a, b, strict=True))


class Graph:
    def __init__(self, seed: int) -> None:
        self.dice, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.nodes: list[Node] = []
        self.pool: list[Value] = []  # The tame real values that later nodes may read.
        self.weights: dict[object, Value] = {}
        self.names = 0
        self.opset = self.choice(12, 13, 17, 18, 21, 21, 23, 23, 24, 25)
        if RELEASE >= (1, 32) and self.chance(0.02):
            self.opset = 28
        self.large, self.wide = self.chance(0.015), self.chance(0.04)
        self.most = 600_000 if self.large else 100_000 if self.wide else 20_000  # Elements.
        self.runs = self.choice(2, 2, 3) if self.large or self.wide else self.choice(2, 3, 3, 6)
        self.real: Any = np.float16 if self.chance(0.12) else np.float32
        self.lowest = float(np.finfo(self.real).min)
        self.quantizing = self.choice(0, 0, 0.3, 0.95) if self.real == np.float32 else 0
        self.empties = self.chance(0.12)
        self.listing = self.choice(0.3, 1) if self.chance(0.1) else 0

    def chance(self, probability: float = 0.5) -> bool:
        return self.dice.random() < probability

    def between(self, low: int, high: int) -> int:
        need(low <= high)
        return self.dice.randint(low, high)

    def choice(self, *options: Any) -> Any:
        need(options)
        return self.dice.choice(options)

    def some_axes(self, rank: int, count: int) -> list[int]:
        return self.dice.sample(range(rank), min(count, rank))

    def axis(self, axis: int, rank: int) -> int:
        """Counted from either end."""
        return axis - rank if self.chance() else axis

    def size(self, low: int, high: int) -> Sizes:
        """Neighbouring runs often share it, so that only part of a plan changes."""
        sizes, varies = [self.between(low, high)], self.runs > 2 and self.chance(0.7)
        for _ in range(self.runs - 1):
            least = self.choice(0, 1) if self.empties else 1
            fresh = least if low <= 1 and self.chance(0.2) else self.between(low, high)
            sizes.append(fresh if varies and self.chance(0.7) else sizes[-1])
        return tuple(sizes)

    def positive_size(self, low: int, high: int) -> Sizes:
        return tuple(max(size, 1) for size in self.size(low, high))

    def thinned(self, sizes: Axes) -> list[int | Sizes]:
        """Sizes that broadcast to `sizes`."""
        return [size if self.chance(0.6) else 1 for size in sizes[self.between(0, len(sizes)) :]]

    def normal(self, shape: int | Shape, deviation: float = 1) -> Array:
        return np.asarray(self.rng.standard_normal(shape, np.float32) * deviation, self.real)

    def fresh_name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def constant(self, data: Any) -> Value:
        """Python's floats take the graph's real type, and its integers and lists are int64."""
        if isinstance(data, Value):
            return data
        dtype = {float: self.real, int: np.int64, list: np.int64}.get(type(data))
        stored = np.asarray(data, dtype)
        value = Value(self.fresh_name(), [stored] * self.runs, stored)
        value.is_listed = stored.size > 0 and self.chance(self.listing)
        if value.is_listed and stored.dtype in FLOATS and stored.size > 8 and self.chance(0.3):
            value.arrays[self.between(0, self.runs - 1)] = stored / 2
        return value

    def shapes(self, sizes: Axes) -> list[Shape]:
        return [
            tuple(size if isinstance(size, int) else size[run] for size in sizes)
            for run in range(self.runs)
        ]

    def given(self, arrays: Sequence[Any]) -> Value:
        return Value(self.fresh_name(), [np.asarray(array) for array in arrays])

    def input(self, sizes: Axes, fill: Fill | None = None) -> Value:
        shapes = self.shapes(sizes)
        need(max(map(math.prod, shapes)) <= self.most)
        return self.given([(fill or self.normal)(shape) for shape in shapes])

    def operand(self, sizes: Axes, fill: Fill | None = None) -> Value:
        """Mostly a constant where the sizes allow one, and otherwise an input."""
        shapes = self.shapes(sizes)
        if len(set(shapes)) == 1 and self.chance(0.7):
            return self.constant(np.asarray((fill or self.normal)(shapes[0])))
        return self.input(sizes, fill)

    def shared(self, key: object, make: Callable[[], Array]) -> Value:
        """Weights that an earlier layer may have too."""
        if key not in self.weights or self.chance():
            self.weights[key] = self.constant(make())
        return self.weights[key]

    def pick(self, suits: Callable[[Value], object] = lambda _: True) -> Value:
        fitting = [value for value in self.pool if suits(value)]
        need(fitting)
        return fitting[-1] if self.chance(0.55) else self.choice(*fitting)

    def ops(
        self, wanted: Sequence[bool], kind: str, *given: Any, wild: bool = False, **attributes: Any
    ) -> list[Value]:
        """A node, with the outputs that are `wanted`. Only a `wild` one may give huge values."""
        operands = [None if each is None else self.constant(each) for each in given]
        while operands[-1] is None:
            operands.pop()
        inputs = [each.name if each else "" for each in operands]
        outputs = [self.fresh_name() if each else "" for each in wanted]
        proto = helper.make_node(kind, inputs, outputs, self.fresh_name(), **attributes)
        try:
            node = Node(self.opset, proto, operands)
            by_run = [node.evaluate(run) for run in range(self.runs)]
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            raise Reject from error
        sources = [each.is_size for each in node.operands if each.stored is None]
        for name, arrays in zip(filter(None, outputs), zip(*by_run, strict=True), strict=True):
            for array in arrays:
                need(array.ndim == arrays[0].ndim <= MOST_RANK and array.size <= self.most)
                is_real = array.dtype.kind == "f" and array.size
                need(wild or not is_real or np.abs(array).max() < MOST_MAGNITUDE)
            node.results.append(Value(name, arrays))
            node.results[-1].is_size = kind == "Shape" or (any(sources) and all(sources))
        self.nodes.append(node)
        return node.results

    def op(self, kind: str, *given: Any, **attributes: Any) -> Value:
        return self.ops([True], kind, *given, **attributes)[0]

    def with_axes(self, kind: str, x: Value, axes: list[int], **attributes: Any) -> Value:
        """For operators whose axes were once an attribute."""
        if self.opset >= (18 if kind in ("ReduceMean", "ReduceMax") else 13):
            return self.op(kind, x, axes, **attributes)
        need(axes)
        return self.op(kind, x, axes=axes, **attributes)

    def size_of(self, x: Value, axis: int) -> Value:
        """A vector of one size, read from the shape at run time."""
        shape = self.op("Shape", x)
        if self.chance():
            return self.op("Gather", shape, [self.axis(axis, x.rank)])
        if self.chance():
            return self.op("Slice", shape, [axis], [axis + 1])
        return self.with_axes("Unsqueeze", self.op("Gather", shape, axis), [0])

    def broadcasts(self, a: Value, b: Value) -> bool:
        pairs = [(p.shape, q.shape) for p, q in zip(a.arrays, b.arrays, strict=True)]
        try:
            return all(math.prod(np.broadcast_shapes(*pair)) <= self.most for pair in pairs)
        except ValueError:
            return False

    def partner(self, x: Value) -> Value:
        """An operand that broadcasts with `x`, and sometimes stretches it."""
        if self.chance():
            return self.choice(*[each for each in self.pool if self.broadcasts(x, each)] or [x])
        if self.chance(0.85):
            return self.operand(self.thinned(x.sizes))
        stretched = [self.size(1, 3) if dim == 1 else 1 for dim in x.dims]
        return self.operand([*[2] * self.chance(0.3), *stretched])
