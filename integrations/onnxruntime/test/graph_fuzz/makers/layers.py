"""Convolutions and products in every form, and the tails that are fused into them."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from ..graph import Graph, Shape, need
from ..nodes import MICROSOFT, Value
from ..quantized import codes, parameters, reals, wrap_op

MOST_DEPTH = 1100


def weight_codes(g: Graph, shape: Shape, dtype: Any) -> Value:
    """They keep to 7 bits, so that the CPU provider cannot saturate without VNNI."""
    middle = 128 if dtype == np.uint8 else 0
    return g.shared((shape, dtype), lambda: g.rng.integers(middle - 64, middle + 64, shape, dtype))


def layer(g: Graph, kind: str, x: Value, shape: Shape, axis: int, **attributes: Any) -> Value:
    """`axis` of the weights has the output channels."""
    channels = shape[axis] * (attributes["group"] if kind == "ConvTranspose" else 1)
    depth = math.prod(shape) // channels
    bias = g.normal(channels, 0.3) if kind != "MatMul" and g.chance(0.7) else None
    if not g.chance(g.quantizing):
        weights = g.shared(shape, lambda: g.normal(shape, depth**-0.5))
        return g.op(kind, x, weights, bias, **attributes)

    form = g.choice("qdq", "qdq", "qoperator", "dynamic")
    dtype, count = g.choice(np.int8, np.int8, np.uint8), g.choice((), (shape[axis],))
    weights = weight_codes(g, shape, dtype)
    exponents = g.rng.integers(-6, -4, count) - round(math.log2(depth) / 2)
    scales = np.asarray(2.0**exponents, np.float32)
    zeros = np.full(count, g.choice(0, 0, 3) + (128 if dtype == np.uint8 else 0), dtype)
    if form == "dynamic" and kind in ("Conv", "MatMul"):
        need(x.filled)
        given, scale, zero = g.ops([True] * 3, "DynamicQuantizeLinear", x)
        sums = g.op(kind + "Integer", given, weights, zero, zeros.flat[0], **attributes)
        if kind == "Conv" and count:
            scales = scales.reshape([-1] + [1] * (len(shape) - 2))
        sums = g.op("Cast", sums, to=TensorProto.FLOAT, wild=True)
        return g.op("Mul", sums, g.op("Mul", scale, scales))

    source = codes(g, x)
    output = parameters(g, x, source[2].dtype.type)
    bias_scales = np.resize(source[1] * scales, channels) if count else source[1] * scales
    if bias is not None:
        bias = np.round(bias / bias_scales).astype(np.int32)
    operands = (*source, weights, scales, zeros)
    if form == "qoperator" and kind == "Gemm":
        if g.chance():
            return g.op("QGemm", *operands, bias, domain=MICROSOFT, **attributes)
        y = g.op("QGemm", *operands, bias, *output, domain=MICROSOFT, **attributes)
        return reals(g, y, *output)
    if form == "qoperator" and kind in ("Conv", "MatMul"):
        return reals(g, g.op("QLinear" + kind, *operands, *output, bias, **attributes), *output)
    weights = g.op("DequantizeLinear", weights, scales, zeros, axis=axis if count else None)
    if bias is not None:
        bias = g.op("DequantizeLinear", bias, bias_scales, axis=0 if count else None)
    y = g.op(kind, reals(g, *source), weights, bias, **attributes)
    y = g.op("Relu", y) if g.chance(0.3) else y
    return reals(g, *codes(g, y)) if g.chance(0.85) else y


def window_attributes(g: Graph, kernel: list[int], transposed: bool) -> dict[str, Any]:
    if g.chance(0.6):
        return {"pads": [taps // 2 for taps in kernel] * 2}
    strides = [g.between(1, 3) for _ in kernel]
    attributes: dict[str, Any] = {"strides": strides, "pads": [g.between(0, 2) for _ in kernel * 2]}
    if g.chance(0.3):
        attributes["dilations"] = [g.between(1, 2) for _ in kernel]
    elif g.chance(0.3) and not transposed and min(np.subtract(kernel, strides)) >= 0:
        attributes |= {"pads": None, "auto_pad": g.choice("SAME_UPPER", "SAME_LOWER", "VALID")}
    if transposed and g.chance():
        attributes["output_padding"] = [g.between(0, stride - 1) for stride in strides]
    return attributes


def is_picture(x: Value) -> bool:
    return x.rank in (3, 4) and 0 < x.dims[1] <= 300 and min(map(min, x.sizes[2:])) > 0


def convolution(g: Graph) -> Value:
    x = g.pick(is_picture)
    inputs, axes, transposed = x.dims[1], x.rank - 2, g.chance(0.15)
    divisor = g.choice(*(each for each in range(1, inputs + 1) if inputs % each == 0))
    group, outputs = g.choice(1, 1, inputs, divisor), inputs
    if g.chance():
        outputs = group * g.between(1, 3) if group > 1 else g.choice(1, 3, 4, 8, 16, 17, 32)
    if g.wide and group == 1:
        outputs = g.choice(outputs, 40, 64)
    kernel = g.choice([1] * axes, [3] * axes, [g.between(1, 5) for _ in range(axes)])
    attributes = window_attributes(g, kernel, transposed) | {"group": group}
    if g.chance(0.1):
        before, after = ([0, 0] + [g.between(0, 2) for _ in kernel] for _ in range(2))
        x = g.op("Pad", x, before + after, g.choice(None, 0.0, 0.5))
    if transposed:
        y = layer(g, "ConvTranspose", x, (inputs, outputs // group, *kernel), 1, **attributes)
    else:
        y = layer(g, "Conv", x, (outputs, inputs // group, *kernel), 0, **attributes)
    need(is_picture(y))
    return y


def has_rows(x: Value) -> bool:
    return x.rank >= 1 and 0 < x.dims[-1] <= MOST_DEPTH


def swap_last_axes(g: Graph, x: Value) -> Value:
    return g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def product(g: Graph) -> Value:
    x = g.pick(has_rows)
    k, n = x.dims[-1], g.choice(min(x.dims[-1], 300), 1, 3, 8, 16, 33)
    if x.rank == 2 and g.chance():
        if g.chance():
            return layer(g, "Gemm", x, (n, k), 0, transB=1)
        turned = g.chance(0.3)
        operands = g.operand([k, n]), g.operand(g.thinned([x.sizes[0], n]))
        factors = {"alpha": g.choice(1.0, 0.5), "beta": g.choice(1.0, 1.0, -2.0, 0.0)}
        first = g.op("Transpose", x) if turned else x
        return g.op("Gemm", first, *operands, transA=int(turned), **factors)
    if g.chance(0.7):
        return layer(g, "MatMul", x, (k, n), 1)
    need(x.filled)  # The CPU provider leaves some empty products unwritten.
    if x.rank >= 2 and g.chance():
        return wrap_op(g, "MatMul", x, swap_last_axes(g, x))
    batch = x.sizes[:-2]
    sizes = g.choice([k], [*g.thinned(batch), k, g.size(2, 9)], [2, *[1] * len(batch), k, n])
    return wrap_op(g, "MatMul", x, g.operand(sizes))


def blocked_dequantize(g: Graph, depth: int, scales: Any, block: int) -> Value:
    kind, low = g.choice((TensorProto.INT4, -8), (TensorProto.UINT4, 0), (None, -8))
    shapes = (depth, scales.shape[1]), scales.shape
    weights, zeros = (g.constant(g.rng.integers(low, low + 16, each, np.int8)) for each in shapes)
    for each in (weights, zeros):
        each.four_bits, each.is_listed = kind, False
    operands = weights, scales, g.choice(None, zeros)
    return g.op("DequantizeLinear", *operands, axis=0, block_size=block)


def blockwise(g: Graph) -> list[Value]:
    """Several products of one input, which may share its quantization."""
    x = g.pick(has_rows)
    k, accuracy = x.dims[-1], g.choice(0, 4)

    def one_product() -> Value:
        n, bits = g.choice(min(k, 300), 1, 5, 16, 33), g.choice(4, 4, 8)
        block = g.choice(16, 32, 32, 128)
        blocks = -(-k // block)
        scales = g.normal((n, blocks), 2.0 ** (2 - bits) * k**-0.5)
        if g.chance(0.2):
            return g.op("MatMul", x, blocked_dequantize(g, k, scales.T.copy(), block))
        shape = (n, blocks, block * bits // 8)
        weights = g.shared((shape, bits, k), lambda: g.rng.integers(0, 256, shape, np.uint8))
        zeros = g.choice(None, g.rng.integers(0, 256, (n, (blocks * bits + 7) // 8), np.uint8))
        sizes = {"K": k, "N": n, "bits": bits, "block_size": block, "accuracy_level": accuracy}
        operands = x, weights, scales, zeros, None, g.choice(None, g.normal(n))
        return g.op("MatMulNBits", *operands, domain=MICROSOFT, **sizes)

    results = [one_product() for _ in range(g.choice(1, 1, 2, 3, 4))]
    return [g.op("Add", y, g.normal(y.dims[-1])) if g.chance(0.3) else y for y in results]


def residual(g: Graph) -> Value:
    """A layer and a tail of elementwise nodes, which become its post-operations."""
    y = g.choice(convolution, convolution, product)(g)
    for _ in range(g.between(1, 7)):
        if g.chance(0.3):
            y = g.op("Tanh", y)
            continue
        pair = [y, y if g.chance(0.3) else g.partner(y)]
        y = wrap_op(g, g.choice("Add", "Sub", "Mul", "Max"), *pair[:: g.choice(1, -1)])
    return y


def gate(g: Graph) -> Value:
    """Squeeze and excitation: a layer's small result scales a large tensor."""
    x = g.pick(lambda v: v.rank in (3, 4) and v.filled)
    if is_picture(x) and g.chance(0.7):
        shape = (x.dims[1], x.dims[1], *[1] * (x.rank - 2))
        y = layer(g, "Conv", g.op("GlobalAveragePool", x), shape, 0)
    else:
        need(0 < x.dims[-1] <= 300)
        y = layer(g, "MatMul", g.with_axes("ReduceMean", x, [1]), (x.dims[-1],) * 2, 1)
    return wrap_op(g, "Mul", x, wrap_op(g, g.choice("Sigmoid", "HardSigmoid", "Relu"), y))
