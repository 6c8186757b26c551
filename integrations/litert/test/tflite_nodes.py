"""Adds nodes with the options that their operators need."""

from typing import Any

from tflite_net import SAME, Net, Tensor, options

Pair = tuple[int, int]


def _window(strides: Pair, padding: int, activation: int) -> dict[str, int]:
    return {
        "strideH": strides[0],
        "strideW": strides[1],
        "padding": padding,
        "fusedActivationFunction": activation,
    }


def convolve(
    net: Net,
    x: Tensor,
    weights: tuple[int, int, int, int],
    strides: Pair = (1, 1),
    dilations: Pair = (1, 1),
    padding: int = SAME,
    activation: int = 0,
    depthwise: bool = False,
) -> Tensor:
    fields = _window(strides, padding, activation)
    fields |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    if depthwise:
        fields["depthMultiplier"] = weights[3] // x.shape[3] if x.shape else 1
    return net.add(
        "DEPTHWISE_CONV_2D" if depthwise else "CONV_2D",
        x,
        net.weights(*weights),
        net.weights(weights[3 if depthwise else 0]),
        options=options("DepthwiseConv2D" if depthwise else "Conv2D", **fields),
    )


def deconvolve(
    net: Net,
    x: Tensor,
    shape: Any,
    weights: tuple[int, int, int, int],
    strides: Pair = (2, 2),
    padding: int = SAME,
    activation: int = 0,
    bias: bool = True,
) -> Tensor:
    inputs = [shape, net.weights(*weights), x] + [net.weights(weights[0])] * bias
    given = options("TransposeConv", **_window(strides, padding, activation))
    return net.add("TRANSPOSE_CONV", *inputs, options=given)


def connect(
    net: Net, x: Tensor, weights: Pair, keep: bool = False, activation: int = 0, bias: bool = True
) -> Tensor:
    given = options(
        "FullyConnected",
        keepNumDims=keep,
        fusedActivationFunction=activation,
        asymmetricQuantizeInputs=True,
    )
    offsets = net.weights(weights[0]) if bias else None
    return net.add("FULLY_CONNECTED", x, net.weights(*weights), offsets, options=given)


def multiply(net: Net, a: Tensor, b: Tensor, adjoint: tuple[bool, bool] = (False, False)) -> Tensor:
    given = options("BatchMatMul", adjX=adjoint[0], adjY=adjoint[1], asymmetricQuantizeInputs=True)
    return net.add("BATCH_MATMUL", a, b, options=given)


def pool(
    net: Net,
    name: str,
    x: Tensor,
    kernel: Pair,
    strides: Pair = (1, 1),
    padding: int = SAME,
    activation: int = 0,
) -> Tensor:
    fields = _window(strides, padding, activation)
    given = options("Pool2D", filterHeight=kernel[0], filterWidth=kernel[1], **fields)
    return net.add(name, x, options=given)


def combine(net: Net, name: str, a: Any, b: Any, activation: int = 0) -> Tensor:
    return net.add(name, a, b, options=options(name.title(), fusedActivationFunction=activation))


def reduce(net: Net, name: str, x: Tensor, axes: Any, keep: bool = False) -> Tensor:
    return net.add(name, x, axes, options=options("Reducer", keepDims=keep))


def resize(
    net: Net, name: str, x: Tensor, size: Any, corners: bool = False, centres: bool = False
) -> Tensor:
    table = name.title().replace("_", "")
    given = options(table, alignCorners=corners, halfPixelCenters=centres)
    return net.add(name, x, size, options=given)


def softmax(net: Net, x: Tensor, beta: float = 1) -> Tensor:
    return net.add("SOFTMAX", x, options=options("Softmax", beta=beta))


def concatenate(net: Net, axis: int, *parts: Any) -> Tensor:
    return net.add("CONCATENATION", *parts, options=options("Concatenation", axis=axis))


def pack(net: Net, axis: int, *parts: Any) -> Tensor:
    return net.add("PACK", *parts, options=options("Pack", valuesCount=len(parts), axis=axis))


def shape_of(net: Net, x: Tensor) -> Tensor:
    return net.add("SHAPE", x, dtype="int32", options=options("Shape", outType=2))


def subscript(net: Net, x: Tensor, *terms: Any) -> Tensor:
    """x[terms], as TensorFlow spells it."""
    masks = dict.fromkeys(["begin", "end", "ellipsis", "newAxis", "shrinkAxis"], 0)
    bounds = []
    for i, term in enumerate(terms):
        part = term if isinstance(term, slice) else slice(0, 0)
        if isinstance(term, int):
            part = slice(term, term + 1)
        bounds.append((part.start or 0, part.stop or 0, part.step or 1))
        masks["begin"] |= (part.start is None) << i
        masks["end"] |= (part.stop is None) << i
        masks["ellipsis"] |= (term is ...) << i
        masks["newAxis"] |= (term is None) << i
        masks["shrinkAxis"] |= isinstance(term, int) << i
    given = options("StridedSlice", **{f"{name}Mask": bits for name, bits in masks.items()})
    return net.add("STRIDED_SLICE", x, *zip(*bounds, strict=True), options=given)
