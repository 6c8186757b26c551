"""Operands that make a result larger than the layer or pattern before them."""

import numpy as np
import pytest
from agreement import LOWEST, agree, floats, integers
from builder import Builder

SIZES = [(5, 5), (1, 1), (1, 7), (6, 1), (5, 5)]


@pytest.mark.parametrize("gate", ["Sigmoid", "HardSigmoid", "Relu", None])
@pytest.mark.parametrize("op", ["Mul", "Add", "Sub", "Max"])
@pytest.mark.parametrize("order", [1, -1])
def test_squeeze_and_excitation_with_open_sizes(
    rng: np.random.Generator, gate: str | None, op: str, order: int
) -> None:
    b = Builder(rng)
    x = b.input(b.values([1, 8, 5, 5]))
    for axis, size in zip(b.inputs[0].type.tensor_type.shape.dim, (1, 8), strict=False):
        axis.dim_value = size
    y = b.node("Conv", b.node("GlobalAveragePool", x), b.values([8, 8, 1, 1]) / 4)
    model = b.model(b.node(op, *[x, b.node(gate, y) if gate else y][::order]))
    agree(model, *({x: b.values([1, 8, *size])} for size in SIZES), takes=["Conv"])


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("quantized", [False, True])
def test_an_operand_stretches_a_convolution_in_some_runs(
    rng: np.random.Generator, op: str, quantized: bool
) -> None:
    b = Builder(rng)
    x, other = (b.input(b.values([1, 8, 1, 1])) for _ in range(2))
    if quantized:
        y = b.qdq(b.node(op, b.qdq(x), b.weights([8, 8, 1, 1], int(op == "ConvTranspose"))))
        y = b.qdq(b.node("Add", y, b.qdq(other)), exponent=-3)
    else:
        y = b.node("Add", b.node("Relu", b.node(op, x, b.values([8, 8, 1, 1]))), other)
    shapes = [
        ([1, 8, 4, 3], [1, 8, 4, 3]),
        ([1, 8, 1, 3], [1, 8, 4, 3]),
        ([1, 8, 4, 1], [1, 1, 1, 3]),
        ([1, 8, 4, 3], [2, 8, 4, 3]),
        ([2, 8, 4, 3], [1, 8, 1, 1]),
    ]
    agree(b.model(y), *({x: b.values(p), other: b.values(q)} for p, q in shapes), takes=[op])


@pytest.mark.parametrize("op", ["MatMul", "Gemm"])
@pytest.mark.parametrize("columns", [1, 6])
def test_an_operand_stretches_a_product_in_some_runs(
    rng: np.random.Generator, op: str, columns: int
) -> None:
    b = Builder(rng)
    x, other = b.input(b.values([1, 4])), b.input(b.values([5, 6]))
    model = b.model(b.node("Mul", b.node("Relu", b.node(op, x, b.values([4, columns]))), other))
    rows = [(1, 5), (5, 5), (5, 1), (1, 1), (1, 5)]
    agree(model, *({x: b.values([m, 4]), other: b.values([n, 6])} for m, n in rows))


def spelt_norm(b: Builder, x: str, centred: bool = False, epsilon_rank: int = 0) -> str:
    if centred:
        x = b.node("Sub", x, b.node("ReduceMean", x, integers([-1])))
    variance = b.node("ReduceMean", b.node("Pow", x, floats(2)), integers([-1]))
    epsilon = np.full([1] * epsilon_rank, 1e-6, np.float32)
    return b.node("Div", x, b.node("Sqrt", b.node("Add", variance, epsilon)))


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_gain_stretches_a_norm_of_one_element(rng: np.random.Generator, dynamic: bool) -> None:
    b = Builder(rng)
    y = b.node("Mul", spelt_norm(b, b.input(floats([[1]]), dynamic)), floats([1, 2, 3]))
    agree(b.model(y), b.feeds, literal=[[1, 2, 3]])


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(
    ("shape", "gain", "bias", "epsilon_rank"),
    [
        ([2, 1], [3], [3], 0),
        ([2, 1], [1], [3], 0),
        ([1, 3], [4, 3], [3], 0),
        ([2, 3], [1, 1, 3], [3], 0),
        ([2, 3], [3], [2, 1, 3], 0),
        ([2, 3], [2, 1], [1], 0),
        ([2, 3], [3], [3], 4),
    ],
)
def test_operands_of_a_spelt_norm_broadcast(
    rng: np.random.Generator,
    centred: bool,
    shape: list[int],
    gain: list[int],
    bias: list[int],
    epsilon_rank: int,
) -> None:
    b = Builder(rng)
    y = spelt_norm(b, b.input(b.values(shape)), centred, epsilon_rank)
    model = b.model(b.node("Add", b.node("Mul", y, b.values(gain)), b.values(bias)))
    # The host makes LayerNormalization of these itself, and so loses their broadcasting.
    agree(model, b.feeds, optimized=not (centred and (gain[0] > shape[-1] == 1 or epsilon_rank)))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("masking", ["Add", "Where"])
@pytest.mark.parametrize(
    ("query", "keys", "mask"),
    [
        ([1, 4], 3, [5, 3]),
        ([1, 4], 3, [2, 5, 3]),
        ([1, 2, 4], 3, [6, 1, 3]),
        ([1, 1, 2, 4], 3, [2, 3, 2, 3]),
        ([2, 4], 1, [2, 3]),
    ],
)
def test_a_mask_stretches_the_scores(
    rng: np.random.Generator,
    dynamic: bool,
    masking: str,
    query: list[int],
    keys: int,
    mask: list[int],
) -> None:
    b = Builder(rng)
    shapes = (query, [*query[:-2], 4, keys], [*query[:-2], mask[-1], 2])
    q, k, v = (b.input(b.values(shape) / 4, dynamic) for shape in shapes)
    scores = b.node("MatMul", q, k)
    if masking == "Add":
        scores = b.node("Add", scores, b.input(b.values(mask), dynamic))
    else:
        scores = b.node("Where", b.input(b.values(mask) > -2, dynamic), scores, floats(LOWEST))
    agree(b.model(b.node("MatMul", b.node("Softmax", scores), v)), b.feeds)


@pytest.mark.parametrize("rank", [1, 3, 5])
def test_a_factor_of_one_element_adds_axes(rng: np.random.Generator, rank: int) -> None:
    b = Builder(rng)
    half = np.full([1] * rank, 0.5, np.float32)
    q, k, v = (b.input(b.values([3, 3]) / 4) for _ in range(3))
    weights = b.node("Softmax", b.node("Mul", b.node("MatMul", q, k), half))
    error_function = b.node("Erf", b.node("Div", q, floats(2**0.5)))
    gelu = b.node("Mul", b.node("Mul", q, b.node("Add", error_function, floats(1))), half)
    agree(b.model(b.node("MatMul", weights, v), gelu), b.feeds)
