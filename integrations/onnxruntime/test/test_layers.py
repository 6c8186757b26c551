"""Random single convolutions and matrix products, in each form in which ONNX writes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from builder import CODE_TYPES, Builder, Quantization
from onnx import TensorProto
from sessions import assert_same, check, on_quoin, reference

CASES = range(40)


@dataclass
class Layer:
    op: str
    input_shape: list[int]
    weight_shape: list[int]
    attributes: dict[str, Any]
    channel_axis: int  # Of the weights.
    channels: int
    constant_weights: bool = True

    @property
    def bias_shape(self) -> list[int]:
        """For a separate Add."""
        return [self.channels] + [1] * (len(self.weight_shape) - 2) * ("Conv" in self.op)


def random_conv(b: Builder, op: str) -> Layer:
    axes = b.between(1, 2)

    def each_axis(low: int, high: int) -> list[int]:
        return [b.between(low, high) for _ in range(axes)]

    groups = b.pick(1, 1, 2, 5)
    inputs, outputs = b.pick((1, 1), (1, 2), (b.between(1, 9), b.between(1, 20)))
    kernel, strides, dilations = each_axis(1, 4), each_axis(1, 3), each_axis(1, 2)
    size = each_axis(7, 12)
    attributes: dict[str, Any] = {"group": groups, "strides": strides, "dilations": dilations}
    padding = b.pick("pads", "pads", "VALID", "SAME_UPPER", "SAME_LOWER")
    if padding == "pads":
        attributes["pads"] = each_axis(0, 3) + each_axis(0, 3)
    else:
        attributes["auto_pad"] = padding

    if op == "ConvTranspose":
        extra = [b.between(0, stride - 1) for stride in strides]
        if padding != "VALID" and b.pick(True, False, False):
            attributes.pop("pads", None)
            attributes["output_shape"] = [
                (i - 1) * s + (k - 1) * d + 1 + b.between(-3, s - 1)
                for i, s, k, d in zip(size, strides, kernel, dilations, strict=True)
            ]
        else:
            attributes["output_padding"] = extra
        weights = [groups * inputs, outputs, *kernel]
    else:
        if "SAME" in padding:
            # The CPU provider refuses dilation here, and crops where the stride exceeds the kernel.
            del attributes["dilations"]
            attributes["strides"] = [min(pair) for pair in zip(strides, kernel, strict=True)]
        weights = [groups * outputs, inputs, *kernel]
    shape = [b.between(1, 2), groups * inputs, *size]
    return Layer(op, shape, weights, attributes, int(op == "ConvTranspose"), groups * outputs)


def random_product(b: Builder, op: str) -> Layer:
    m, k, n = b.between(1, 20), b.between(1, 70), b.between(1, 70)
    constant = b.pick(True, False)
    if op == "Gemm":
        transposed = b.between(0, 1)
        shape = [n, k] if transposed else [k, n]
        return Layer(op, [m, k], shape, {"transB": transposed}, 1 - transposed, n, constant)
    batch = b.pick([], [], [3], [2, 1])
    rows = b.pick([], [m], [m], [3, m], [2, 3, m])
    return Layer(op, [*rows, k], [*batch, k, n], {}, len(batch) + 1, n, constant)


def random_layer(b: Builder, op: str) -> Layer:
    return random_conv(b, op) if "Conv" in op else random_product(b, op)


def weights_of(b: Builder, layer: Layer, dtype: Any) -> str:
    values = b.values(layer.weight_shape, dtype)
    return b.name(values) if layer.constant_weights else b.input(values, dynamic=False)


def weight_quantization(b: Builder, layer: Layer, dtype: Any) -> Quantization:
    axis = b.pick(None, layer.channel_axis, layer.channel_axis - len(layer.weight_shape))
    return b.quantization(dtype, -7, layer.weight_shape[layer.channel_axis], axis)


def maybe_clamp(b: Builder, y: str) -> str:
    low, high = np.array(-1.25, np.float32), np.array(6, np.float32)
    op, *bounds = b.pick([None], [None], ["Relu"], ["Clip", low, high], ["Clip", "", high])
    return y if op is None else b.node(op, y, *bounds)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MatMul", "Gemm"])
def test_float(rng: np.random.Generator, op: str, case: int) -> None:
    b = Builder(rng)
    layer = random_layer(b, op)
    operands = [b.input(b.values(layer.input_shape)), weights_of(b, layer, np.float32)]
    bias = b.pick(None, "added", None if op == "MatMul" else "operand")
    if bias == "operand":
        operands.append(b.name(b.values([layer.channels])))
    y = b.node(op, *operands, **layer.attributes)
    if bias == "added":
        y = b.node("Add", b.values(layer.bias_shape), y)
    check(b.model(maybe_clamp(b, y)), b.feeds)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("op", ["Conv", "ConvTranspose", "MatMul", "Gemm"])
def test_qdq(rng: np.random.Generator, op: str, exact: bool, case: int) -> None:
    b = Builder(rng)
    layer = random_layer(b, op)
    x_type, w_type, y_type = (b.pick(*CODE_TYPES) for _ in range(3))
    x_q, w_q = b.quantization(x_type, -5), weight_quantization(b, layer, w_type)
    y_q = b.quantization(y_type, -1)
    for q in () if exact else (x_q, w_q, y_q):
        q.scale *= rng.uniform(1, 2, q.scale.shape).astype(np.float32)

    operands = [
        b.dequantize(b.input(b.values(layer.input_shape, x_type)), x_q),
        b.dequantize(weights_of(b, layer, w_type), w_q),
    ]
    if op != "MatMul" and b.pick(True, True, False):
        scales = np.resize(x_q.scale * w_q.scale, layer.channels)
        codes = b.values([layer.channels], np.int32)
        operands.append(b.node("DequantizeLinear", codes, scales, axis=0))
    elif op != "MatMul" and exact and b.pick(True, False):
        operands.append(b.name(b.values([layer.channels])))
    y = maybe_clamp(b, b.node(op, *operands, **layer.attributes))
    if b.pick(True, True, False):
        check(b.model(b.quantize(y, y_q)), b.feeds, tolerance=0 if exact else 1)
    else:
        check(b.model(y), b.feeds, tolerance=0 if exact else 5e-3)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("op", ["QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger"])
def test_integer(rng: np.random.Generator, op: str, case: int) -> None:
    """Against a QDQ twin, as the CPU provider lacks some pairings and saturates on some CPUs."""
    b = Builder(rng)
    layer = random_layer(b, "Conv" if "Conv" in op else "MatMul")
    x_type, w_type, y_type = (b.pick(*CODE_TYPES) for _ in range(3))
    x_q, w_q = b.quantization(x_type, -5), weight_quantization(b, layer, w_type)
    x, w = b.input(b.values(layer.input_shape, x_type)), weights_of(b, layer, w_type)
    y_q = b.quantization(y_type, -1)
    bias = [b.values([layer.channels], np.int32)] if op == "QLinearConv" and case % 2 else []

    if "Integer" in op:
        x_q.scale[...] = w_q.scale[...] = 1
        zero_point = b.input(x_q.zero_point) if case % 2 else x_q.zero_point
        y = b.node(op, x, w, zero_point, w_q.zero_point, **layer.attributes)
    else:
        operands: list[Any] = [x, x_q.scale, x_q.zero_point, w, w_q.scale, w_q.zero_point]
        y = b.node(op, *operands, y_q.scale, y_q.zero_point, *bias, **layer.attributes)
    actual = on_quoin(b.model(y)).run(None, b.feeds)

    b.nodes.clear()
    real_bias = [codes.astype(np.float32) * x_q.scale * w_q.scale for codes in bias]
    y = b.node(layer.op, b.dequantize(x, x_q), b.dequantize(w, w_q), *real_bias, **layer.attributes)
    y = b.node("Cast", y, to=TensorProto.INT32) if "Integer" in op else b.quantize(y, y_q)
    assert_same(actual, reference(b.model(y), b.feeds))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("op", ["Gemm", "QGemm"])
def test_gemm_with_all_its_terms(rng: np.random.Generator, op: str, case: int) -> None:
    b = Builder(rng)
    m, k, n = b.between(1, 9), b.between(1, 30), b.between(1, 30)
    flips = {"transA": b.between(0, 1), "transB": b.between(0, 1)}
    shapes = [m, k][:: 1 - 2 * flips["transA"]], [k, n][:: 1 - 2 * flips["transB"]]
    alpha = b.pick(1.0, 0.5, 2.0)
    if op == "Gemm":
        c = b.values(b.pick([], [n], [m, 1], [m, n]))
        operands: list[Any] = [b.input(b.values(shapes[0])), b.values(shapes[1])]
        operands.append(b.input(c) if case % 2 else c)
        y = b.node(op, *operands, alpha=alpha, beta=b.pick(1.0, 0.0, -0.25), **flips)
    else:
        x_q, w_q, y_q = (b.quantization(np.uint8, exponent) for exponent in (-5, -7, -1))
        operands = [b.input(b.values(shapes[0], np.uint8)), x_q.scale, x_q.zero_point]
        operands += [b.values(shapes[1], np.uint8), w_q.scale, w_q.zero_point]
        operands += [
            b.values(b.pick([1], [n]), np.int32),
            *[y_q.scale, y_q.zero_point] * (case % 2),
        ]
        y = b.node(op, *operands, alpha=alpha, domain="com.microsoft", **flips)
    check(b.model(y), b.feeds)


@pytest.mark.parametrize("case", range(15))
@pytest.mark.parametrize("op", ["Conv", "MatMul"])
def test_dynamic_quantization(rng: np.random.Generator, op: str, case: int) -> None:
    b = Builder(rng)
    layer = random_layer(b, op)
    shape = layer.weight_shape if op == "Conv" else layer.weight_shape[-2:]
    x = b.input(rng.normal(b.pick(-3, 0, 3), 1, layer.input_shape).astype(np.float32))
    codes, scale, zero_point = b.multiple(3, "DynamicQuantizeLinear", x)
    outputs = []
    for _ in range(b.between(1, 3)):  # Attention's projections share one quantized input.
        # Seven bits keep the CPU provider's 16-bit sums from saturating.
        weights = b.values(shape, np.uint8 if op == "Conv" else b.pick(*CODE_TYPES)) // 2
        y = b.node(
            f"{op}Integer", codes, weights, zero_point, np.array(weights.max()), **layer.attributes
        )
        scales = np.array(rng.uniform(0.001, 0.01, b.pick((), layer.bias_shape)), np.float32)
        y = b.node("Mul", b.node("Cast", y, to=TensorProto.FLOAT), b.node("Mul", scale, scales))
        outputs.append(b.node("Add", y, b.values(layer.bias_shape)) if case % 2 else y)
    check(b.model(*outputs), b.feeds, tolerance=1e-4)


@pytest.mark.parametrize(
    ("auto_pad", "stride", "dilation", "pads"),
    [("SAME_UPPER", 2, 2, [1, 2]), ("SAME_LOWER", 2, 2, [2, 1]), ("SAME_UPPER", 5, 1, [0, 0])],
)
def test_same_padding_by_the_specification(
    rng: np.random.Generator, auto_pad: str, stride: int, dilation: int, pads: list[int]
) -> None:
    b = Builder(rng)
    operands = b.input(b.values([1, 2, 10])), b.name(b.values([4, 2, 3]))
    window = {"strides": [stride], "dilations": [dilation]}
    session = on_quoin(b.model(b.node("Conv", *operands, auto_pad=auto_pad, **window)))
    b.nodes.clear()
    explicit = b.model(b.node("Conv", *operands, pads=pads, **window))
    assert_same(session.run(None, b.feeds), reference(explicit, b.feeds))


def test_depthwise_transposed_scales_on_axis_0(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.qdq(b.input(b.values([1, 6, 5, 5])))
    y = b.node("ConvTranspose", x, b.weights([6, 2, 3, 3], axis=0), group=6, strides=[2, 2])
    check(b.model(b.qdq(y)), b.feeds)
