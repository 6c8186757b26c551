"""Conversions, and QDQ Add and activations, each on its own."""

from typing import Any

import numpy as np
import pytest
from builder import CODE_TYPES, Builder
from sessions import check


def random_shape(b: Builder) -> list[int]:
    return [b.between(1, 9) for _ in range(b.between(1, 4))]


@pytest.mark.parametrize("case", range(20))
def test_quantize_and_dequantize(rng: np.random.Generator, case: int) -> None:
    b = Builder(rng)
    shape = random_shape(b)
    axis = b.between(-len(shape), len(shape) - 1)
    q = b.quantization(b.pick(*CODE_TYPES), -5, shape[axis], axis if case % 2 else None)
    q.scale *= np.float32(1.1)
    codes = b.quantize(b.input(b.values(shape)), q)
    check(b.model(codes, b.dequantize(codes, q)), b.feeds)


@pytest.mark.parametrize("spread", [0, 1, 100])
@pytest.mark.parametrize("centre", [-5, 0, 5])
def test_dynamic_quantize(rng: np.random.Generator, centre: int, spread: int) -> None:
    b = Builder(rng)
    x = b.input(rng.normal(centre, spread, [3, 1000]).astype(np.float32))
    check(b.model(*b.multiple(3, "DynamicQuantizeLinear", x)), b.feeds)


@pytest.mark.parametrize("output_type", CODE_TYPES)
@pytest.mark.parametrize("input_type", CODE_TYPES)
@pytest.mark.parametrize(
    "op",
    ["Abs", "Clip", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"],
)
def test_activation(rng: np.random.Generator, op: str, input_type: Any, output_type: Any) -> None:
    b = Builder(rng)
    codes = b.input(np.arange(256).astype(input_type))
    bounds = [np.array(-1, np.float32), np.array(2, np.float32)] if op == "Clip" else []
    attributes = {"alpha": 0.3} if op in ("LeakyRelu", "HardSigmoid") else {}
    y = b.node(op, b.dequantize(codes, b.quantization(input_type, -5)), *bounds, **attributes)
    q = b.quantization(output_type, -5)
    q.scale *= np.float32(1.1)
    # The CPU provider approximates the curved functions, which can tip a near tie.
    tolerance = int(op in ("Gelu", "HardSwish", "Sigmoid", "Tanh"))
    check(b.model(b.quantize(y, q)), b.feeds, tolerance)


@pytest.mark.parametrize("case", range(20))
def test_prelu(rng: np.random.Generator, case: int) -> None:
    b = Builder(rng)
    shape, dtype = random_shape(b), b.pick(*CODE_TYPES)
    axis = b.between(0, len(shape) - 1)
    slope_shape = [b.pick(1, shape[axis], shape[axis])] + [1] * (len(shape) - 1 - axis)
    slopes = b.values(slope_shape) if case % 2 else b.weights(slope_shape, exponent=-6)
    y = b.node("PRelu", b.qdq(b.input(b.values(shape)), dtype), slopes)
    check(b.model(b.qdq(y, dtype)), b.feeds)


@pytest.mark.parametrize("case", range(20))
def test_add(rng: np.random.Generator, case: int) -> None:
    b = Builder(rng)
    shape, dtype = random_shape(b), b.pick(*CODE_TYPES)
    other = b.values([b.pick(1, size) for size in shape[b.between(0, len(shape)) :]], dtype)
    operands = [b.input(b.values(shape, dtype)), b.input(other) if case % 2 else other]
    y = b.node("Add", *(b.dequantize(x, b.quantization(dtype, -5)) for x in operands))
    check(b.model(b.qdq(b.node("Relu", y) if case % 3 == 0 else y, dtype)), b.feeds)
