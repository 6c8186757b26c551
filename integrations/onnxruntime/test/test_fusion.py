"""Nodes that become one step, views, shape arithmetic, and what is left to the host."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from builder import CODE_TYPES, Builder
from onnx import TensorProto
from sessions import Feeds, assert_same, check, host_ops, on_quoin, parts, reference

MS = {"domain": "com.microsoft"}


def number(value: float) -> Any:
    return np.array(value, np.float32)


def integers(*values: int) -> Any:
    return np.array(values, np.int64)


def count_steps(model: onnx.ModelProto, feeds: Feeds, folder: Path, tolerance: float = 0) -> int:
    """Checks the result too."""
    session = on_quoin(model, f32_winograd="0", profile_file=str(folder / "profile.tsv"))
    assert_same(session.run(None, feeds), reference(model, feeds), tolerance)
    del session
    return len((folder / "profile.tsv").read_text().splitlines())


def gelu_by_erf(b: Builder, x: str) -> str:
    gate = b.node("Add", b.node("Erf", b.node("Div", x, number(2**0.5))), number(1))
    if b.pick(True, False):
        return b.node("Mul", b.node("Mul", x, gate), number(0.5))
    return b.node("Mul", gate, b.node("Mul", number(0.5), x))


def gelu_by_tanh(b: Builder, x: str) -> str:
    by_power = b.pick(True, False)
    cube = b.node("Pow", x, number(3)) if by_power else b.node("Mul", x, b.node("Mul", x, x))
    inner = b.node("Add", x, b.node("Mul", cube, number(0.044715)))
    gate = b.node("Add", b.node("Tanh", b.node("Mul", inner, number(0.7978846))), number(1))
    return b.node("Mul", b.node("Mul", x, number(0.5)), gate)


def hard_swish_by_clip(b: Builder, x: str) -> str:
    gate = b.node("Clip", b.node("Add", x, number(3)), number(0), number(6))
    return b.node("Div", b.node("Mul", x, gate), number(6))


SPELLINGS: list[Callable[[Builder, str], str]] = [
    lambda b, x: b.node("Mul", x, b.node("Sigmoid", x)),
    lambda b, x: b.node("Mul", b.node("Sigmoid", b.node("Mul", x, number(1.702))), x),
    lambda b, x: b.node("Mul", x, b.node("HardSigmoid", x, alpha=1 / 6)),
    hard_swish_by_clip,
    *[gelu_by_erf, gelu_by_tanh] * 3,
]


@pytest.mark.parametrize("case", range(len(SPELLINGS)))
def test_a_spelt_out_activation(rng: np.random.Generator, tmp_path: Path, case: int) -> None:
    b = Builder(rng)
    model = b.model(SPELLINGS[case](b, b.input(b.values([7, 33]) * 3)))
    assert count_steps(model, b.feeds, tmp_path, 1e-5) == 1


@pytest.mark.parametrize("case", ["factor", "clamp", "exposed"])
def test_a_near_miss_is_no_activation(rng: np.random.Generator, case: str) -> None:
    b = Builder(rng)
    x = b.input(np.array([-1e9, -3, -0.5, 0.5, 3, 1e9], np.float32))
    gate = b.node("Sigmoid", b.node("Mul", x, number(1.01)) if case == "factor" else x)
    y = b.node("Mul", b.node("Min", x, number(1e8)) if case == "clamp" else x, gate)
    check(b.model(y, *[gate] * (case == "exposed")), b.feeds, 1e-5)


@pytest.mark.parametrize("dtype", CODE_TYPES)
@pytest.mark.parametrize("form", ["QDQ", "QOperator", "float inside"])
def test_a_chain_of_8_bit_functions_is_one_table(
    rng: np.random.Generator, tmp_path: Path, form: str, dtype: Any
) -> None:
    b = Builder(rng)
    codes = b.input(np.arange(256).astype(dtype))
    q, result = b.quantization(dtype, -5), b.quantization(dtype, -5)
    gate = b.quantization(dtype, -7)
    if form == "QOperator":
        given, between = [codes, q.scale, q.zero_point], [gate.scale, gate.zero_point]
        y = b.node("QLinearSigmoid", *given, *between, **MS)
        y = b.node("QLinearMul", *given, y, *between, result.scale, result.zero_point, **MS)
    else:
        x = b.dequantize(codes, q)
        y = b.node("Tanh", b.node("Softplus", x))
        y = b.dequantize(b.quantize(y, gate), gate) if form == "QDQ" else y
        y = b.quantize(b.node("Sub", b.node("Mul", x, y), number(0.25)), result)
    assert count_steps(b.model(y), b.feeds, tmp_path, 1) == 1


@pytest.mark.parametrize("case", range(60))
def test_post_operations(rng: np.random.Generator, tmp_path: Path, case: int) -> None:
    b = Builder(rng)
    quantized, dtype = case % 2 == 1, b.pick(*CODE_TYPES)
    op = b.pick("Conv", "Conv", "ConvTranspose", "MatMul")
    channels, shape = b.between(1, 40), [2, 5, *[b.between(2, 9) for _ in range(b.between(1, 2))]]
    groups = 5 if op == "Conv" and case % 3 == 0 else 1
    channels = 5 if groups == 5 else channels
    kernel = [3] * (len(shape) - 2)
    weight_shape, axis = {
        "Conv": ([channels, 5 // groups, *kernel], 0),
        "ConvTranspose": ([5, channels, *kernel], 1),
        "MatMul": ([shape[-1], channels], 1),
    }[op]
    attributes = {} if op == "MatMul" else {"pads": [1] * 2 * len(kernel), "group": groups}

    def rounded(x: str) -> str:
        return b.qdq(x, dtype) if quantized else x

    def tensor(dims: list[int]) -> str:
        if not quantized:
            return b.input(b.values(dims))
        return b.dequantize(b.input(b.values(dims, dtype)), b.quantization(dtype, -5))

    weights = b.weights(weight_shape, axis) if quantized else b.values(weight_shape)
    y = rounded(b.node(op, tensor(shape), weights, **attributes))
    shape[-1 if op == "MatMul" else 1] = channels
    stages: list[Callable[[], str]] = [
        lambda: b.node("Add", y, tensor(shape)),
        lambda: b.node("Sub", tensor(shape[b.between(0, len(shape)) :]), y),
        lambda: b.node("Max", y, tensor([b.pick(1, size) for size in shape])),
        lambda: b.node("PRelu", y, np.sign(b.values([shape[1]] + [1] * len(kernel))) / 2),
        lambda: b.node("LeakyRelu", y, alpha=0.25),
        lambda: b.node("Abs", y),
    ]
    for _ in range(b.between(1, 4)):
        y = rounded(b.pick(*stages)())
    assert count_steps(b.model(y), b.feeds, tmp_path) == 1


@pytest.mark.parametrize("op", ["Conv", "MatMul"])
def test_a_second_tensor_may_stretch_the_result(rng: np.random.Generator, op: str) -> None:
    b = Builder(rng)
    weights = b.values([3, 3, 1, 1] if op == "Conv" else [3, 3])
    y = b.node(op, b.input(b.values([1, 3, 1, 3])), weights)
    model = b.model(b.node("Neg", b.node("Add", y, b.input(b.values([2, 3, 4, 3])))))
    check(model, b.feeds)


@pytest.mark.parametrize("form", ["float", "QDQ", "codes"])
def test_a_pad_folds_into_the_window(rng: np.random.Generator, tmp_path: Path, form: str) -> None:
    b = Builder(rng)
    pads, q = integers(0, 0, 1, 0, 0, 0, 2, 3), b.quantization(np.uint8, -5)
    x = b.input(b.values([1, 3, 6, 7], np.float32 if form == "float" else np.uint8))
    if form == "float":
        x = b.node("Pad", x, pads)
    elif form == "codes":
        x = b.dequantize(b.node("Pad", x, pads, q.zero_point), q)
    else:
        x = b.dequantize(b.quantize(b.node("Pad", b.dequantize(x, q), pads), q), q)
    weights = b.values([4, 3, 3, 3]) if form == "float" else b.weights([4, 3, 3, 3])
    model = b.model(b.node("Conv", x, weights, strides=[2, 2], pads=[0, 1, 0, 0]))
    assert count_steps(model, b.feeds, tmp_path) == 1


@pytest.mark.parametrize("case", range(30))
def test_reshapes_between_convolutions(rng: np.random.Generator, case: int) -> None:
    """Some are views of a tensor with its channels last, and some need a copy or two."""
    b = Builder(rng)
    shapes = [[2, 6, 4, 5], [2, 6, 20], [2, 6, 10, 2], [2, 4, 6, 5], [1, 12, 20], [4, 3, 5, 4]]
    shape = b.pick(*shapes)
    x = b.input(b.values(shape))
    outputs = []
    for _ in range(3):
        x = b.node("Conv", x, np.sign(b.values([shape[1]] * 2 + [1] * (len(shape) - 2))))
        outputs += [b.node("Flatten", x, axis=b.between(0, 3))] * b.between(0, 1)
        shape = b.pick(*shapes)
        x = b.node("Reshape", x, integers(-1, *shape[1:]))
    x = b.node("Squeeze", b.node("Unsqueeze", x, integers(-1, 1)), integers(1))
    check(b.model(x, *outputs), b.feeds)


def test_shape_arithmetic_stays_inside(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.node("MatMul", b.input(b.values([2, 3, 4])), b.values([4, 8]))
    shape = b.node("Shape", x)
    rows = b.node("Mul", *(b.node("Gather", shape, np.array(i)) for i in (0, -2)))
    half = b.node("Div", b.node("Slice", shape, integers(-1), integers(2**62)), integers(2))
    dims = b.node("Concat", b.node("Unsqueeze", rows, integers(0)), integers(-1), half, axis=0)
    y = b.node("MatMul", b.node("Reshape", x, dims), b.values([4, 5]))
    factor = b.node("Sqrt", b.node("Cast", half, to=TensorProto.FLOAT))
    model = b.model(b.node("Div", y, factor), dims)
    session = on_quoin(model)
    assert len(parts(session)) == 1
    for length in [3, 1, 2, 4, 5, 6, 3, 7, 1]:
        feeds = {"input0": b.values([2, length, 4])}
        assert_same(session.run(None, feeds), reference(model, feeds))


def test_a_shape_that_arrives_as_an_input(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.node("Neg", b.input(b.values([4, 6])))
    model = b.model(b.node("Abs", b.node("Reshape", x, b.input(integers(2, 12), dynamic=False))))
    session = on_quoin(model, log_level=4)
    for dims in [(2, 12), (0, -1), (8, 3), (2, 12)]:
        feeds = b.feeds | {"input1": integers(*dims)}
        assert_same(session.run(None, feeds), reference(model, feeds))
        with pytest.raises(Exception, match="another number of elements"):
            session.run(None, b.feeds | {"input1": integers(5, 5)})


def small_network(b: Builder) -> onnx.ModelProto:
    x = b.node("Conv", b.input(b.values([1, 16, 8, 8]), dynamic=False), b.values([16, 16, 3, 3]))
    x = b.qdq(b.node("Relu", x), exponent=0)
    return b.model(b.qdq(b.node("Conv", x, b.weights([16, 16, 3, 3])), exponent=0))


@pytest.mark.parametrize(
    ("options", "left"),
    [({"exclude_ops": "Relu, Tanh"}, ["Relu"]), ({"exclude_float": "1"}, ["Conv", "Relu"])],
)
def test_exclusions(rng: np.random.Generator, options: dict[str, Any], left: list[str]) -> None:
    b = Builder(rng)
    model = small_network(b)
    session = on_quoin(model, fallback=True, f32_winograd="0", **options)
    assert [op for op in host_ops(session) if "Linear" not in op] == left
    assert_same(session.run(None, b.feeds), reference(model, b.feeds))


def test_regions_that_would_not_pay_are_left_and_explained(
    rng: np.random.Generator, capfd: pytest.CaptureFixture[str]
) -> None:
    b = Builder(rng)
    x = b.node("Floor", b.input(b.values([1, 64, 8, 8]), dynamic=False))
    x = b.node("Floor", b.node("Abs", x))
    x = b.node("Floor", b.node("Conv", x, b.values([64, 1, 1, 2]), group=64))
    model = b.model(b.node("MatMul", x, b.values([7, 3])))
    session = on_quoin(model, fallback=True, log_level=1)
    assert parts(session) == [["MatMul"]]
    log = capfd.readouterr().err
    lacking = "does not have this operator"
    reasons = [lacking, "no layer with weights", lacking, "would gain less", lacking]
    for node, reason in zip(b.nodes[:-1], reasons, strict=True):
        (line,) = [x for x in log.splitlines() if f"Quoin leaves {node.op_type} '{node.name}'" in x]
        assert reason in line


@pytest.mark.parametrize("case", range(16))
def test_large_pictures_run_in_bands(rng: np.random.Generator, case: int) -> None:
    """Chains of light layers, whose bands overlap, skip rows, and end inside images."""
    b = Builder(rng)
    quantized, channels = case % 4 == 3, 16
    shape = [b.between(1, 2), 3, b.between(90, 140), 300 if quantized else 90]

    def layer(x: str, inputs: int, kernel: int, **attributes: Any) -> str:
        dims = [channels, inputs, kernel, kernel]
        if quantized:
            return b.node("Conv", b.qdq(x), b.weights(dims, exponent=-8), **attributes)
        return b.node("Conv", x, np.sign(b.values(dims)) // 2, **attributes)

    x = layer(b.input(b.values(shape)), 3, 3, auto_pad="SAME_UPPER")
    for _ in range(b.between(1, 2)):
        kernel, stride, dilation = b.pick(1, 3, 3, 5), b.pick(1, 1, 2, 3), b.pick(1, 1, 2)
        window = {"strides": [stride, 1], "dilations": [dilation] * 2, "group": channels}
        pads = [kernel // 2 * dilation if stride == 1 else b.between(0, kernel)] * 4
        y = b.node("Abs", layer(x, channels, 1))
        y = layer(layer(y, 1, kernel, pads=pads, **window), channels, 1)
        x = b.node("Add", x, y) if stride == 1 and case % 2 else y
    model = b.model(b.node("Conv", x, np.sign(b.values([2, channels, 1, 1]))))
    session = on_quoin(model, max_threads=str(b.pick(1, 2, 3)), f32_winograd="0")
    assert_same(session.run(None, b.feeds), reference(model, b.feeds))
