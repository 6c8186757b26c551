"""Conversions, arithmetic and activations, each on its own."""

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


@pytest.mark.parametrize("case", range(60))
def test_arithmetic_in_any_mix_of_types(rng: np.random.Generator, case: int) -> None:
    b = Builder(rng)
    shape, op = random_shape(b), b.pick("Add", "Sub", "Mul", "Div", "Min", "Max", "Sum")

    def operand(dims: list[int], constant: bool) -> str:
        dtype = b.pick(np.float32, *CODE_TYPES)
        values = b.values(dims, dtype)
        if op == "Div":
            return b.input(np.array(2.0 ** b.rng.integers(-2, 3, dims), np.float32))
        x = b.name(values) if constant else b.input(values)
        return x if dtype == np.float32 else b.dequantize(x, b.quantization(dtype, -5))

    count = b.between(1, 3) if op in ("Min", "Max", "Sum") else 2
    shapes = [[b.pick(1, n, n) for n in shape[b.between(0, len(shape)) :]] for _ in range(count)]
    y = b.node(op, *(operand(dims, i == 1 and case % 3 == 0) for i, dims in enumerate(shapes)))
    check(b.model(b.qdq(y, b.pick(*CODE_TYPES)) if case % 2 else y), b.feeds)


@pytest.mark.parametrize("dtype", CODE_TYPES)
@pytest.mark.parametrize("op", ["Add", "Mul", "Sigmoid", "LeakyRelu"])
def test_qlinear_forms(rng: np.random.Generator, op: str, dtype: Any) -> None:
    b = Builder(rng)
    operands: list[Any] = []
    for shape in [[3, 5, 7], [5, 1]][: 2 if op in ("Add", "Mul") else 1]:
        q = b.quantization(dtype, -5)
        operands += [b.input(b.values(shape, dtype)), q.scale, q.zero_point]
    q = b.quantization(dtype, -4)
    y = b.node(f"QLinear{op}", *operands, q.scale, q.zero_point, domain="com.microsoft")
    y = b.node("DequantizeLinear", y, q.scale, q.zero_point, domain="com.microsoft")
    # The CPU provider adds the zero point before it rounds, which moves some ties.
    check(b.model(y), b.feeds, tolerance=float(q.scale))


@pytest.mark.parametrize("op", ["Gelu", "BiasGelu", "FastGelu", "QuickGelu"])
def test_microsoft_activations(rng: np.random.Generator, op: str) -> None:
    b = Builder(rng)
    bias = [b.values([9])] if op in ("BiasGelu", "FastGelu") else []
    y = b.node(op, b.input(b.values([4, 9])), *bias, domain="com.microsoft")
    check(b.model(y), b.feeds, tolerance=1e-5)


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("rank", [2, 3, 4, 5])
def test_batch_normalization(rng: np.random.Generator, rank: int, quantized: bool) -> None:
    b = Builder(rng)
    x = b.input(b.values([2, 5, 3, 4, 2][:rank]))
    variance = (4.0 ** rng.integers(-1, 2, 5)).astype(np.float32)
    vectors = [b.values([5]), b.values([5]), b.values([5]), variance]
    y = b.node("BatchNormalization", b.qdq(x) if quantized else x, *vectors, epsilon=0.0)
    y = b.node("Relu", y)
    check(b.model(b.qdq(y) if quantized else y), b.feeds)


def test_integer_arithmetic_still_wraps(rng: np.random.Generator) -> None:
    b = Builder(rng)
    y = b.node("Add", *(b.input(b.values([50], np.uint8)) for _ in range(2)))
    check(b.model(y), b.feeds, fallback=True)
