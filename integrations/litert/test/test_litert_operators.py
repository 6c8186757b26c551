"""Every operator, in every form that LiteRT has a reference kernel for."""

import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tflite_nodes as nodes
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers
from tflite_forms import COPIERS, compute_in_halves, convert
from tflite_net import SAME, VALID, Activation, Net, Tensor, constant, options, run, write
from tflite_runs import Delegated, assert_agrees, assert_close, check, reference

F32 = "f32"
SIGNED = "f32 int8"
ALL = "f32 int8 uint8"
STORED = "f16 dequantized sparse sparse_f16"
LAYER = f"{ALL} int8_by_channel sparse_int8 {STORED}"
CONVOLUTION = f"{LAYER} int8_int4 dynamic_by_channel"
PRODUCT = f"{CONVOLUTION} int8_int2 dynamic dynamic_int4"
IMAGE = (2, 9, 11, 20)
ATTENTION = "odml.scaled_dot_product_attention"
ARGMAX, UNPOOL = "MaxPoolingWithArgmax2D", "MaxUnpooling2D"
RELU6 = Activation.RELU6
s_ = np.s_

# A case's name, its forms, and what adds its nodes to a net.
CASES: dict[str, tuple[str, Callable[[Net], object]]] = {}


def case(name: str, forms: str, build: Callable[..., object], *arguments: Any, **more: Any) -> None:
    """`build` gets the net and the arguments, in which a tuple stands for an input's shape."""

    def add_to(net: Net) -> object:
        given = [net.input(*each) if isinstance(each, tuple) else each for each in arguments]
        return build(net, *given, **more)

    assert name not in CASES
    CASES[name] = (forms, add_to)


def plain(name: str, forms: str, *arguments: Any, **more: Any) -> None:
    case(name, forms, Net.add, name.split()[0], *arguments, **more)


for label, fields in {
    "1x1": dict(weights=(24, 1, 1, 20)),
    "3x3": dict(weights=(17, 3, 3, 20), activation=RELU6),
    "strided": dict(weights=(8, 3, 4, 20), strides=(2, 3), activation=Activation.RELU),
    "valid": dict(weights=(8, 2, 3, 20), strides=(2, 1), padding=VALID),
    "dilated": dict(weights=(8, 3, 3, 20), dilations=(2, 3), activation=Activation.RELU_N1_TO_1),
    "groups": dict(weights=(12, 3, 3, 5)),
}.items():
    case(f"CONV_2D {label}", CONVOLUTION, nodes.convolve, IMAGE, **fields)
case("CONV_2D by tensor", "dynamic dynamic_int4", nodes.convolve, IMAGE, weights=(8, 3, 3, 20))
for label, fields in {
    "3x3": dict(weights=(1, 3, 3, 20), activation=RELU6),
    "strided": dict(weights=(1, 5, 4, 20), strides=(2, 2)),
    "dilated": dict(weights=(1, 3, 2, 20), dilations=(2, 3), padding=VALID),
    "multiplier": dict(weights=(1, 3, 3, 60)),
}.items():
    case(f"DEPTHWISE_CONV_2D {label}", CONVOLUTION, nodes.convolve, IMAGE, depthwise=True, **fields)
for label, (sides, kernel, fields) in {
    "doubling": ([18, 22], [4, 4], dict(activation=RELU6)),
    "odd": ([17, 22], [3, 3], dict(bias=False)),
    "gaps": ([27, 21], [2, 1], dict(strides=(3, 2))),
    "valid": ([19, 24], [3, 3], dict(padding=VALID)),
    "unit": ([9, 11], [3, 2], dict(strides=(1, 1))),
}.items():
    fields["weights"] = (6, *kernel, 20)
    forms = f"{LAYER} dynamic_by_channel"
    case(f"TRANSPOSE_CONV {label}", forms, nodes.deconvolve, IMAGE, [2, *sides, 6], **fields)
