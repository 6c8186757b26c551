"""Formulas that resemble an activation, scales near the ends of f32, and edge conventions."""

from collections.abc import Callable

import numpy as np
import pytest
from agreement import agree, floats, in_opset, integers
from builder import Builder

INT64_MAX = 2**63 - 1


def silu(b: Builder, x: str) -> str:
    return b.node("Mul", x, b.node("Sigmoid", x))


def hard_swish(b: Builder, x: str) -> str:
    ramp = b.node("Clip", b.node("Add", x, floats(3)), floats(0), floats(6))
    return b.node("Div", b.node("Mul", x, ramp), floats(6))


def gelu(b: Builder, x: str) -> str:
    twice = b.node("Add", b.node("Erf", b.node("Div", x, floats(2**0.5))), floats(1))
    return b.node("Mul", b.node("Mul", x, twice), floats(0.5))


ACTIVATIONS = pytest.mark.parametrize("activation", [silu, hard_swish, gelu])
Activation = Callable[[Builder, str], str]


def after_a_product(b: Builder, values: list[float]) -> str:
    """The values themselves, from a layer that a formula can be fused into."""
    return b.node("MatMul", b.input(floats(values)[:, None]), floats([[1]]))


def test_a_small_term_after_hard_swish(rng: np.random.Generator) -> None:
    b = Builder(rng)
    y = b.node("Add", hard_swish(b, after_a_product(b, [-5])), floats(1e-7))
    agree(b.model(b.node("Div", floats(1), y)), b.feeds, literal=[[1e7]])


@ACTIVATIONS
@pytest.mark.parametrize("op", ["Add", "Sub", "Max"])
@pytest.mark.parametrize("term", [1e-7, 1e-12])
def test_a_small_term_is_kept(
    rng: np.random.Generator, activation: Activation, op: str, term: float
) -> None:
    b = Builder(rng)
    y = b.node(op, activation(b, after_a_product(b, [0, 1, 30])), floats(term))
    agree(b.model(b.node("Reciprocal", y)), b.feeds)


@ACTIVATIONS
@pytest.mark.parametrize(("centre", "reach"), [(16, 3), (-50, 20), (0.1, 0.05), (3000, 100)])
def test_a_bump_is_kept(
    rng: np.random.Generator, activation: Activation, centre: float, reach: float
) -> None:
    b = Builder(rng)
    x = after_a_product(b, [centre + reach * step for step in (-2, -1, -0.5, 0, 0.5, 1, 2)])
    distance = b.node("Abs", b.node("Sub", x, floats(centre)))
    bump = b.node("Relu", b.node("Sub", floats(reach), distance))
    agree(b.model(b.node("Add", activation(b, x), bump)), b.feeds)


@ACTIVATIONS
def test_a_clamp_far_out_is_kept(rng: np.random.Generator, activation: Activation) -> None:
    b = Builder(rng)
    y = activation(b, after_a_product(b, [1, 5e37]))
    agree(b.model(b.node("Min", y, floats(2e37))), b.feeds)


@pytest.mark.parametrize("added", ["constant vector", "constant matrix", "input"])
@pytest.mark.parametrize(
    ("alpha", "beta", "x", "w", "c"),
    [
        (1, 1e-30, 1e10, 1, 1e10),
        (1, 1e-30, 1e10, 1e10, 1e10),
        (1e-30, 1, 1e10, 1e10, 1e-10),
        (1e-30, 1, 1e20, 1e-20, 1e-30),
        (1e30, 1, 1e-20, 1e10, 1e20),
        (1e-25, 1e25, 1e15, 1e10, 1e-25),
        (1e25, 1e-25, 1e-15, 1e-10, 1e25),
        (0, 1, 1, 1, 1),
    ],
)
def test_the_factors_of_gemm_stay_in_range(
    rng: np.random.Generator, added: str, alpha: float, beta: float, x: float, w: float, c: float
) -> None:
    b = Builder(rng)
    shapes = [3, 4], [4, 5], [5] if added == "constant vector" else [3, 5]
    rows, weights, term = (
        floats(rng.uniform(1, 2, shape) * size)
        for shape, size in zip(shapes, (x, w, c), strict=True)
    )
    operands = b.input(rows), weights, b.input(term) if added == "input" else term
    y = b.node("Gemm", *operands, alpha=float(alpha), beta=float(beta))
    agree(b.model(y), b.feeds, atol=0)


@pytest.mark.parametrize(
    ("x", "first", "second"), [(1e30, 1e-25, 1e-25), (1e-30, 1e25, 1e25), (1e-20, 1e30, 1e10)]
)
def test_factors_in_a_row_stay_in_range(
    rng: np.random.Generator, x: float, first: float, second: float
) -> None:
    b = Builder(rng)
    y = b.node("Mul", b.node("Mul", after_a_product(b, [x, -2 * x]), floats(first)), floats(second))
    agree(b.model(y), b.feeds, optimized=False, atol=0)


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_the_factors_of_attention_stay_in_range(rng: np.random.Generator, size: float) -> None:
    b = Builder(rng)
    q, k = (b.node("Mul", b.input(b.values([4, 4]) * size / 4), floats(1 / size)) for _ in "qk")
    weights = b.node("Softmax", b.node("MatMul", q, k))
    agree(b.model(b.node("MatMul", weights, b.input(b.values([4, 4])))), b.feeds, optimized=False)


def test_softmax_of_minus_infinity_is_nan(rng: np.random.Generator) -> None:
    b = Builder(rng)
    y = b.node("Softmax", b.input(floats([[-np.inf, -np.inf], [-np.inf, 0]])))
    agree(b.model(y), b.feeds, literal=[[np.nan, np.nan], [0, 1]])


@pytest.mark.parametrize("length", [1, 3, 16, 100])
@pytest.mark.parametrize(("opset", "axis"), [(21, -1), (21, 0), (12, 1)])
def test_softmax_of_rows_that_are_not_finite(
    rng: np.random.Generator, length: int, opset: int, axis: int
) -> None:
    b = Builder(rng)
    x = b.values([5, length])
    x[0], x[2, -1], x[3, 0], x[4, 1:] = -np.inf, np.inf, np.nan, -np.inf
    y = b.node("Softmax", b.input(x.T.copy() if axis == 0 else x), axis=axis)
    agree(in_opset(opset, b.model(y)), b.feeds)


def test_slice_backwards_to_the_largest_integer(rng: np.random.Generator) -> None:
    b = Builder(rng)
    y = b.node("Slice", b.input(floats([1, 2, 3])), *integers([[-1], [INT64_MAX], [0], [-1]]))
    agree(b.model(y), b.feeds, literal=[3, 2, 1])


@pytest.mark.parametrize("start", [-1, 1, INT64_MAX, -INT64_MAX - 1])
@pytest.mark.parametrize("end", [INT64_MAX, INT64_MAX - 1, 2**31 - 1, -INT64_MAX - 1])
@pytest.mark.parametrize("step", [-1, -2, 1])
def test_slice_with_extreme_bounds(
    rng: np.random.Generator, start: int, end: int, step: int
) -> None:
    b = Builder(rng)
    x = b.input(b.values([5, 2, 3]))
    bounds = integers([[start], [end], [0], [step]])
    sizes = b.node("Slice", b.node("Shape", x), *bounds)
    agree(b.model(b.node("Slice", x, *bounds), sizes), b.feeds)
