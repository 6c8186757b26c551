"""MatMulNBits, and products after a blocked DequantizeLinear."""

from typing import Any

import numpy as np
import onnx
import pytest
from builder import Builder
from sessions import Array, assert_same, check, host_ops, on_quoin, parts, reference


def pack(codes: Array, bits: int) -> Array:
    """Along the last axis, low nibble first."""
    if bits == 8:
        return codes.astype(np.uint8)
    even = np.pad(codes & 15, [(0, 0)] * (codes.ndim - 1) + [(0, codes.shape[-1] % 2)])
    return np.array(even[..., ::2] | even[..., 1::2] << 4, np.uint8)


def nbits(
    b: Builder, x: str, k: int, n: int, bits: int, level: int, real: Any = np.float32
) -> tuple[str, Array, Array]:
    """A random node, with the weights [k, n] and the bias that it stands for."""
    block = b.pick(32, 64, 128)
    blocks = -(-k // block)
    codes = b.rng.integers(0, 1 << bits, (n, blocks, block))
    zero_points = b.rng.integers(0, 1 << bits, (n, blocks))
    scales = np.array(2.0 ** -b.rng.integers(bits, bits + 3, (n, blocks)), real)
    given = b.pick("", pack(zero_points, bits), zero_points.astype(real))
    if isinstance(given, str):
        zero_points[:] = 1 << bits - 1
    bias = b.values([n]).astype(real) * b.between(0, 1)
    operands = [x, pack(codes, bits), scales, given, "", bias if bias.any() else ""]
    attributes = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": level}
    y = b.node("MatMulNBits", *operands, domain="com.microsoft", **attributes)
    weights = (codes - zero_points[..., None]) * scales[..., None].astype(float)
    return y, weights.reshape(n, -1)[:, :k].T, bias


def exact_codes(b: Builder, shape: list[int]) -> Array:
    """Each 32 values have 127 times a power of two as their largest, so they lose nothing."""
    x = b.rng.integers(-127, 128, shape).astype(float)
    x[..., ::32] = 127
    exponents = b.rng.integers(-7, -4, [*shape[:-1], -(-shape[-1] // 32)])
    return np.array(x * np.repeat(2.0**exponents, 32, axis=-1)[..., : shape[-1]])


@pytest.mark.parametrize("real", [np.float32, np.float16])
@pytest.mark.parametrize("level", [0, 1, 2, 3, 4])
@pytest.mark.parametrize("bits", [4, 8])
def test_matmul_nbits(rng: np.random.Generator, bits: int, level: int, real: Any) -> None:
    for _ in range(3):
        b = Builder(rng)
        k, n = b.between(1, 300), b.between(1, 70)
        shape = [*b.pick([], [1], [2, 9]), k]
        x = (exact_codes(b, shape) if level == 4 else rng.normal(size=shape)).astype(real)
        y, weights, bias = nbits(b, b.input(x), k, n, bits, level, real)
        expected = x.astype(float) @ weights + bias
        tolerance = 1e-4 if real == np.float32 else np.abs(expected).max() / 1000
        assert_same(on_quoin(b.model(y)).run(None, b.feeds), [expected.astype(real)], tolerance)


def test_an_outlier_spares_the_other_blocks(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.input(np.array([[1000] + [1] * 63], np.float32))
    operands = x, pack(np.array([[[8] * 32, [9] * 32]]), 4), np.ones(2, np.float32)
    attributes = {"K": 64, "N": 1, "block_size": 32, "accuracy_level": 4}
    y = b.node("MatMulNBits", *operands, domain="com.microsoft", **attributes)
    assert_same(on_quoin(b.model(y)).run(None, b.feeds), [np.array([[32]], np.float32)], 1e-5)


@pytest.mark.parametrize("rows", [0, 1, 30])
def test_products_that_share_an_input(rng: np.random.Generator, rows: int) -> None:
    b = Builder(rng)
    x = exact_codes(b, [1, rows, 160])
    name = b.input(x.astype(np.float32))
    outputs, expected = [], []
    for bits, level, n in [(4, 4, 96), (8, 4, 33), (4, 0, 5), (4, 4, 32)]:
        y, weights, bias = nbits(b, name, 160, n, bits, level)
        addend = b.values([n])
        outputs.append(b.node("Add", addend, y))
        expected.append(np.array(x @ weights + bias + addend, np.float32))
    assert_same(on_quoin(b.model(*outputs)).run(None, b.feeds), expected, 1e-4)


def constant(b: Builder, codes: Array, element: int) -> str:
    bits = 4 if element in (onnx.TensorProto.INT4, onnx.TensorProto.UINT4) else 8
    name = f"codes{len(b.constants)}"
    raw = pack(codes.ravel(), bits).tobytes()
    b.constants.append(
        onnx.TensorProto(name=name, data_type=element, dims=codes.shape, raw_data=raw)
    )
    return name


@pytest.mark.parametrize("op", ["MatMul", "Gemm"])
@pytest.mark.parametrize(
    ("element", "low", "high"),
    [("INT4", -8, 8), ("UINT4", 0, 16), ("INT8", -128, 128), ("UINT8", 0, 256)],
)
def test_blocked_dequantize(
    rng: np.random.Generator, op: str, element: str, low: int, high: int
) -> None:
    for draw in range(6):
        b = Builder(rng)
        k, n = b.between(1, 200), b.between(1, 40)
        transposed = op == "Gemm" and draw >= 3
        block = b.pick(32, 64, 0 if high <= 16 else 128)
        axis = int(transposed == (block != 0))
        shape = [-(-k // block), n][:: -1 if transposed else 1] if block else [n]
        code_type = getattr(onnx.TensorProto, element)
        codes = constant(b, rng.integers(low, high, (n, k) if transposed else (k, n)), code_type)
        operands: list[Any] = [codes, np.array(2.0 ** -rng.integers(6, 9, shape), np.float32)]
        if draw % 3 != 0:
            operands.append(constant(b, rng.integers(low, high, shape) * (draw % 3 - 1), code_type))
        weights = b.node("DequantizeLinear", *operands, axis=axis, block_size=block)
        x = b.input(b.values([b.between(1, 12), k]))
        if op == "Gemm":
            y = b.node(op, x, weights, b.values([n]), transB=int(transposed))
        else:
            y = b.node(op, x, weights)
        session = check(b.model(y), b.feeds, tolerance=1e-4)
        assert parts(session) == [["DequantizeLinear", op]]


def test_fractional_zero_points_stay_on_the_host(
    rng: np.random.Generator, capfd: pytest.CaptureFixture[str]
) -> None:
    b = Builder(rng)
    operands = b.values([2, 1, 16], np.uint8), np.ones(2, np.float32), np.full(2, 7.5, np.float32)
    attributes = {"K": 32, "N": 2, "block_size": 32, "domain": "com.microsoft"}
    model = b.model(b.node("MatMulNBits", b.input(b.values([3, 32])), *operands, **attributes))
    session = on_quoin(model, fallback=True, log_level=1)
    assert host_ops(session) == ["MatMulNBits"]
    assert "zero point is not one of" in capfd.readouterr().err
    assert_same(session.run(None, b.feeds), reference(model, b.feeds), 1e-4)