case("FULLY_CONNECTED", f"{PRODUCT} blockwise", nodes.connect, (5, 64), weights=(40, 64))
case("FULLY_CONNECTED row", f"{PRODUCT} blockwise", nodes.connect, (1, 96), weights=(9, 96))
case("FULLY_CONNECTED flat", PRODUCT, nodes.connect, (2, 3, 16), weights=(7, 24), activation=RELU6)
case("FULLY_CONNECTED kept", PRODUCT, nodes.connect, (2, 3, 20), weights=(7, 20), keep=True)
case("FULLY_CONNECTED no bias", PRODUCT, nodes.connect, (3, 20), weights=(7, 20), bias=False)
case("FULLY_CONNECTED odd", f"{LAYER} dynamic", nodes.connect, (3, 13), weights=(7, 13))
plain(
    "FULLY_CONNECTED inputs",
    F32,
    (3, 8),
    (5, 8),
    (5,),
    options=options("FullyConnected", fusedActivationFunction=RELU6),
)
plain("FULLY_CONNECTED weights", ALL, (3, 8), (5, 8), None, options=options("FullyConnected"))
case("BATCH_MATMUL", SIGNED, nodes.multiply, (2, 1, 5, 19), (3, 19, 7))
case("BATCH_MATMUL a", SIGNED, nodes.multiply, (2, 19, 5), (2, 19, 7), adjoint=(True, False))
case("BATCH_MATMUL b", SIGNED, nodes.multiply, (2, 5, 19), (2, 7, 19), adjoint=(False, True))
case(
    "BATCH_MATMUL constant",
    f"{SIGNED} dynamic {STORED}",
    lambda net, a: nodes.multiply(net, a, net.weights(20, 8)),
    (2, 5, 20),
)

for name in ("ADD", "SUB", "MUL"):
    case(name, ALL, nodes.combine, name, IMAGE, IMAGE)
    case(f"{name} broadcast", ALL, nodes.combine, name, (2, 1, 7, 1), (5, 1, 19), RELU6)
    case(
        f"{name} constant", f"{ALL} f16", nodes.combine, name, IMAGE, [0.25 * i for i in range(20)]
    )
case("DIV", ALL, lambda net, a: nodes.combine(net, "DIV", a, net.input(20, low=1), RELU6), IMAGE)
for name in ("MINIMUM", "MAXIMUM", "SQUARED_DIFFERENCE"):
    plain(name, SIGNED if name == "SQUARED_DIFFERENCE" else ALL, IMAGE, (11, 1))
case("PRELU", f"{ALL} f16", lambda net, x: net.add("PRELU", x, net.weights(1, 1, 20)), IMAGE)
case("POW", F32, lambda net, b: net.add("POW", net.input(5, 19, low=0.1), b), (19,))
plain("POW square", F32, IMAGE, 2.0)
plain("ADD_N", F32, IMAGE, IMAGE, IMAGE)

for names, forms in {
    "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH LOGISTIC TANH": ALL,
    "ABS ELU EXP": SIGNED,
    "NEG SQUARE SIN COS FLOOR CEIL ROUND": F32,
}.items():
    for name in names.split():
        plain(name, forms, IMAGE)
for name in ("LOG", "SQRT", "RSQRT"):
    case(name, SIGNED, lambda net, name: net.add(name, net.input(*IMAGE, low=0.3)), name)
case("ROUND ties", F32, lambda net: net.add("ROUND", net.feed(np.arange(-9, 9, dtype="f") / 2)))
plain("LEAKY_RELU", ALL, IMAGE, options=options("LeakyRelu", alpha=0.2))
plain("GELU", ALL, IMAGE, options=options("Gelu"))
plain("GELU tanh", ALL, IMAGE, options=options("Gelu", approximate=True))

for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
    case(name, ALL, nodes.pool, name, IMAGE, kernel=(3, 2), strides=(2, 3))
    case(
        f"{name} valid",
        ALL,
        nodes.pool,
        name,
        IMAGE,
        kernel=(2, 2),
        padding=VALID,
        activation=RELU6,
    )
    case(f"{name} global", ALL, nodes.pool, name, IMAGE, kernel=(9, 11), strides=(9, 11))
