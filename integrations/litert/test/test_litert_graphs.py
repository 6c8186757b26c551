"""Whole networks and random graphs. QUOIN_LITERT_SEEDS, such as 0:5000, picks the graphs."""

import dataclasses
import os
from typing import Any

import numpy as np
import pytest
import tflite_nodes as nodes
from ai_edge_litert.interpreter import Interpreter
from tflite_forms import convert
from tflite_net import Net, Node, Tensor, options, run, write
from tflite_runs import Delegated, assert_close, check, reference
from tflite_samples import encoder, image_network

SEEDS = range(*map(int, os.environ.get("QUOIN_LITERT_SEEDS", "0:200").split(":")))
FORMS = ("f32", "int8_by_channel", "uint8", "f16", "int8")


def decibels(got: Any, want: Any) -> float:
    signal = want.astype(float) - want.mean()
    return 10 * np.log10(
        np.square(signal).sum() / (np.square(got - want.astype(float)).sum() + 1e-30)
    )


@pytest.mark.parametrize(
    "make, form",
    [(image_network, form) for form in (*FORMS, "dynamic_by_channel", "sparse_f16")]
    + [(encoder, form) for form in ("f32", "int8_by_channel", "dynamic_by_channel", "blockwise")],
)
def test_whole_network_is_one_part_and_as_close_as_xnnpack(make: Any, form: str) -> None:
    net = convert(make(Net()), form)
    content, (given,) = write(net), net.feeds.values()
    inputs = [net.random.permutation(given.ravel()).reshape(given.shape) for _ in range(8)]
    ours = Delegated(content)
    assert not ours.left and len(ours.parts) == 1
    want, xnnpack, quoin = (
        np.stack([run(each, [x])[0] for x in inputs])
        for each in (reference(content), Interpreter(model_content=content), ours.interpreter)
    )
    assert decibels(quoin, want) >= min(decibels(xnnpack, want) - 3, 70)


