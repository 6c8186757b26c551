"""Softmax, the norms and rotary embedding, against the CPU provider."""

from typing import Any

import numpy as np
import pytest
from builder import Builder
from kernels import kernels_used
from sessions import check, host_ops, on_quoin

MICROSOFT: dict[str, Any] = {"domain": "com.microsoft"}
TOLERANCE = 3e-5


def number(value: float) -> Any:
    return np.array(value, np.float32)


@pytest.mark.parametrize("opset", [11, 21])
@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("after_conv", [False, True])
def test_softmax(rng: np.random.Generator, after_conv: bool, axis: int, opset: int) -> None:
    b = Builder(rng)
    x = b.input(b.values([2, 5, 3, 19]))
    if after_conv:
        x = b.node("Conv", x, b.values([7, 5, 1, 1]))
    model = b.model(b.node("Softmax", x, axis=axis))
    model.opset_import[0].version = opset
    check(model, b.feeds, 1e-6)


@pytest.mark.parametrize("axis", [-1, 1])
@pytest.mark.parametrize(
    "op", ["LayerNormalization", "SimplifiedLayerNormalization", "RMSNormalization"]
)
def test_norm(rng: np.random.Generator, op: str, axis: int) -> None:
    b = Builder(rng)
    shape = [2, 3, 37]
    constants = [b.values(shape[axis:]) for _ in range(2 if op == "LayerNormalization" else 1)]
    model = b.model(b.node(op, b.input(b.values(shape)), *constants, axis=axis, epsilon=0.01))
    model.opset_import[0].version = 23
    check(model, b.feeds, TOLERANCE)


def test_norm_with_a_scale_that_broadcasts(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.input(b.values([2, 3, 8]))
    y = b.node("LayerNormalization", x, b.values([3, 1]), b.values([8]), axis=1)
    check(b.model(y), b.feeds, TOLERANCE)


@pytest.mark.parametrize("skip_shape", [[2, 3, 37], [1, 3, 37], [3, 37]])
@pytest.mark.parametrize("with_bias", [False, True])
@pytest.mark.parametrize("op", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_skip_norm(
    rng: np.random.Generator, op: str, with_bias: bool, skip_shape: list[int]
) -> None:
    b = Builder(rng)
    x, skip = b.input(b.values([2, 3, 37])), b.input(b.values(skip_shape))
    constants = [b.values([37]) for _ in range(1 + (op == "SkipLayerNormalization") + with_bias)]
    y, _, _, total = b.multiple(4, op, x, skip, *constants, **MICROSOFT)
    b.nodes[-1].output[1:3] = ["", ""]
    check(b.model(y, total), b.feeds, TOLERANCE)


@pytest.mark.parametrize("constants", [0, 1, 2])
@pytest.mark.parametrize("inverse", [None, "Reciprocal", "Div"])
@pytest.mark.parametrize("centres", [False, True])
def test_spelt_out_norm(
    rng: np.random.Generator, centres: bool, inverse: str | None, constants: int
) -> None:
    b = Builder(rng)
    axes = np.array([b.pick(-1, 2)], np.int64)
    x = b.input(b.values([2, 3, 37]))
    if centres:
        x = b.node("Sub", x, b.node("ReduceMean", x, axes))
    square = b.node("Pow", x, number(2)) if constants else b.node("Mul", x, x)
    root = b.node("Sqrt", b.node("Add", b.node("ReduceMean", square, axes), number(0.01)))
    if inverse is None:
        y = b.node("Div", x, root)
    else:
        y = b.node("Mul", x, b.node(inverse, *[number(1)] * (inverse == "Div"), root))
    for op in ["Mul", "Add"][:constants]:
        y = b.node(op, *b.pick((y, b.values([37])), (b.values([37]), y)))
    check(b.model(y), b.feeds, TOLERANCE)
    assert kernels_used(b.model(y), b.feeds) == ["layer norm" if centres else "rms norm"]


@pytest.mark.parametrize("change", ["axis", "power", "numerator", "escapes"])
def test_what_only_looks_like_a_norm(rng: np.random.Generator, change: str) -> None:
    b = Builder(rng)
    x = b.node("MatMul", b.input(b.values([2, 8, 8])), b.values([8, 8]) / 8)
    power = b.node("Pow", x, number(4 if change == "power" else 2))
    mean = b.node("ReduceMean", power, np.array([1 if change == "axis" else 2], np.int64))
    root = b.node("Sqrt", b.node("Add", mean, number(0.01)))
    y = b.node("Div", b.values([8]) if change == "numerator" else x, root)
    check(b.model(y, *[mean] * (change == "escapes")), b.feeds, TOLERANCE, fallback=True)


def test_norm_whose_mean_is_read_stays_on_the_host(rng: np.random.Generator) -> None:
    b = Builder(rng)
    outputs = b.multiple(2, "LayerNormalization", b.input(b.values([3, 8])), b.values([8]))
    assert host_ops(check(b.model(*outputs), b.feeds, fallback=True)) == ["LayerNormalization"]


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 12])
@pytest.mark.parametrize("offset", [False, True])
@pytest.mark.parametrize("shape", [[2, 5, 3 * 20], [2, 3, 5, 20]])
def test_microsoft_rotary(
    rng: np.random.Generator, shape: list[int], offset: bool, turned: int, interleaved: int
) -> None:
    b = Builder(rng)
    x = b.input(b.values(shape))
    ids = b.input(np.array([3], np.int64) if offset else rng.integers(0, 9, [2, 5]))
    tables = [b.values([9, (turned or 20) // 2]) for _ in range(2)]
    sizes = {"rotary_embedding_dim": turned, "num_heads": 3} if turned else {}
    y = b.node("RotaryEmbedding", x, ids, *tables, interleaved=interleaved, **sizes, **MICROSOFT)
    check(b.model(y), b.feeds)


@pytest.mark.parametrize("position", [-1, 9, 2**32])
def test_position_outside_the_tables(rng: np.random.Generator, position: int) -> None:
    b = Builder(rng)
    x, ids = b.input(b.values([1, 1, 8])), b.input(np.array([[position]], np.int64))
    y = b.node("RotaryEmbedding", x, ids, b.values([9, 4]), b.values([9, 4]), **MICROSOFT)
    with pytest.raises(Exception, match="position"):
        on_quoin(b.model(y)).run(None, b.feeds)