for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"):
    for axes, keep in (([1, 2], True), (-1, False), ([0, 2, 2, -4], False)):
        case(f"{name} {axes}", ALL, nodes.reduce, name, IMAGE, axes, keep)
case("SOFTMAX", ALL, nodes.softmax, (3, 5, 37))
case("SOFTMAX beta", ALL, nodes.softmax, (5, 37), 0.6)
plain("LOG_SOFTMAX", F32, (3, 5, 37))
plain("L2_NORMALIZATION", F32, (3, 5, 37), options=options("L2Norm"))

for label, fields in {"": {}, "corners": {"corners": True}, "centres": {"centres": True}}.items():
    for sides in ([18, 33], [6, 26], [1, 4]):
        for name in ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"):
            case(f"{name} {label} {sides}", ALL, nodes.resize, name, IMAGE, sides, **fields)
    # Here the rounded step of LiteRT's int8 kernel drifts by up to half a pixel.
    name = "RESIZE_BILINEAR"
    case(
        f"{name} {label} long",
        "int8 uint8",
        nodes.resize,
        name,
        (1, 33, 400, 20),
        [57, 1001],
        **fields,
    )

plain("RESHAPE", ALL, IMAGE, [6, -1, 4])
plain("RESHAPE options", ALL, IMAGE, options=options("Reshape", newShape=[-1, 5]))
plain("RESHAPE scalar", F32, (1, 1), options=options("Reshape", newShape=[0]))
plain("SQUEEZE", ALL, (1, 3, 1, 5), options=options("Squeeze", squeezeDims=[-2]))
plain("SQUEEZE all", ALL, (1, 3, 1, 5), options=options("Squeeze"))
plain("EXPAND_DIMS", ALL, (3, 5), -1)
plain("TRANSPOSE", ALL, IMAGE, [2, 0, -1, 1])
plain("DEPTH_TO_SPACE", ALL, IMAGE, options=options("DepthToSpace", blockSize=2))
plain("SPACE_TO_DEPTH", ALL, (2, 6, 9, 5), options=options("SpaceToDepth", blockSize=3))
case("CONCATENATION", ALL, nodes.concatenate, -1, IMAGE, (2, 9, 11, 3), IMAGE)
case(
    "CONCATENATION constant",
    f"{ALL} f16",
    lambda net, x: nodes.concatenate(net, 0, x, net.weights(1, 4)),
    (3, 4),
)
case("PACK", ALL, nodes.pack, -2, (3, 5), (3, 5), (3, 5))
PADS = [[0, 0], [1, 2], [3, 0], [0, 5]]
plain("PAD", ALL, IMAGE, PADS)
plain("PAD wide", F32, IMAGE, constant(PADS, "int64"))
plain("PADV2", ALL, IMAGE, PADS, 1.5)
plain("MIRROR_PAD", ALL, IMAGE, PADS, options=options("MirrorPad", mode=0))
plain("MIRROR_PAD symmetric", ALL, (4, 5), [[1, 0], [1, 1]], options=options("MirrorPad", mode=1))
plain("BROADCAST_TO", ALL, (3, 1, 5), [2, 3, 4, 5], version=2)
plain("FILL", SIGNED, [3, 4], ())
plain("TILE", ALL, (2, 3, 5), [2, 1, 3])
plain("SLICE", ALL, IMAGE, [1, 2, 0, 3], [1, -1, 7, 16])
plain("REVERSE_V2", ALL, IMAGE, [2])
plain("GATHER", ALL, IMAGE, [[3, 0], [8, 8]], options=options("Gather", axis=-3))
for terms in (
    s_[:, 1:7:2, -3:, :-1],
    s_[::-1, 8:2:-2, 50:-50:-3],
    s_[:, -1:-4:-1],
    s_[1, -1],
    s_[..., 3],
    s_[None, 0, ..., None, 2:, -2],
    s_[:, None, 5:3],
):
    case(
        f"STRIDED_SLICE {terms}",
        ALL,
        lambda net, x, terms=terms: nodes.subscript(net, x, *terms),
        IMAGE,
    )
