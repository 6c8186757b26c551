"""Pooling, reducing, resizing and moving, against the CPU provider and ONNX's node tests."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from builder import CODE_TYPES, Builder
from onnx import numpy_helper
from sessions import Array, assert_same, on_quoin, reference

FORMS = ["float", "qdq", "same_scale"]


class Case:
    """Wraps nodes in one of the forms. A convolution in front may put the channels last."""

    def __init__(self, rng: np.random.Generator, form: str) -> None:
        self.b = Builder(rng)
        self.form = form
        self.dtype = self.b.pick(*CODE_TYPES)
        self.q = self.b.quantization(self.dtype, -4)

    def shape(self, rank: int, low: int = 1) -> list[int]:
        sides = [self.b.between(low, low + 6) for _ in range(rank - 2)]
        return [self.b.between(1, 2), self.b.pick(1, 3, 20), *sides]

    def wrap(self, real: str) -> str:
        if self.form == "float":
            return real
        q = self.q if self.form == "same_scale" else self.b.quantization(self.dtype, -4)
        return self.b.dequantize(self.b.quantize(real, q), q)

    def input(self, shape: list[int]) -> str:
        x = self.b.input(self.b.values(shape))
        if len(shape) in (3, 4) and self.b.pick(False, True):
            weights = np.eye(shape[1], dtype=np.float32)[::-1]
            x = self.b.node("Conv", x, weights.reshape(weights.shape + (1,) * (len(shape) - 2)))
            x = self.b.node("Identity", x) if self.b.pick(False, True) else x
        return self.wrap(x)

    def check(self, *outputs: str, rounds: bool = False) -> None:
        """With `rounds`, a value that lies on a tie may go to the next code."""
        model = self.b.model(*map(self.wrap, outputs))
        actual = on_quoin(model).run(None, self.b.feeds)
        expected = reference(model, self.b.feeds)
        step = 1e-5 if self.form == "float" else 2.0**-3
        assert_same(actual, expected, step if rounds else 0)
        for ours, theirs in zip(actual, expected, strict=True):
            assert np.sum(np.abs(ours - theirs) > 1e-5) <= 2 + ours.size // 8


def cases(count: int) -> Callable[[Any], Any]:
    return pytest.mark.parametrize("form,index", [(f, i) for f in FORMS for i in range(count)])


def integers(values: Any) -> Array:
    return np.array(values, np.int64)


@cases(14)
def test_pool(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    b = c.b
    op = ("MaxPool", "AveragePool")[index % 2]
    axes = b.pick(1, 2, 2, 3 if op == "MaxPool" or form == "float" else 2)
    kernel = [b.between(2, 3) for _ in range(axes)]
    attributes: dict[str, Any] = {"strides": [b.between(1, 2) for _ in kernel]}
    if index % 7 == 0:
        attributes["auto_pad"] = b.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes["pads"] = [b.between(0, size - 1) for size in kernel * 2]
        attributes["ceil_mode"] = b.between(0, 1)
        if op == "MaxPool":
            attributes["dilations"] = [b.between(1, 2) for _ in kernel]
    if op == "AveragePool" and "pads" in attributes and b.pick(False, True):
        # ONNX Runtime 1.24 miscounts pads that differ; the next test has those.
        attributes.update(count_include_pad=1, pads=[1] * (2 * axes))
    x = c.input(c.shape(axes + 2, low=5))
    c.check(b.node(op, x, kernel_shape=kernel, **attributes), rounds=op == "AveragePool")


def test_uneven_pads_count_as_zeros(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.input(b.values([1, 3, 7, 8]))
    pooled = b.node("AveragePool", x, kernel_shape=[3, 2], pads=[1, 0, 2, 1], count_include_pad=1)
    padded = b.node("Pad", x, integers([0, 0, 1, 0, 0, 0, 2, 1]))
    plain = b.node("AveragePool", padded, kernel_shape=[3, 2])
    assert_same(on_quoin(b.model(pooled)).run(None, b.feeds), reference(b.model(plain), b.feeds))


@cases(15)
def test_reduce(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    op = ("ReduceSum", "ReduceMean", "ReduceMax", "GlobalAveragePool", "GlobalMaxPool")[index % 5]
    rank = c.b.between(3, 5)
    x = c.input(c.shape(rank))
    if op.startswith("Global"):
        c.check(c.b.node(op, x), rounds=True)
        return
    axes = rng.permutation(rank)[: c.b.between(0, rank)] - c.b.pick(0, rank)
    c.check(c.b.node(op, x, integers(axes), keepdims=c.b.between(0, 1)), rounds=True)


@cases(20)
def test_resize(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    b = c.b
    mode = ("nearest", "linear")[index % 2]
    rank = b.pick(4, 4, 4, 3, 5 if mode == "nearest" or form == "float" else 4)
    shape = c.shape(rank, low=2)
    scales = np.array([1, 1] + [b.pick(0.5, 0.75, 1, 2, 2, 2.6) for _ in shape[2:]], np.float32)
    if rank == 4 and index % 5 == 0:
        shape, scales = shape[:1] + shape[2:] + shape[1:2], scales[[0, 2, 3, 1]]
    sizes = integers(np.array(shape) * scales)
    operands: list[Any] = b.pick(["", scales], ["", "", sizes])
    y = b.node(
        "Resize",
        c.input(shape),
        *operands,
        mode=mode,
        nearest_mode=b.pick("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        coordinate_transformation_mode=b.pick(
            "half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"
        ),
    )
    if b.pick(False, True):  # A result that goes straight to the host keeps ONNX's order.
        y = b.node("Transpose", c.wrap(y), perm=list(range(rank))[::-1])
    c.check(y, rounds=mode == "linear")


@cases(6)
def test_transpose_and_slice(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    b = c.b
    rank = 3 + index % 3
    x = c.wrap(b.node("Transpose", c.input(c.shape(rank)), perm=rng.permutation(rank).tolist()))
    axes = rng.permutation(rank)[:2]
    steps = [b.pick(1, 1, 2, -1, -3) for _ in axes]
    starts = [b.between(0, 1) if step > 0 else b.between(-2, -1) for step in steps]
    ends = [b.pick(-1, 2**62) if step > 0 else -(2**62) for step in steps]
    c.check(b.node("Slice", x, *map(integers, (starts, ends, axes, steps))))


@cases(8)
def test_split_and_concat(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    b = c.b
    shape = c.shape(4)
    axis = b.pick(1, 1, 0, 2, -1)
    other = c.input(shape)
    shape[axis] = 8
    x = c.input(shape)
    if index % 2:
        split = b.multiple(3, "Split", x, axis=axis, num_outputs=3)
    else:
        split = b.multiple(3, "Split", x, integers([1, 5, 2]), axis=axis)
    first, second, third = map(c.wrap, split)
    pooled = c.wrap(b.node("MaxPool", second, kernel_shape=[3, 3], pads=[1] * 4))
    inner = c.wrap(b.node("Concat", third, other, pooled, axis=axis))
    c.check(b.node("Concat", inner, first, pooled, axis=axis), second)


@cases(8)
def test_pad(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    b = c.b
    mode = ("constant", "edge", "reflect", "wrap")[index % 4]
    x = c.input(c.shape(4, low=5))
    axes = [1, 2, -1] if mode in ("constant", "edge") else [2, -1]
    low = -1 if mode == "constant" else 0
    pads = [b.between(0 if axis == 1 else low, 3) for axis in axes * 2]
    c.check(b.node("Pad", x, integers(pads), b.pick("", b.values([])), integers(axes), mode=mode))


@cases(6)
def test_blocks(rng: np.random.Generator, form: str, index: int) -> None:
    c = Case(rng, form)
    block = c.b.between(2, 3)
    batch, channels, height, width = c.shape(4)
    if index % 3 == 0:
        x = c.input([batch, channels, height * block, width * block])
        c.check(c.b.node("SpaceToDepth", x, blocksize=block))
    else:
        x = c.input([batch, channels * block**2, height, width])
        c.check(c.b.node("DepthToSpace", x, blocksize=block, mode=("DCR", "CRD")[index % 2]))


@pytest.mark.parametrize("pooled", [False, True])
def test_depth_to_space_in_bands(rng: np.random.Generator, pooled: bool) -> None:
    b = Builder(rng)
    x = b.node("MaxPool", b.input(b.values([2, 12, 131, 120])), kernel_shape=[2, 2])
    y = b.node("DepthToSpace", x, blocksize=2, mode="CRD")
    model = b.model(b.node("MaxPool", y, kernel_shape=[2, 2]) if pooled else y)
    assert_same(on_quoin(model, max_threads="1").run(None, b.feeds), reference(model, b.feeds))


@pytest.mark.parametrize("channels_last", [0, 1])
@pytest.mark.parametrize("dtype", CODE_TYPES)
def test_qoperators(rng: np.random.Generator, dtype: Any, channels_last: int) -> None:
    b = Builder(rng)

    def parameters() -> list[Array]:
        q = b.quantization(dtype, -4)
        return [np.array(q.scale * rng.uniform(1, 1.5), np.float32), q.zero_point]

    x = b.input(b.values([2, 9, 7, 11], dtype))
    pooled: dict[str, Any] = {"domain": "com.microsoft", "channels_last": channels_last}
    window = {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    same = parameters()
    outputs = [
        b.node("QLinearGlobalAveragePool", x, *parameters(), *parameters(), **pooled),
        b.node("QLinearAveragePool", x, *parameters(), *parameters(), **window, **pooled),
        b.node("QLinearConcat", *same, x, *same, x, *parameters(), axis=1, domain="com.microsoft"),
        b.node("MaxPool", x, **window),
    ]
    model = b.model(*outputs)
    results = zip(on_quoin(model).run(None, b.feeds), reference(model, b.feeds), strict=True)
    # The CPU provider sums a window in f32, which can move a mean across a tie.
    for (ours, theirs), most_off in zip(results, [1, 3, 0, 0], strict=True):
        assert_same([ours], [theirs], tolerance=1)
        assert np.count_nonzero(ours != theirs) <= most_off


def test_sizes_follow_the_input(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.input(b.values([1, 4, 8, 8]))
    small = b.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    large = b.node("Resize", small, "", "", b.node("Shape", x), mode="nearest")
    model = b.model(b.node("Concat", large, x, axis=1))
    session = on_quoin(model)
    for shape in ([1, 4, 8, 8], [2, 3, 5, 9], [0, 3, 5, 9], [1, 4, 8, 8]):
        feeds = {x: b.values(shape)}
        assert_same(session.run(None, feeds), reference(model, feeds))


def test_bad_sizes_are_reported(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x, y = b.input(b.values([2, 3])), b.input(b.values([3, 3]))
    with pytest.raises(Exception, match="differ along another axis"):
        on_quoin(b.model(b.node("Concat", x, y, axis=1))).run(None, b.feeds)
    b = Builder(rng)
    halves = b.multiple(2, "Split", b.input(b.values([5])), integers([2, 2]))
    with pytest.raises(Exception, match="does not add up"):
        on_quoin(b.model(*halves)).run(None, b.feeds)


def test_more_codes_than_an_integer_sum_holds(rng: np.random.Generator) -> None:
    b = Builder(rng)
    q = b.quantization(np.uint8, -4)
    x = b.dequantize(b.input(np.full([1, 1, 4096, 4096], 255, np.uint8), dynamic=False), q)
    model = b.model(b.quantize(b.node("GlobalAveragePool", x), q))
    assert on_quoin(model).run(None, b.feeds)[0].ravel().tolist() == [255]


DATA = Path(onnx.__file__).parent / "backend/test/data/node"
OPS = {
    *("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"),
    *("ReduceSum", "ReduceMean", "ReduceMax", "Resize", "Upsample"),
    *("Transpose", "Slice", "Split", "Concat", "Pad", "DepthToSpace", "SpaceToDepth"),
}
# Quoin leaves these to the host. docs/onnxruntime.md has the same list.
LEFT_OUT = "with_argmax|bool_inputs|empty_set_bool|cubic|antialias|tf_crop_and_resize"
# ONNX spreads the corners over a fractional output size. The CPU provider and PyTorch do not.
AS_THE_CPU_PROVIDER = "test_resize_downsample_scales_linear_align_corners"


def node_tests() -> list[str]:
    graphs = {folder.name: onnx.load(folder / "model.onnx").graph for folder in DATA.iterdir()}
    return sorted(k for k, g in graphs.items() if len(g.node) == 1 and g.node[0].op_type in OPS)


@pytest.mark.parametrize("name", node_tests())
def test_onnx_node(name: str) -> None:
    model = onnx.load(DATA / name / "model.onnx")
    if re.search(LEFT_OUT, name):
        with pytest.raises(Exception, match="fallback to CPU EP has been explicitly disabled"):
            on_quoin(model)
        return

    def load(kind: str, index: int) -> Array:
        path = DATA / name / f"test_data_set_0/{kind}_{index}.pb"
        return numpy_helper.to_array(onnx.load_tensor(path))

    feeds = {info.name: load("input", i) for i, info in enumerate(model.graph.input)}
    for i, actual in enumerate(on_quoin(model).run(None, feeds)):
        expected = reference(model, feeds)[i] if name == AS_THE_CPU_PROVIDER else load("output", i)
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-7, strict=True)
