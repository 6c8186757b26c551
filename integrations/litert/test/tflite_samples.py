"""Small whole networks. As a program, writes them to a folder: tflite_samples.py FOLDER"""

import sys
from pathlib import Path
from typing import Any

import tflite_nodes as nodes
from tflite_forms import convert
from tflite_net import Activation, Net, Tensor, options, write


def image_network(net: Net, signature: Any = None) -> Net:
    """Inverted residuals with squeeze and excitation, as in MobileNetV3."""
    x = net.input(1, 48, 48, 3, low=-1, high=1, signature=signature)
    x = net.add("HARD_SWISH", nodes.convolve(net, x, (16, 3, 3, 3), strides=(2, 2)))
    for _ in range(2):
        y = nodes.convolve(net, x, (48, 1, 1, 16), activation=Activation.RELU6)
        y = nodes.convolve(net, y, (1, 3, 3, 48), activation=Activation.RELU6, depthwise=True)
        gate = nodes.convolve(net, nodes.reduce(net, "MEAN", y, [1, 2], True), (48, 1, 1, 48))
        y = nodes.combine(net, "MUL", y, net.add("LOGISTIC", gate))
        x = nodes.combine(net, "ADD", x, nodes.convolve(net, y, (16, 1, 1, 48)))
    nodes.connect(net, nodes.reduce(net, "MEAN", x, [1, 2]), (100, 16))
    return net


def _normalize(net: Net, x: Tensor, width: int) -> Tensor:
    mean = nodes.reduce(net, "MEAN", x, [2], True)
    variance = nodes.reduce(net, "MEAN", net.add("SQUARED_DIFFERENCE", x, mean), [2], True)
    root = net.add("RSQRT", nodes.combine(net, "ADD", variance, 1e-3))
    gain = nodes.combine(net, "MUL", root, net.weights(width))
    shift = nodes.combine(net, "SUB", net.weights(width), nodes.combine(net, "MUL", mean, gain))
    return nodes.combine(net, "ADD", nodes.combine(net, "MUL", x, gain), shift)


def encoder(net: Net, tokens: int = 24, width: int = 64, heads: int = 2) -> Net:
    """One layer, as Keras spells it."""
    x = net.input(1, tokens, width, low=-1, high=1)

    def project(order: list[int]) -> Tensor:
        rows = nodes.connect(net, x, (width, width))
        return net.add("TRANSPOSE", net.add("RESHAPE", rows, [1, -1, heads, width // heads]), order)

    scores = nodes.multiply(net, project([0, 2, 1, 3]), project([0, 2, 3, 1]))
    weights = nodes.softmax(net, nodes.combine(net, "MUL", scores, 0.1))
    mixed = net.add("TRANSPOSE", nodes.multiply(net, weights, project([0, 2, 1, 3])), [0, 2, 1, 3])
    mixed = nodes.connect(net, net.add("RESHAPE", mixed, [1, -1, width]), (width, width), keep=True)
    x = _normalize(net, nodes.combine(net, "ADD", x, mixed), width)
    wide = net.add(
        "GELU", nodes.connect(net, x, (2 * width, width), keep=True), options=options("Gelu")
    )
    _normalize(
        net,
        nodes.combine(net, "ADD", x, nodes.connect(net, wide, (width, 2 * width), keep=True)),
        width,
    )
    return net


if __name__ == "__main__":
    for form in ("f32", "int8_by_channel"):
        Path(sys.argv[1], f"{form}.tflite").write_bytes(write(convert(image_network(Net()), form)))