case("SPLIT", ALL, Net.add_many, 4, "SPLIT", -1, IMAGE, options=options("Split", numSplits=4))
for sizes in ([2, 3, 6], [2, -1, 4]):
    given = options("SplitV", numSplits=3)
    case(f"SPLIT_V {sizes}", ALL, Net.add_many, 3, "SPLIT_V", IMAGE, sizes, 2, options=given)
case("UNPACK", ALL, Net.add_many, 3, "UNPACK", (2, 3, 5), options=options("Unpack", num=3, axis=1))

for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
    for dtype in ("float32", "int32", "int64"):
        case(
            f"{name} {dtype}",
            F32,
            lambda net, name, d: net.add(
                name, net.integers(9, 19, dtype=d), net.integers(19, dtype=d), dtype="bool"
            ),
            name,
            dtype,
        )


def truths(net: Net, *shape: int) -> Tensor:
    return net.feed(net.random.random(shape) < 0.5)


for name in ("LOGICAL_AND", "LOGICAL_OR"):
    case(name, F32, lambda net, name: net.add(name, truths(net, 5, 19), truths(net, 19)), name)
case("LOGICAL_NOT", F32, lambda net: net.add("LOGICAL_NOT", truths(net, 5, 19)))
case("SELECT", ALL, lambda net, *ab: net.add("SELECT", truths(net, 5, 19), *ab), (5, 19), (5, 19))
case("SELECT_V2", ALL, lambda net, *ab: net.add("SELECT_V2", truths(net, 5, 1), *ab), (5, 19), ())
for dtype in ("int32", "int64"):
    for name in ("ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM") + ("DIV",) * (dtype == "int32"):
        case(
            f"{name} {dtype}",
            F32,
            lambda net, name, d: net.add(
                name, net.integers(5, 19, dtype=d), net.integers(19, low=1, dtype=d)
            ),
            name,
            dtype,
        )
for source in ("float32", "float16", "int32", "int64", "bool", "int8", "uint8"):
    for target in ("float32", "float16", "int32", "int64", "bool"):
        array = (np.arange(40) * 0.75 - 9 * (source != "uint8")).astype(source)
        case(
            f"CAST {source} {target}",
            F32,
            lambda net, a, d: net.add("CAST", net.feed(a), dtype=d),
            array,
            target,
        )


def through_shapes(net: Net, x: Tensor) -> None:
    """What converters write where the model leaves a size open."""
    shape = nodes.shape_of(net, x)
    batch, height = nodes.subscript(net, shape, 0), nodes.subscript(net, shape, 1)
    sides = net.add("GATHER", shape, [1, 2], options=options("Gather"))
    pixels = nodes.reduce(net, "REDUCE_PROD", sides, [0])
    net.add("RESHAPE", x, nodes.pack(net, 0, batch, pixels, -1))
    doubled = nodes.combine(net, "MUL", sides, [2, 2])
    nodes.resize(net, "RESIZE_NEAREST_NEIGHBOR", x, doubled, centres=True)
    nodes.resize(net, "RESIZE_BILINEAR", x, doubled)
    larger = nodes.concatenate(net, 0, nodes.subscript(net, shape, s_[:1]), doubled, [6])
    nodes.deconvolve(net, x, larger, (6, 3, 3, 20))
    sizes = nodes.combine(net, "SUB", shape, [0, 2, 1, 21])
    net.add("SLICE", x, [0, 1, 0, 0], sizes).signature = (-1, -1, -1, -1)
    ends = nodes.combine(net, "SUB", shape, [9, 1, 2, 3])
    net.add(
        "STRIDED_SLICE",
        x,
        [0, 1, 1, 0],
        ends,
        [1, 1, 2, 1],
        options=options("StridedSlice", endMask=1, beginMask=2),
    )
    net.add("RANGE", 1, height, 2)