class Grower:
    """Adds random nodes to a net of images, and tracks their shapes."""

    def __init__(self, seed: int) -> None:
        self.net = Net(np.random.default_rng(seed))
        self.form = FORMS[seed % len(FORMS)]
        self.images = [
            self.net.input(self.pick(1, 1, 2), self.side(), self.side(), self.channels())
        ]

    def pick(self, *choices: Any) -> Any:
        return choices[self.net.random.integers(len(choices))]

    def side(self) -> int:
        return self.pick(1, 2, 5, 8, 13, 24, 40)

    def channels(self) -> int:
        return self.pick(1, 3, 4, 8, 16, 19, 32, 48)

    def window(self, x: Tensor) -> tuple[tuple[int, int], dict[str, Any]]:
        kernel = self.pick((1, 1), (1, 1), (3, 3), (3, 3), (2, 2), (5, 3), (1, 4))
        fits = kernel[0] <= x.shape[1] and kernel[1] <= x.shape[2]
        strides = self.pick((1, 1), (1, 1), (2, 2), (1, 3))
        return kernel, {
            "strides": strides,
            "padding": self.pick(0, int(fits)),
            "activation": self.pick(0, 0, 1, 2, 3),
        }

    def layer(self, x: Tensor) -> Tensor:
        kernel, fields = self.window(x)
        if self.pick(False, False, True):
            weights = (1, *kernel, x.shape[3] * self.pick(1, 1, 1, 2))
            return nodes.convolve(self.net, x, weights, depthwise=True, **fields)
        return nodes.convolve(
            self.net, x, (self.pick(x.shape[3], self.channels()), *kernel, x.shape[3]), **fields
        )

    def product(self, x: Tensor) -> Tensor:
        return nodes.connect(self.net, x, (self.channels(), x.shape[3]), True, self.pick(0, 1))

    def enlarge(self, x: Tensor) -> Tensor:
        sides = [2 * x.shape[1], 2 * x.shape[2]]
        if max(sides) > 48:
            return self.pool(x)
        if name := self.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", None):
            return nodes.resize(self.net, name, x, sides, centres=self.pick(False, True))
        kernel, channels = self.pick(2, 3, 4), self.channels()
        return nodes.deconvolve(
            self.net, x, [x.shape[0], *sides, channels], (channels, kernel, kernel, x.shape[3])
        )

    def pool(self, x: Tensor) -> Tensor:
        kernel, fields = self.window(x)
        return nodes.pool(
            self.net, self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), x, kernel, **fields
        )

    def reduce(self, x: Tensor) -> Tensor:
        name = self.pick("MEAN", "MEAN", "REDUCE_MAX", "REDUCE_MIN")
        return nodes.reduce(self.net, name, x, self.pick([1, 2], [3], [1]), True)

    def function(self, x: Tensor) -> Tensor:
        name = self.pick("RELU", "RELU6", "HARD_SWISH", "LOGISTIC", "TANH", "PRELU", "SOFTMAX")
        if name == "SOFTMAX":
            return nodes.softmax(self.net, x)
        return self.net.add(name, x, *[self.net.weights(1, 1, x.shape[3])] * (name == "PRELU"))

    def binary(self, x: Tensor) -> Tensor:
        fitting = [
            y
            for y in self.images
            if all(b in (1, a) for a, b in zip(x.shape, y.shape, strict=True))
        ]
        pair = [
            x,
            self.pick(*fitting, self.net.weights(*self.pick((), x.shape[3:], (x.shape[2], 1)))),
        ]
        name = self.pick("ADD", "ADD", "MUL", "SUB")
        a, b = pair[:: self.pick(1, -1)]
        return nodes.combine(self.net, name, a, b, self.pick(0, 0, 1, 3))

    def move(self, x: Tensor) -> Tensor:
        net, (batch, height, width, channels) = self.net, x.shape
        name = self.pick("PAD", "PAD", "TRANSPOSE", "RESHAPE", "CONCATENATION", "SLICE", "BLOCKS")
        if name == "PAD":
            return net.add(
                name, x, self.pick([[0, 0], [0, 1], [1, 1], [0, 0]], [[0, 0]] * 3 + [[0, 5]])
            )
        if name == "TRANSPOSE":
            return net.add(name, x, self.pick([0, 3, 1, 2], [0, 2, 3, 1], [0, 2, 1, 3]))
        if name == "RESHAPE":
            return net.add(name, x, [batch, width, height, channels])
        if name == "CONCATENATION":
            return nodes.concatenate(
                net, 3, x, self.pick(*[y for y in self.images if y.shape[:3] == x.shape[:3]])
            )
        if name == "BLOCKS" and channels % 4 == 0:
            return net.add("DEPTH_TO_SPACE", x, options=options("DepthToSpace", blockSize=2))
        return nodes.subscript(
            net, x, *np.s_[:, :: self.pick(1, 2, -1), width // 3 :, channels // 2 :]
        )

    def grow(self) -> Net:
        kinds = [self.layer, self.layer, self.binary, self.binary, self.function, self.move] * 2
        kinds += [self.product, self.enlarge, self.pool, self.reduce]
        for _ in range(self.pick(3, 6, 10)):
            self.images.append(self.pick(*kinds)(self.pick(*self.images, *self.images[-1:] * 8)))
            self.net.trace()
        return convert(self.net, self.form)


def each_node_alone(net: Net, arrays: dict[Tensor, Any]) -> Net:
    """The same nodes, of which each reads new inputs that hold `arrays`."""
    cut = Net(outputs=net.computed())
    for node in net.nodes:
        inputs = list(node.inputs)
        for place, tensor in enumerate(inputs):
            if tensor is not None and tensor in arrays:
                inputs[place] = copy = dataclasses.replace(tensor)
                cut.feeds[copy] = arrays[tensor]
        cut.nodes.append(Node(node.name, inputs, node.outputs, node.options))
    return cut


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed: int) -> None:
    grower = Grower(seed)
    net, threads = grower.grow(), {"num_threads": 1 + seed % 2}
    if "int8" not in grower.form:
        check(net, threads, share=3e-4)
        return
    # Differences of a code add up. So each node is checked on Quoin's own inputs, in a run that
    # shows every tensor, and the run that may fuse nodes must give the same bits as that.
    shown = dataclasses.replace(net, outputs=net.computed())
    arrays = dict(zip(net.computed(), Delegated(write(shown))(*net.feeds.values()), strict=True))
    cut = each_node_alone(net, arrays | net.feeds)
    for tensor, want in zip(
        net.computed(), run(reference(write(cut)), cut.feeds.values()), strict=True
    ):
        assert_close(arrays[tensor], want, codes=1)
    ours = Delegated(write(net), **threads)
    assert not ours.left
    for tensor, got in zip(net.results(), ours(*net.feeds.values()), strict=True):
        assert_close(got, arrays[tensor])
