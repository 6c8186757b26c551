"""Whole graphs: fusion, layouts, sharing a graph with the host, sessions and errors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from builder import CODE_TYPES, Builder
from onnx import helper
from sessions import assert_same, check, host_ops, on_quoin, parts, reference

CHANNELS = 8


def conv(b: Builder, x: str, op: str = "Conv", axes: int = 2, **attributes: Any) -> str:
    weights = b.weights([CHANNELS, CHANNELS] + [3] * axes, axis=int(op == "ConvTranspose"))
    return b.node(op, x, weights, pads=[1] * 2 * axes, **attributes)


def upscaler(b: Builder) -> onnx.ModelProto:
    x = b.qdq(b.input(b.values([1, CHANNELS, 9, 11])))
    y = b.qdq(b.node("PRelu", b.qdq(conv(b, x)), b.values([CHANNELS, 1, 1]) / 4))
    y = b.qdq(b.node("Add", b.qdq(conv(b, y)), y))
    y = b.qdq(b.node("LeakyRelu", y, alpha=0.25))
    return b.model(b.qdq(conv(b, y, "ConvTranspose", strides=[2, 2])))


def test_a_chain_is_one_node(rng: np.random.Generator) -> None:
    b = Builder(rng)
    assert len(parts(check(upscaler(b), b.feeds))) == 1


@pytest.mark.parametrize("case", range(120))
def test_random_graph(rng: np.random.Generator, case: int) -> None:
    """Branches, joins, exposed tensors and host nodes pull layouts and partitions every way."""
    b = Builder(rng)
    dtype, axes = b.pick(*CODE_TYPES), b.between(1, 2)
    with_host = case % 2 == 1
    # Equal sizes would hide a mix-up of axes.
    shape = [2, CHANNELS, 5, 6][: 2 + axes]
    tensors = [b.qdq(b.input(b.values(shape)), dtype)]

    def tensor() -> str:
        return str(b.pick(*tensors[-3:]))

    def per_axis() -> str:
        axis = b.between(0, axes + 1)
        q = b.quantization(dtype, -3, shape[axis], axis)
        return b.dequantize(b.quantize(tensor(), q), q)

    layers: list[Callable[[], str]] = [
        *[lambda: conv(b, tensor(), b.pick("Conv", "ConvTranspose"), axes)] * 4,
        lambda: b.node("Add", tensor(), tensor()),
        lambda: b.node("Add", tensor(), b.qdq(b.input(b.values(shape[b.between(0, 2) :])), dtype)),
        lambda: b.node("LeakyRelu", tensor(), alpha=0.5),
        lambda: b.node("PRelu", tensor(), b.values([CHANNELS] + [1] * axes) / 4),
        lambda: b.node("PRelu", tensor(), b.values(shape[-1:]) / 4),
        lambda: b.node("MatMul", tensor(), b.weights(shape[-1:] * 2, axis=1, exponent=-8)),
        lambda: b.node(b.pick("Sub", "Mul", "Max"), tensor(), tensor()),
        per_axis,
    ]
    if with_host:
        layers += [
            lambda: b.node("Floor", tensor()),
            lambda: b.node("Mean", tensor(), tensor()),
        ] * 2
    for _ in range(b.between(3, 10)):
        tensors.append(b.qdq(b.pick(*layers)(), dtype))

    read = {name for node in b.nodes for name in node.input}
    outputs = [name for name in tensors if name not in read or b.between(0, 9) == 0]
    session = check(b.model(*outputs), b.feeds, fallback=with_host)
    assert not {"Conv", "ConvTranspose"} & set(host_ops(session))


def test_a_detour_through_the_host_splits_a_chain(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.qdq(conv(b, b.qdq(b.input(b.values([1, CHANNELS, 6, 7])))))
    floored = b.qdq(b.node("Floor", x))
    session = check(b.model(conv(b, b.qdq(b.node("Add", x, floored)))), b.feeds, fallback=True)
    assert len(parts(session)) == 2
    # The host keeps the whole group, in case it can run it in 8 bits.
    assert host_ops(session) == ["DequantizeLinear", "Floor", "QuantizeLinear"]


def test_the_host_keeps_a_float_product_of_its_own_results(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.node("Floor", b.node("MatMul", b.input(b.values([3, 4])), b.values([4, 3])))
    model = b.model(b.node("MatMul", x, b.node("Sign", x)))
    session = check(model, b.feeds, tolerance=1e-3, fallback=True)
    assert host_ops(session) == ["Floor", "MatMul", "Sign"]


def test_shapes_change_between_runs(rng: np.random.Generator) -> None:
    b = Builder(rng)
    model = upscaler(b)
    session = on_quoin(model)
    for batch, height, width in [(1, 9, 11), (3, 1, 1), (1, 130, 70), (0, 4, 4), (1, 9, 11)]:
        feeds = {"input0": b.values([batch, CHANNELS, height, width])}
        actual = session.run(None, feeds)
        assert actual[0].shape == (batch, CHANNELS, 2 * height - 1, 2 * width - 1)
        if batch > 0:
            assert_same(actual, reference(model, feeds))


def test_concurrent_runs(rng: np.random.Generator) -> None:
    b = Builder(rng)
    model = upscaler(b)
    session = on_quoin(model)
    inputs = [{"input0": b.values([1, CHANNELS, 20 + 9 * i, 90 - i])} for i in range(8)]
    expected = [reference(model, feeds) for feeds in inputs]
    with ThreadPoolExecutor(8) as pool:
        for i, actual in enumerate(pool.map(lambda x: session.run(None, x), inputs * 25)):
            assert_same(actual, expected[i % 8])


@pytest.mark.parametrize("options", [{"max_level": "scalar"}, {"max_threads": "7"}])
def test_options_keep_the_result(rng: np.random.Generator, options: dict[str, Any]) -> None:
    b = Builder(rng)
    model = upscaler(b)
    feeds = {"input0": b.values([1, CHANNELS, 100, 90])}
    assert_same(on_quoin(model, **options).run(None, feeds), reference(model, feeds))


@pytest.mark.parametrize(
    "options",
    [{"max_level": "z80"}, {"max_threads": "0"}, {"max_threads": "2x"}, {"exclude_float": "yes"}],
)
def test_a_bad_option_is_named(rng: np.random.Generator, options: dict[str, Any]) -> None:
    with pytest.raises(Exception, match=f"option {next(iter(options))}"):
        on_quoin(upscaler(Builder(rng)), **options)


def test_an_unknown_option_is_named_with_the_real_ones(rng: np.random.Generator) -> None:
    with pytest.raises(Exception, match=r"no option max_thread; .*max_threads, max_level"):
        on_quoin(upscaler(Builder(rng)), max_thread="1")


def test_a_bad_input_fails_that_run_only(rng: np.random.Generator) -> None:
    b = Builder(rng)
    model = b.model(b.node("Conv", b.input(b.values([1, 2, 5, 5])), b.values([4, 2, 3, 3])))
    session = on_quoin(model, log_level=4)
    for shape, cause in [([1, 3, 5, 5], "channels"), ([1, 2, 2, 5], "")]:
        with pytest.raises(Exception, match=f"Conv 'Conv0': .*{cause}"):
            session.run(None, {"input0": b.values(shape)})
    assert_same(session.run(None, b.feeds), reference(model, b.feeds))


@pytest.mark.parametrize(("a", "w"), [([0, 4], [4, 3]), ([2, 0], [0, 3]), ([1] * 7 + [4], [4, 3])])
def test_empty_and_high_rank_products(rng: np.random.Generator, a: list[int], w: list[int]) -> None:
    b = Builder(rng)
    x, weights = b.values(a), b.values(w)
    session = on_quoin(b.model(b.node("MatMul", b.input(x), weights)))
    assert_same(session.run(None, b.feeds), [x @ weights])


def test_weights_in_an_external_file(rng: np.random.Generator, tmp_path: Path) -> None:
    b = Builder(rng)
    model = upscaler(b)
    expected = reference(model, b.feeds)
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, size_threshold=100)
    assert_same(on_quoin(path).run(None, b.feeds), expected)


def test_branches_use_outer_tensors_and_weights(rng: np.random.Generator) -> None:
    b = Builder(rng)
    weights = b.name(b.values([4, 4]))
    x = b.node("MatMul", b.input(b.values([3, 4])), weights)
    branches = {
        f"{name}_branch": helper.make_graph(
            [helper.make_node(op, [x, weights][:count], [name])],
            name,
            [],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, 4])],
        )
        for name, op, count in [("then", "MatMul", 2), ("else", "Sign", 1)]
    }
    model = b.model(b.node("MatMul", b.node("If", b.input(np.array(True)), **branches), weights))
    for condition in (True, False):
        session = check(model, b.feeds | {"input1": np.array(condition)}, fallback=True)
        in_branch = ["MatMul"] if ort.__version__.startswith("1.24.") else []
        assert host_ops(session) == ["If", *in_branch, "Sign"]


def test_host_nodes_with_unusual_types_and_attributes(rng: np.random.Generator) -> None:
    b = Builder(rng)
    x = b.node("ReduceLogSumExp", b.input(b.values([3, 4])), "", noop_with_empty_axes=0)
    x = b.node("Transpose", b.node("Squeeze", x))
    b.nodes[-1].attribute.add(name="perm", type=onnx.AttributeProto.INTS)
    x = b.node("Max", x, b.input(b.values([3, 4])))
    x = b.node("SequenceAt", b.node("SequenceConstruct", x, x), np.array(1))
    words = b.node("StringSplit", b.input(np.array(["a b"], object)), delimiter="")
    b.nodes[-1].output.append("counts")
    model = b.model(b.node("MatMul", x, b.values([4, 2])), b.node("Shape", words))
    assert parts(check(model, b.feeds, tolerance=1e-4, fallback=True)) == [["MatMul"]]


def four_bit(b: Builder, block: int) -> str:
    operands = b.values([2, 1, block // 2], np.uint8), b.values([2, 1])
    attributes = {"K": block, "N": 2, "block_size": block, "accuracy_level": 4}
    x = b.input(b.values([3, block]))
    return b.node("MatMulNBits", x, *operands, domain="com.microsoft", **attributes)


def image(b: Builder) -> str:
    return b.input(b.values([1, 2, 4, 4]))


def test_weights_whose_scales_follow_the_input_channels(rng: np.random.Generator) -> None:
    b = Builder(rng)
    model = b.model(b.node("ConvTranspose", b.qdq(image(b)), b.weights([2, 2, 3, 3], axis=0)))
    check(model, b.feeds, tolerance=1e-4, fallback=True)


REFUSALS: dict[str, Callable[[Builder], str]] = {
    "not 1-D or 2-D": lambda b: b.node("Conv", b.input(b.values([1] * 5)), b.values([1] * 5)),
    "weights are not constant": lambda b: b.node(
        "Conv", image(b), b.input(b.values([3, 2, 1, 1]), dynamic=False)
    ),
    "does not come from an 8-bit": lambda b: b.node("Conv", image(b), b.weights([3, 2, 1, 1])),
    "block_size": lambda b: four_bit(b, 16),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_refused_node_runs_on_the_host(
    rng: np.random.Generator, capfd: pytest.CaptureFixture[str], reason: str
) -> None:
    b = Builder(rng)
    model = b.model(REFUSALS[reason](b))
    session = on_quoin(model, fallback=True, log_level=1)
    assert b.nodes[-1].op_type in host_ops(session)
    assert any("Quoin leaves" in x and reason in x for x in capfd.readouterr().err.splitlines())
    assert_same(session.run(None, b.feeds), reference(model, b.feeds), tolerance=1e-4)