case("SHAPE", ALL, through_shapes, IMAGE)


def make(name: str, form: str) -> Net:
    net = Net(np.random.default_rng(zlib.crc32(name.encode())))
    CASES[name][1](net)
    return convert(net, form)


def limits(name: str, form: str) -> dict[str, Any]:
    operator = name.split()[0]
    if form in ("dynamic_int4", "blockwise") or (operator, form) == ("CONV_2D", "dynamic"):
        return {"share": 0.02}  # LiteRT may round the input to codes that have no zero point.
    if operator in COPIERS - {"AVERAGE_POOL_2D", "RESIZE_BILINEAR"}:
        return {"codes": 0, "share": 0}
    return {"codes": 1}


EVERY_CASE = [(name, form) for name, (forms, _) in CASES.items() for form in forms.split()]


@pytest.mark.parametrize("name, form", EVERY_CASE)
def test_agrees_with_the_reference(name: str, form: str) -> None:
    check(make(name, form), **limits(name, form))


@pytest.mark.parametrize("name", [name for name in CASES if "CAST" not in name])
def test_arithmetic_on_halves(name: str) -> None:
    """LiteRT has few kernels for these, so the reference is the same numbers in float32."""
    singles, halves = make(name, F32), make(name, F32)
    for tensor in {t for node in singles.nodes for t in node.inputs if t and t.dtype == "float32"}:
        if tensor.data is not None:
            tensor.data = tensor.data.astype("f2").astype("f")
        elif tensor in singles.feeds:
            singles.feeds[tensor] = singles.feeds[tensor].astype("f2").astype("f")
    compute_in_halves(halves)
    ours = Delegated(write(halves))
    assert not ours.left
    wanted = run(reference(write(singles)), singles.feeds.values())
    for got, want in zip(ours(*halves.feeds.values()), wanted, strict=True):
        assert got.dtype == ("f2" if want.dtype == "f" else want.dtype)
        assert_close(got.astype(want.dtype), want, share=2**-11 + 2e-5)


@pytest.mark.parametrize("name", ["CONV_2D 3x3", "DEPTHWISE_CONV_2D 3x3", "FULLY_CONNECTED"])
def test_float16_weights_with_no_dequantize(name: str) -> None:
    net, behind = make(name, F32), make(name, "f16")
    for tensor in net.nodes[0].inputs[1:]:
        assert tensor is not None
        tensor.dtype, tensor.data = "float16", tensor.data.astype("f2")
    ours, arrays = Delegated(write(net)), net.feeds.values()
    assert not ours.left
    assert_close(ours(*arrays)[0], run(reference(write(behind)), arrays)[0])


RESIZABLE = """CONV_2D DEPTHWISE_CONV_2D PRELU MAX_POOL_2D MEAN SHAPE TRANSPOSE PAD
    RESIZE_NEAREST_NEIGHBOR RESIZE_BILINEAR"""


@pytest.mark.parametrize("form", ["f32", "int8"])
@pytest.mark.parametrize(
    "name", [name for name in CASES if name.split()[0] in RESIZABLE.split() and "long" not in name]
)
def test_follows_a_resize(name: str, form: str) -> None:
    """Not to the long sizes: from so small an image, LiteRT's int8 kernel drifts out of its row."""
    if form not in CASES[name][0].split():
        form = CASES[name][0].split()[0]
    net = make(name, form)
    ours, (image,) = check(net, **limits(name, form)), net.feeds.values()
    for shape in ((1, 14, 10, 20), (3, 7, 22, 20), IMAGE):
        assert_agrees(ours, write(net), [np.resize(image, shape)], **limits(name, form))


def coded(net: Net, dtype: str, scales: Any, zero_points: Any) -> Tensor:
    limit = np.iinfo(dtype)
    tensor = net.feed(np.arange(limit.min, limit.max + 1).astype(dtype).reshape(64, 4))
    tensor.scales, tensor.zero_points, tensor.axis = scales, zero_points, np.ndim(scales)
    return tensor


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize(
    "scales, zero_points", [(0.03, 5), ([0.1, 0.2, 0.03, 0.05], [1, 9, 0, 70])]
)
def test_quantize_and_dequantize(dtype: str, scales: Any, zero_points: Any) -> None:
    net = Net()
    net.add("DEQUANTIZE", coded(net, dtype, scales, zero_points), dtype="float32")
    codes = net.add("QUANTIZE", net.input(64, 4), dtype=dtype)
    codes.shape, codes.axis = (64, 4), np.ndim(scales)
    codes.scales, codes.zero_points = scales, zero_points
    check(net, codes=1, share=1e-7)


@pytest.mark.parametrize("source", ["int8", "uint8"])
@pytest.mark.parametrize("target", ["int8", "uint8"])
def test_requantize(source: str, target: str) -> None:
    net = Net()
    codes = net.add("QUANTIZE", coded(net, source, 0.03, 5), dtype=target)
    codes.scales, codes.zero_points = 0.041, 17
    check(net, codes=1)


def test_dequantize_halves() -> None:
    net = Net()
    net.add("DEQUANTIZE", net.feed(np.arange(0x7C01, dtype="u2").view("f2")), dtype="float32")
    check(net, share=0)


def test_uint8_concatenation_rescales() -> None:
    net = Net()
    joined = nodes.concatenate(net, 1, coded(net, "uint8", 0.03, 5), coded(net, "uint8", 0.05, 99))
    joined.scales, joined.zero_points = 0.06, 80
    check(net, codes=1)


def test_dynamic_rows_get_the_references_codes() -> None:
    """Only at a tie may a code differ, as it does in XNNPACK. Any other rule changes every row."""
    net = Net()
    nodes.connect(net, net.input(2048, 256), (64, 256))
    content = write(convert(net, "dynamic_by_channel"))
    (got,), (want,) = (
        Delegated(content)(*net.feeds.values()),
        run(reference(content), net.feeds.values()),
    )
    assert (np.abs(got - want).max(1) > 2e-5 * np.abs(want).max()).mean() < 0.005


@pytest.mark.parametrize(
    "padding, kernel, sides", [(SAME, 2, (18, 22)), (SAME, 3, (17, 21)), (VALID, 4, (20, 24))]
)
def test_mediapipe_transposed_convolution(
    padding: int, kernel: int, sides: tuple[int, int]
) -> None:
    """LiteRT has no kernel of its own for it, so the builtin operator is the reference."""
    builtin, custom = Net(), Net()
    nodes.deconvolve(
        builtin, builtin.input(*IMAGE), [2, *sides, 3], (3, kernel, kernel, 20), padding=padding
    )
    (want,) = (builtin.trace()[each] for each in builtin.results())
    _, weights, x, bias = builtin.nodes[0].inputs
    custom.feeds = builtin.feeds
    given = struct.pack("3i", padding + 1, 2, 2)
    custom.add("Convolution2DTransposeBias", x, weights, bias, options=given).shape = want.shape
    ours = Delegated(write(custom))
    assert not ours.left
    assert_close(ours(*custom.feeds.values())[0], want)


@pytest.mark.parametrize("excluded", ["", ARGMAX, UNPOOL])
@pytest.mark.parametrize("padding", [SAME, VALID])
@pytest.mark.parametrize(
    "shape, kernel", [((2, 8, 12, 19), (2, 2)), ((1, 10, 7, 5), (3, 2)), ((3, 64, 61, 24), (2, 4))]
)
def test_mediapipe_pool_and_unpool(
    shape: tuple[int, ...], kernel: tuple[int, int], padding: int, excluded: str
) -> None:
    """Only XNNPACK has these, so it is the reference. Either may run half of the pair."""

    def stored(padding: int) -> bytes:
        return struct.pack("10i", padding + 1, *kernel[::-1] * 2, *[0] * 5)

    net = Net()
    x = net.integers(*shape, dtype="float32")  # With many ties.
    maxima, places = net.add_many(2, ARGMAX, x, options=stored(padding))
    doubled = nodes.combine(net, "MUL", maxima, 2.0)
    spread = net.add(UNPOOL, doubled, places, options=stored(VALID))
    sides = (np.array(shape[1:3]) + (np.array(kernel) - 1) * (padding == SAME)) // kernel
    maxima.shape = places.shape = doubled.shape = (shape[0], *sides, shape[3])
    spread.shape = (shape[0], *sides * kernel, shape[3])
    net.outputs = [maxima, places, spread]
    ours = Delegated(write(net), 2, exclude_ops=excluded)
    assert [name for name, _ in ours.left] == excluded.split()
    wanted = run(Interpreter(model_content=write(net)), net.feeds.values())
    for got, want in zip(ours(*net.feeds.values()), wanted, strict=True):
        assert_close(got.view("i4"), want.view("i4"))


@pytest.mark.parametrize(
    "key_heads, masked, given",
    [(4, True, {}), (1, False, {"scale": 0.25}), (2, True, {"scale": 0.1, "logit_cap": 3.0})],
)
def test_attention(key_heads: int, masked: bool, given: dict[str, float]) -> None:
    """A composite's reference is the subgraph that spells it out."""
    shapes = [(2, 7, 4, 16), *[(2, 21, key_heads, 16)] * 2, *[(2, 1, 7, 21)] * masked]
    spelt = Net()
    query, key, value, *mask = (spelt.input(*shape, low=-2, high=2) for shape in shapes)

    def by_head(x: Tensor, heads: int) -> Tensor:
        x = spelt.add("GATHER", x, np.arange(4) * heads // 4, options=options("Gather", axis=2))
        return spelt.add("TRANSPOSE", x, [0, 2, 1, 3])

    scores = nodes.multiply(spelt, by_head(query, 4), by_head(key, key_heads), (False, True))
    scores = spelt.add("MUL", scores, given.get("scale", 0.25))
    if cap := given.get("logit_cap"):
        scores = spelt.add("MUL", spelt.add("TANH", spelt.add("DIV", scores, cap)), cap)
    weights = nodes.softmax(spelt, spelt.add("ADD", scores, *mask) if mask else scores)
    spelt.add("TRANSPOSE", nodes.multiply(spelt, weights, by_head(value, key_heads)), [0, 2, 1, 3])
    want = spelt.trace()[spelt.results()[0]]

    attributes = bytes(flexbuffers.Dumps(given))
    composite = schema.StableHLOCompositeOptionsT(ATTENTION, 1, list(attributes))
    for name, stored in ((ATTENTION, attributes), ("STABLEHLO_COMPOSITE", composite)):
        net = Net()
        net.add(name, *map(net.feed, spelt.feeds.values()), options=stored).shape = want.shape
        ours = Delegated(write(net, spelt))
        assert not ours.left
        assert_close(ours(*net.feeds.values())[0], want)


def test_every_operator_has_a_case_and_a_line_in_the_manual() -> None:
    here = Path(__file__).parent
    table = set(re.findall(r'^ *\{"([\w.]+)",', (here / "../lower/operators.cc").read_text(), re.M))
    tested = {"QUANTIZE", "DEQUANTIZE", "Convolution2DTransposeBias", ATTENTION, ARGMAX, UNPOOL}
    tested.add("READ_VARIABLE")  # In test_litert_variables.py.
    for _, build in CASES.values():
        build(net := Net())
        tested |= {node.name for node in net.nodes}
    assert table == tested
    assert table <= set(
        re.findall(r"\w+(?:\.\w+)?", (here / "../../../docs/litert.md").read_text())
    )


def test_names_are_the_schemas() -> None:
    names = re.findall(r'"([A-Z_0-9]+)"', (Path(__file__).parent / "../lower/names.cc").read_text())
    assert [getattr(schema.BuiltinOperator, name) for name in names] == list(range(len(names)))
